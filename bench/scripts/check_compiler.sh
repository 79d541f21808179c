#!/bin/sh
# Fails unless a compiler is GCC 16, Clang 22 or later: check_compiler.sh CC|CXX COMMAND...
variable_name=$1
shift
if "$@" -E -x c - >/dev/null 2>&1 <<'END'; then exit 0; fi
#if defined __clang__ ? __clang_major__ < 22 : __GNUC__ < 16
#error
#endif
END
version=$("$@" --version 2>/dev/null | head -n 1)
if [ "$variable_name" = CC ]; then examples="CC=gcc-16 or CC=clang-22"; else examples="CXX=g++-16 or CXX=clang++-22"; fi
echo "waitgraph needs GCC 16 or Clang 22, or later, but $variable_name=$* is ${version:-not installed}." \
    "Install one, and pass it to make as in $examples." >&2
exit 1
