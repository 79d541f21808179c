# shellcheck shell=sh
# Tests `wgbench machine` on synthetic /proc and /sys trees under the directory `root`.

CPU_DIRECTORY=root/sys/devices/system/cpu
CGROUP_DIRECTORY=root/sys/fs/cgroup

# write_file PATH TEXT: also creates the parent directories.
write_file() {
    mkdir -p "${1%/*}"
    echo "$2" >"$1"
}

# create_topology CORE_COUNT: creates two sockets of CORE_COUNT/2 cores each. Core N has the
# hardware threads N and N + CORE_COUNT.
create_topology() {
    core_count=$1 cores_per_socket=$(($1 / 2))
    write_file $CPU_DIRECTORY/online "0-$((2 * core_count - 1))"
    write_file root/proc/self/status "Cpus_allowed_list:	0-$((2 * core_count - 1))"
    write_file root/proc/cpuinfo "model name	: Synthetic 9000
flags		: fpu sse2"
    write_file root/sys/devices/system/node/online 0-1
    for cpu in $(seq 0 $((2 * core_count - 1))); do
        core_index=$((cpu % core_count))
        socket_index=$((core_index / cores_per_socket))
        first_core=$((socket_index * cores_per_socket))
        last_core=$((first_core + cores_per_socket - 1))
        socket_cpus="$first_core-$last_core,$((first_core + core_count))-$((last_core + core_count))"
        write_file "$CPU_DIRECTORY/cpu$cpu/topology/thread_siblings_list" "$core_index,$((core_index + core_count))"
        write_file "$CPU_DIRECTORY/cpu$cpu/cache/index0/shared_cpu_list" "$socket_cpus"
        echo "$socket_cpus" >"$CPU_DIRECTORY/cpu$cpu/topology/core_siblings_list"
        echo 3 >"$CPU_DIRECTORY/cpu$cpu/cache/index0/level"
        echo 8192K >"$CPU_DIRECTORY/cpu$cpu/cache/index0/size"
        write_file "root/sys/devices/system/node/node$socket_index/cpulist" "$socket_cpus"
    done
    write_file root/sys/devices/system/node/node1/meminfo "Node 1 MemTotal:       1024 kB"
}

# describe_machine [OPTION...]: writes the output, with runs of spaces collapsed, to `properties`.
describe_machine() {
    assert_status 0 machine --root root "$@"
    tr -s ' ' <out >properties
}

test_cores_sockets_caches_and_memory_nodes_are_unions_of_units() {
    create_topology 4
    describe_machine
    assert_contains properties "processor Synthetic 9000"
    assert_contains properties "unit 5 mask 0x20"
    assert_contains properties "core 1 mask 0x22, 2 units"
    assert_contains properties "socket 1 mask 0xcc, 4 units"
    assert_contains properties "L3 cache 0 mask 0x33, 4 units, size 8192K"
    assert_contains properties "memory node 0 mask 0x33, 4 units, size unknown"
    assert_contains properties "memory node 1 mask 0xcc, 4 units, size 1024 kB"
    assert_contains properties "virtual_machine no"
    assert_equal "$(grep -c '^core' properties) $(grep -c '^L3' properties)" "4 2"
}

test_masks_support_more_than_64_cpus() {
    create_topology 36
    describe_machine
    assert_contains properties "unit 71 mask 0x800000000000000000"
    assert_contains properties "core 35 mask 0x800000000800000000, 2 units"
    assert_contains properties "usable_cpus mask 0xffffffffffffffffff, 72 units"
}

test_the_selected_cpu_is_allowed_and_online() {
    create_topology 4
    write_file root/proc/self/status "Cpus_allowed_list:	1-3,7"
    write_file $CPU_DIRECTORY/online 0-6
    describe_machine
    assert_contains properties "cpu 3"
    assert_contains properties "core 3 mask 0x8, 1 unit"
    write_file $CPU_DIRECTORY/isolated 2
    describe_machine
    assert_contains properties "cpu 2"
    describe_machine --cpu 1
    assert_contains properties "cpu 1"
    for cpu in 0 7 99; do assert_status 2 machine --root root --cpu $cpu; done
}

