#!/bin/sh
# Fails if a directory of bench/ uses one that is not below it: check_layers.sh [OBJECT...]
# It checks every include, and the undefined symbols of each OBJECT, whose path must contain
# objects/ followed by the path of its source. Run it at the top of the source tree.
set -eu

# Each list runs from top to bottom. Directories joined by a comma may not use each other.
# Separate programs and wgbench's own layers may both use the shared layers, but not each other.
wgbench_layers="calibration cli report report/reproducer report/render timeline hunt compare,run job
                check revisions sampling results registry suite"
program_layers="worker engines,engines/orc,engines/llvm,llvm/wgrecord llvm/hook llvm/drop_in"
shared_layers="workloads/generate workloads/formats workloads protocol machine support src"

# Prints a line "include FILE:LINE HEADER" for each include, and then "symbol OBJECT: NAME TYPE".
list_dependencies() {
    find src bench -path bench/llvm/programs -prune -o \( -name '*.[ch]' -o -name '*.cpp' \) -exec awk -F '"' '
        FNR == 1 { print "file", FILENAME }
        /^# *include *"[^"]*\// && $2 !~ /^llvm\/[A-Z]/ { print "include", FILENAME ":" FNR, $2 }' {} +
    [ $# = 0 ] || { nm -APg "$@" || echo "error nm failed"; } | sed '/^error/!s/^/symbol /'
}

list_dependencies "$@" | awk -v wgbench_layers="$wgbench_layers" -v program_layers="$program_layers" \
    -v shared_layers="$shared_layers" '
function add_layers(list, group_name,    count, layers, siblings, i, j) {
    count = split(list, layers, " ")
    for (i = 1; i <= count; i++)
        for (j = split(layers[i], siblings, ","); j > 0; j--) {
            group[siblings[j]] = group_name
            depth[siblings[j]] = i
        }
}

function get_directory(path) {
    sub(/^(.*\/)?objects\//, "", path)
    sub(/^bench\//, "", path)
    if (path == "engines/engine.h") # the interface between the worker and the engines
        return "protocol"
    sub(/\/[^\/]*$/, "", path)
    return path
}

function may_use(user, used) {
    if (!(used in group))
        return 0
    if (group[user] != group[used])
        return group[used] == "shared"
    return user == used || depth[used] > depth[user]
}

function report_error(message) {
    print message
    has_errors = 1
}

BEGIN {
    add_layers(wgbench_layers, "wgbench")
    add_layers(program_layers, "programs")
    add_layers(shared_layers, "shared")
}
$1 == "error" { report_error($0) }
$1 == "file" && !(get_directory($2) in group) {
    report_error($2 ": check_layers.sh does not list the directory " get_directory($2))
}
$1 == "include" {
    file = $2
    sub(/:[0-9]+$/, "", file)
    if (!may_use(get_directory(file), get_directory($3)))
        report_error($2 ": " get_directory(file) "/ may not include " $3)
}
$1 == "symbol" && $4 == "U" { references[$2, $3] = 1 }
# An engine may replace operator new and operator delete.
$1 == "symbol" && $4 ~ /^[BDRT]$/ && $3 !~ /^_Z(nw|dl)/ { definitions[$3] = definitions[$3] " " get_directory($2) }
END {
    for (reference in references) {
        split(reference, parts, SUBSEP)
        user = get_directory(parts[1])
        count = split(definitions[parts[2]], directories, " ")
        is_allowed = count == 0
        for (i = 1; i <= count; i++)
            is_allowed = is_allowed || may_use(user, directories[i])
        if (!is_allowed)
            report_error(parts[1] " " user "/ may not use " parts[2] " from " directories[1] "/")
    }
    exit has_errors
}'
