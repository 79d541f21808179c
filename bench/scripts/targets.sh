#!/bin/sh
# Checks a run against the graph's performance targets, and exits 1 on a miss: targets.sh DIR [KEYS_DIR]
# DIR comes from `make bench ENGINES="waitgraph llvm floor"`. Unless KEYS_DIR exists, this script
# creates it by running workloads with adversarial keys.
set -eu
wgbench=$(dirname "$0")/../../build/wgbench
keys_directory=${2:-$1/keys}
if [ ! -d "$keys_directory" ]; then
    key_options="--keys heap --keys containers"
    for stride in 1 8 4096 75025 1048576 4294967296 1099511627776; do key_options="$key_options --keys stride=$stride"; done
    # shellcheck disable=SC2086 # word splitting is intended
    "$wgbench" run $key_options --filter in-order/10000 --filter in-order/1000000 -o "$keys_directory" >/dev/null
fi

awk -F, '
function add_ratio(target, value, name) {
    ratio_count[target]++; log_sum[target] += log(value)
    if (ratio_count[target] == 1 || value < min_ratio[target]) { min_ratio[target] = value; min_name[target] = name }
    if (value > max_ratio[target]) { max_ratio[target] = value; max_name[target] = name }
}
function check_target(label, target, kind, is_lower_bound, limit,    value, name, is_met) {
    if (!ratio_count[target]) { printf "%-52s not in this run\n", label; exit_status = 1; return }
    if (kind == "mean") {
        value = exp(log_sum[target] / ratio_count[target]); name = ratio_count[target] " workloads"
    } else if (is_lower_bound) {
        value = min_ratio[target]; name = min_name[target]
    } else {
        value = max_ratio[target]; name = max_name[target]
    }
    is_met = is_lower_bound ? value >= limit : value <= limit
    printf "%-52s %s %-4s %7.2f  %-6s %s\n", label, is_lower_bound ? ">=" : "<=", limit, value, is_met ? "met" : "MISSED", name
    if (!is_met) exit_status = 1
}
FNR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; file_number++; next }
{ id = $column["workload"] "/" $column["size"]; status = $column["status"]; phase = $column["phase"]; time_ns = $column["median_ns"] }
file_number == 1 && status == "ok" { median_ns[id, $column["engine"], phase] = time_ns }
phase != "all" { next }
file_number == 1 && $column["engine"] == "waitgraph" {
    if (status != "ok") { print id ": " status; exit_status = 1; next }
    family[id] = $column["family"]
    if ($column["size"] == 1000000) add_ratio("memory", $column["peak_bytes"] / (160 * $column["size"] + 16 * $column["dependences"]), id)
}
file_number == 2 && id !~ /@/ { baseline_ns[$column["size"]] = time_ns }
file_number == 2 && id ~ /@/ { add_ratio("keys", (status == "ok" ? time_ns : 1e99) / baseline_ns[$column["size"]], id) }
END {
    for (id in family) {
        if ((id, "llvm", "locked") in median_ns) add_ratio("locked", median_ns[id, "llvm", "locked"] / median_ns[id, "waitgraph", "all"], id)
        if (family[id] == "shape" || !((id, "floor", "all") in median_ns)) continue
        add_ratio("warm " family[id], median_ns[id, "waitgraph", "all"] / median_ns[id, "floor", "all"], id)
        add_ratio("cold", median_ns[id, "waitgraph", "cold"] / median_ns[id, "floor", "cold"], id)
    }
    check_target("Cold, all traces: waitgraph / floor, geometric mean", "cold", "mean", 0, 1.2)
    check_target("Warm, orc traces: waitgraph / floor, geometric mean", "warm orc", "mean", 0, 2)
    check_target("Warm, live traces: the same", "warm live", "mean", 0, 2.5)
    check_target("Warm, xray traces: the same", "warm xray", "mean", 0, 2.5)
    check_target("The locked part of LLVM / waitgraph, lowest", "locked", "worst", 1, 1)
    check_target("A million nodes: peak / (160 nodes + 16 deps) bytes", "memory", "worst", 0, 1)
    check_target("Adversarial keys / ordinary keys, highest", "keys", "worst", 0, 2)
    exit exit_status
}' "$1/summary.csv" "$keys_directory/summary.csv"