test_each_source_of_timing_noise_is_reported_with_advice() {
    create_topology 2
    write_file $CPU_DIRECTORY/cpu3/cpufreq/scaling_governor powersave
    write_file $CPU_DIRECTORY/intel_pstate/no_turbo 0
    write_file root/proc/loadavg "3.50 1.00 1.00 1/100 1"
    write_file root/proc/cpuinfo "flags : fpu hypervisor"
    describe_machine
    assert_contains properties "governor powersave; unsteady: run"
    assert_contains properties "boost on; unsteady: write 1"
    assert_contains properties "load 3.50; unsteady: stop"
    assert_contains properties "virtual_machine yes; unsteady: trust"
}

test_missing_properties_are_reported_as_unknown() {
    mkdir root
    describe_machine
    for property in processor usable_cpus governor boost load cpu_quota virtual_machine units cores caches "memory nodes"; do
        assert_contains properties "$property unknown"
    done
}

test_the_smallest_quota_on_the_cgroup_path_applies() {
    create_topology 2
    write_file root/proc/self/cgroup 0::/a/b:c/d
    write_file $CGROUP_DIRECTORY/cgroup.controllers "cpuset cpu"
    write_file $CGROUP_DIRECTORY/other/cpu.max "1000 100000"
    describe_machine
    assert_contains properties "cpu_quota none"
    write_file $CGROUP_DIRECTORY/a/b:c/d/cpu.max "max 100000"
    write_file $CGROUP_DIRECTORY/a/cpu.max "400000 100000"
    describe_machine
    assert_contains properties "cpu_quota 4 CPUs"
    assert_not_contains properties unsteady
    write_file $CGROUP_DIRECTORY/a/b:c/cpu.max "500000 1000000"
    describe_machine
    assert_contains properties "cpu_quota 0.5 CPUs; unsteady: lift"
}

# write_v1_quota DIRECTORY QUOTA_US: writes a cgroup v1 CPU quota with a period of 100 ms.
write_v1_quota() {
    write_file "$CGROUP_DIRECTORY/$1/cpu.cfs_quota_us" "$2"
    write_file "$CGROUP_DIRECTORY/$1/cpu.cfs_period_us" 100000
}

test_a_cgroup_v1_quota_applies() {
    create_topology 2
    write_file root/proc/self/cgroup "5:cpuset:/other
4:cpu,cpuacct:/a/b
0::/"
    write_v1_quota cpu,cpuacct/a/b -1
    write_v1_quota cpu,cpuacct/other 1000
    write_v1_quota cpu/other 1000
    describe_machine
    assert_contains properties "cpu_quota none"
    write_v1_quota cpu,cpuacct/a 150000
    describe_machine
    assert_contains properties "cpu_quota 1.5 CPUs; unsteady: lift"
}

test_a_quota_is_read_when_a_container_mounts_only_a_cgroup_subtree() {
    write_file root/proc/self/cgroup 0::/
    write_file $CGROUP_DIRECTORY/cpu.max "200000 100000"
    describe_machine
    assert_contains properties "cpu_quota 2 CPUs; unsteady: lift"
    rm $CGROUP_DIRECTORY/cpu.max
    write_file root/proc/self/cgroup 4:cpuacct,cpu:/docker/1f/job
    write_v1_quota cpu 100000
    describe_machine
    assert_contains properties "cpu_quota 1 CPU; unsteady: lift"
    write_v1_quota cpu/job 25000
    describe_machine
    assert_contains properties "cpu_quota 0.25 CPUs; unsteady: lift"
}

