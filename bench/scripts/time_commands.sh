#!/usr/bin/env bash
# Times the commands that have no time budget, end to end, at two input sizes that differ tenfold.
# It needs GNU time, valgrind, the shared libLLVM 22, and llvm-xray-22 to compare with.
set -euo pipefail
source_directory=$(cd "$(dirname "$0")/../.." && pwd)
make -s -C "$source_directory" all build/read-speed
scratch_directory=$(mktemp -d)
trap 'rm -rf "$scratch_directory"' EXIT
cd "$scratch_directory"
PATH=$source_directory/build:$PATH

# Prints the minimum time of three runs of a command, and its peak memory.
time_command() {
    min_us=
    for _ in 1 2 3; do
        rm -rf results
        start_us=${EPOCHREALTIME/[.,]/}
        /usr/bin/time -f %M -o memory "$@" >output 2>errors
        elapsed_us=$((${EPOCHREALTIME/[.,]/} - start_us))
        if [ -z "$min_us" ] || [ "$elapsed_us" -lt "$min_us" ]; then min_us=$elapsed_us; fi
    done
    printf '%-52s %6d ms %6d MB\n' "${*//$source_directory\//}" $((min_us / 1000)) $(($(cat memory) / 1000))
}

for size in 100000 1000000; do
    time_command wgbench gen random-cyclic $size --seed 99
    mv output $size.trace
    for command in replay "replay --events" verify inspect "inspect --why 0:7" "replay --engine waitgraph" profile; do
        # shellcheck disable=SC2086 # word splitting is intended
        time_command wgbench $command $size.trace
    done
    time_command wgbench gen star:own-guards:half-failed+tangle:hanging $size --seed 99
    orc_size=$((size / 10)) # ORC needs kilobytes of memory for each node
    wgbench gen in-order $orc_size --seed 99 >in-order-$orc_size.trace
    time_command wgbench run --engine orc:22 --samples 1 in-order-$orc_size.trace
done
for trace in 100000.trace 1000000.trace "$source_directory/traces/orc/llvm-opt.trace"; do
    echo "wg_read on ${trace##*/} ($(($(wc -c <"$trace") / 1000000)) MB): $(read-speed "$trace") MB/s"
done

# Repeats the buffers of a real log. llvm-xray sorts records by time, so each copy gets distinct thread ids.
for copy_count in 30 300; do
    perl -e 'local $/; $log = <STDIN>; print substr($log, 0, 32, "");
        for $copy (1 .. $ARGV[0]) { for ($offset = 0; $offset < length $log; $offset += 16 + unpack "Q<", substr $log, $offset + 1, 8) {
            substr($log, $offset + 20, 1) = chr $copy % 128; substr($log, $offset + 49, 4) = pack "L<", $copy } print $log }' \
        $copy_count <"$source_directory/tests/data/sqlite-threads.xray" >log
    log=$(($(wc -c <log) / 1000000))MB.xray
    mv log "$log"
    time_command wgbench import "$log"
    time_command wgbench verify "$log"
    [ $copy_count != 30 ] || time_command llvm-xray-22 graph -d -k "$log"
done

# An engine with a bug in every fail operation, and traces in which few operations are fails.
cp -R "$source_directory/docs/example" faulty
sed -i 's/^    if (!vertex->is_group)$/    if (!vertex->is_group \&\& state == READY)/' faulty/src/graph.c
for size in 1000 100000; do
    wgbench gen failures $size --seed 99 >failures-$size.trace
    time_command wgbench shrink --engine faulty/wgbench.engine failures-$size.trace
    time_command wgbench check --repo "$source_directory" failures-$size.trace
done
time_command wgbench show failures-1000.trace

cp -R "$source_directory/results/reference" .
time_command wgbench report reference
time_command wgbench export --each-sample reference
time_command wgbench compare reference reference
time_command wgbench list
time_command wgbench machine
