#!/bin/sh
# Writes the library as one source file, beside its two public headers: amalgamate.sh OUTPUT_DIRECTORY
# Each internal header is inlined at its first #include, and the functions it declares become static.
set -eu
output_directory=$1
mkdir -p "$output_directory"
cp src/waitgraph.h src/waitgraph_trace.h "$output_directory"
awk '
function print_source(path,    line, include_fields) {
    print "\n/* ---- " path " ---- */"
    while ((getline line <path) > 0) {
        split(line, include_fields, "\"")
        if (line ~ /^#include "/ && include_fields[2] !~ /^waitgraph/) {
            if (!include_counts[include_fields[2]]++) print_source("src/" include_fields[2])
        } else {
            if (path ~ /\.h$/ && line ~ /^[a-z].*wg_[a-z_]*\(/ && line !~ /^(static|typedef)/)
                line = "static " line
            print line
        }
    }
    close(path)
}
BEGIN {
    print "/* libwaitgraph in one file, made by `make amalgamation`. Edit the files in src/ instead. */"
    for (i = 1; i < ARGC; i++) print_source(ARGV[i])
}' src/*.c >"$output_directory/waitgraph.c"