# print_arm_cpuinfo CPU_INDEX IMPLEMENTER PART: prints one CPU's entry of /proc/cpuinfo.
print_arm_cpuinfo() {
    printf 'processor\t: %s\nFeatures\t: fp asimd flagm\nCPU implementer\t: %s\n' "$1" "$2"
    printf 'CPU architecture: 8\nCPU variant\t: 0x3\nCPU part\t: %s\nCPU revision\t: 1\n\n' "$3"
}

test_an_arm_processor_is_identified_from_the_selected_cpu() {
    create_topology 2
    { print_arm_cpuinfo 0 0x41 0xd05 && print_arm_cpuinfo 1 0xfe 0x001 && print_arm_cpuinfo 3 0x41 0xd0c; } >root/proc/cpuinfo
    describe_machine
    assert_contains properties "processor Arm (implementer 0x41), part 0xd0c, variant 0x3, revision 1"
    describe_machine --cpu 0
    assert_contains properties "part 0xd05"
    describe_machine --cpu 1
    assert_contains properties "processor unknown maker (implementer 0xfe), part 0x001"
}

test_an_arm_virtual_machine_is_detected_only_from_firmware() {
    write_file root/proc/cpuinfo "$(print_arm_cpuinfo 0 0x41 0xd0c)"
    describe_machine
    assert_contains properties "virtual_machine unknown"
    write_file root/sys/class/dmi/id/product_name "KVM Virtual Machine"
    describe_machine
    assert_contains properties "virtual_machine yes"
    rm -r root/sys/class
    mkdir -p root/sys/firmware/devicetree/base
    printf 'linux,dummy-virt\0' >root/sys/firmware/devicetree/base/compatible
    describe_machine
    assert_contains properties "virtual_machine yes"
}

# assert_cpu_is_rejected CPU_INDEX EXPECTED_REASON
assert_cpu_is_rejected() {
    assert_status 2 machine --root root --cpu "$1"
    assert_contains err "--cpu $1: that CPU is $2"
}

test_an_isolated_cpu_may_be_selected_outside_the_inherited_mask() {
    create_topology 4
    write_file root/proc/self/status "Cpus_allowed_list:	0-3"
    write_file $CPU_DIRECTORY/online 0-6
    write_file $CPU_DIRECTORY/isolated 5-7
    describe_machine
    assert_contains properties "cpu 3"
    describe_machine --cpu 6
    assert_contains properties "cpu 6"
    assert_cpu_is_rejected 4 "neither allowed nor isolated"
    for cpu in 7 99 99999; do assert_cpu_is_rejected $cpu "missing or offline"; done

    write_file root/proc/self/cgroup 0::/a/b
    write_file $CGROUP_DIRECTORY/cpuset.cpus.effective 0-6
    write_file $CGROUP_DIRECTORY/a/cpuset.cpus.effective 0-5
    mkdir $CGROUP_DIRECTORY/a/b
    describe_machine --cpu 5
    assert_contains properties "cpu 5"
    assert_cpu_is_rejected 6 "isolated, but outside the cgroup's cpuset"
    rm -r $CGROUP_DIRECTORY
    write_file root/proc/self/cgroup 3:cpuset:/a
    write_file $CGROUP_DIRECTORY/cpuset/a/cpuset.effective_cpus 0-3,6
    assert_cpu_is_rejected 5 "isolated, but outside the cgroup's cpuset"
}

test_a_cache_is_named_by_its_level_and_type() {
    create_topology 2
    cache_index=0
    for cache_type in Data Instruction Unified; do
        cache_index=$((cache_index + 1))
        cache_directory=$CPU_DIRECTORY/cpu0/cache/index$cache_index
        write_file $cache_directory/level 1
        write_file $cache_directory/type $cache_type
        write_file $cache_directory/size ${cache_index}K
        write_file $cache_directory/shared_cpu_list 0
    done
    describe_machine
    for expected_line in "L1d cache 0 mask 0x1, 1 unit, size 1K" "L1i cache 0 mask 0x1, 1 unit, size 2K" "L1 cache 0 mask 0x1, 1 unit, size 3K"; do
        assert_contains properties "$expected_line"
    done
}
