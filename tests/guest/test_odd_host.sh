#!/usr/bin/env bash
# Odd nodes, containers' limits and odd cards, as the real kernel presents them.
source tests/lib.sh
source tests/guest/guest.sh
source tests/guest/runs.sh
need_guest

# These cards have no back end. Two functions of one sit on the root bus, which has no node; the
# other card is behind a host bridge of node 2.
cards=(
    -device 'e1000e,romfile=,bus=pcie.0,addr=0x10.0,multifunction=on'
    -device 'e1000e,romfile=,bus=pcie.0,addr=0x10.1'
    -device 'pxb-pcie,id=bridge,bus_nr=128,numa_node=2,bus=pcie.0'
    -device 'pcie-root-port,id=root_port,bus=bridge,chassis=1'
    -device 'e1000e,romfile=,bus=root_port'
)

# in_limited_job BYTES COMMAND...: as under Slurm, the limit is on a group above the command's own.
in_limited_job() (
    local group=/sys/fs/cgroup/job-$BASHPID
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p "$group/task"
    echo "$1" >"$group/memory.max"
    echo 0 >"$group/task/cgroup.procs"
    exec "${@:2}"
)

# as_user MEMLOCK_KIB OPTION...: the checkout may be closed to other users, so this runs a copy.
as_user() (
    install -m 755 "$BIN/topo-measure" "$TMPDIR"
    ulimit -l "$1"
    exec setpriv --reuid=65534 --regid=65534 --clear-groups "$TMPDIR/topo-measure" "${@:2}"
)

job() {
    local bus_id index=0 quick=(--rounds 1 --nics rxe0)
    for bus_id in 0000:00:10.0 0000:00:10.1 0000:81:00.0; do
        add_soft_roce $((index++)) "$(ls "/sys/bus/pci/devices/$bus_id/net")"
    done
    await_ports
    topo-measure --list >"$WORK/list"

    record odd_nodes topo-measure --rounds 1
    record cpuset in_cpuset 2 2 topo-measure "${quick[@]}"
    record small_job in_limited_job 128M topo-measure "${quick[@]}"
    record container "$BIN/tests/no-numa-calls" topo-measure "${quick[@]}"
    chmod 666 /dev/infiniband/*
    record small_memlock as_user 256 "${quick[@]}"
    record no_memlock as_user 0 "${quick[@]}"
    chmod 600 /dev/infiniband/*
    record no_access as_user 256 "${quick[@]}"
}
in_guest "normal memoryless normal cpuless" job "${cards[@]}"

expect_text "$WORK/list" 'rxe2 +0000:81:00.0'
expect_text "$WORK/list" 'no memory'

look_at odd_nodes 0
expect_placement '0|verified 2|verified 3|verified'
expect_sampled loop "$(echo rxe{0,1,2}\|{0,2,3})"
expect_sampled ping "$(echo rxe{0,1,2}\|{0,2})"
expect_unmeasured 'node 1' 'no memory'
expect_unmeasured 'node 3' 'no CPUs'
expect_rows "SELECT bus_id, card, max(ifnull(claimed_node, -1), -1) FROM device ORDER BY name" \
    '0000:00:10.0|0000:00:10|-1 0000:00:10.1|0000:00:10|-1 0000:81:00.0|0000:81:00|2'
# The kernel's claim about rxe2 is no answer, and one card is no switch.
expect_report 'all(.devices[]; .node == null)'
expect_report '[.groups[] | .members, .kind] == [["rxe0", "rxe1"], "card"]'

look_at cpuset 0
expect_placement '2|verified'
expect_sampled loop 'rxe0|2'
expect_rows 'SELECT DISTINCT cpu FROM flow' 2
expect_unmeasured 'node 0' cpuset
# The only node allowed need not be the nearest.
expect_report '.devices[0].node == null'

look_at small_job 0
expect_sampled loop 'rxe0|0 rxe0|2 rxe0|3'

# First touch reaches the nodes that have CPUs, and /proc/self/numa_maps confirms it.
look_at container 0
expect_placement '0|verified 2|verified'
expect_sampled loop 'rxe0|0 rxe0|2'
expect_unmeasured 'node 3' mbind

look_at small_memlock 0
expect_sampled loop 'rxe0|0 rxe0|2 rxe0|3'

look_at no_memlock 2
expect_text "$LOG" '^topo-measure: .*rxe0: .*RLIMIT_MEMLOCK'

look_at no_access 2
expect_text "$LOG" '^topo-measure: .*rxe[0-2]: .*access to its uverbs'
