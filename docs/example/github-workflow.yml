# Copy this file to .github/workflows/wgbench.yml.
name: wgbench
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  WAITGRAPH: waitgraph # the directory or submodule that holds waitgraph's sources
  ENGINE: ./wgbench.engine
  CC: clang-22 # wgbench needs GCC 16 or Clang 22, and this runner has GCC 15
  CXX: clang++-22
jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - name: Install wgbench
        run: |
          sudo apt-get update
          sudo apt-get install -y gnuplot-nox valgrind
          make -C "$WAITGRAPH" -j4
          sudo --preserve-env=CC,CXX make -C "$WAITGRAPH" install
      - name: Fail on a regression
        run: wgbench-ci gate "$GITHUB_BASE_REF" --engine "$ENGINE"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: wgbench-report
          path: wgbench-results/report.html
  record:
    if: github.event_name == 'push'
    runs-on: ubuntu-26.04
    permissions:
      contents: write # to push the store to its branch
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - name: Install wgbench
        run: |
          sudo apt-get update
          sudo apt-get install -y gnuplot-nox valgrind
          make -C "$WAITGRAPH" -j4
          sudo --preserve-env=CC,CXX make -C "$WAITGRAPH" install
      - name: Add to the timeline
        run: wgbench-ci record wgbench-store --engine "$ENGINE"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: wgbench-report
          path: wgbench-results/report.html
