#!/usr/bin/env bash
# From the recorder's protocol to the findings, on simulated fabrics.
source tests/lib.sh
source tests/network/lib.sh
readonly TWO=--nics=mlx5_0,mlx5_1

launch rails 8 rails=4 trunks=0.4
expect_text "$WORK/err" 'probed the network of 8 hosts in [0-9]\.[0-9] s of simulated time'
answer rails 0
expect_text "$WORK/out" '^Verdict: healthy$'
expect_text "$WORK/out" '^SIMULATED.* 8 hosts, 64 ports, 1792 pairs tried'
expect_text "$WORK/out" '^  leaf 8: 4 ports, .*: mlx5_0 of sim-\[5-8\]$'
expect_json "$WORK/json" '.nccl_setting == null and [.hosts[].unit] == [0, 0, 0, 0, 1, 1, 1, 1]'
expect_sizes planes '[64]'
expect_json "$WORK/json" '.leaves | length == 16 and all(.ports | length == 4)'

launch faults 12 rails=6 swap:sim-2/mlx5_0,sim-2/mlx5_3 dead:sim-5/mlx5_1 slow:sim-9/mlx5_2=0.65 \
    swap:sim-3/mlx5_4,sim-8/mlx5_4 drops-reads:sim-7/mlx5_7 delay:sim-4/mlx5_6=3000 absent:sim-12
answer faults 1
expect_findings '[["missing-host", "sim-12"], ["unreachable", "sim-5/mlx5_1"],
    ["miscabled", "sim-2/mlx5_0", "sim-2/mlx5_3"], ["miscabled", "sim-3/mlx5_4", "sim-8/mlx5_4"],
    ["slow-port", "sim-7/mlx5_7"], ["slow-port", "sim-9/mlx5_2"]]'
expect_text "$WORK/out" 'sim-2/mlx5_0 \(0101:00:00.0\) and sim-2/mlx5_3 \(0104:00:00.0\).*exchange the two'
expect_text "$WORK/out" 'sim-7/mlx5_7 .* answers pings, but its reads fail.*MTU'
expect_text "$WORK/out" 'sim-12 did not join'
expect_json "$WORK/json" 'any(.leaves[].ports; index("sim-4/mlx5_6") and length == 6)'
expect_equal "$(sqlite3 "$WORK/faults/sim-1.db" "SELECT peer_host FROM network_sample WHERE peer_port = ''")" \
    sim-12 "whom a run misses"

# Here a route that leads nowhere costs a second, and each host has hundreds.
launch planes 32 planes roce rails=16 swap:sim-3/mlx5_1,sim-3/mlx5_2
expect_text "$WORK/err" ' in [0-9]\.[0-9] s'
answer planes 1
expect_findings '[["miscabled", "sim-3/mlx5_1", "sim-3/mlx5_2"]]'
expect_sizes planes '[32,32,32,32,32,32,32,32]'
expect_json "$WORK/json" '.leaves | length == 16 and all(.ports | length == 16)'
expect_text "$WORK/out" '^  NCCL_CROSS_NIC=0$'

launch tree 13 tree=4 pods=2 "$TWO" loss=0.02
answer tree 0
expect_sizes leaves '[8,8,8]'
expect_text "$WORK/out" '^Verdict: healthy; not checked: cabling$'
expect_text "$WORK/out" 'in no leaf that was found: mlx5_0 mlx5_1 of sim-13$'

launch flat 6 tree "$TWO"
answer flat 0
expect_json "$WORK/json" '.leaves == [] and .planes[0].shape == "flat"'

# One host alone on a second leaf looks like one leaf, and its trunk like a slow port.
launch remote 5 tree=4 trunks=0.5 --nics=mlx5_0
answer remote 2
expect_text "$WORK/out" 'sim-5/mlx5_0 .* is slow or lies behind a slow trunk'

launch pair 6 rails=4 "$TWO" swap:sim-6/mlx5_0,sim-6/mlx5_1
answer pair 2
expect_text "$WORK/out" '^Verdict: unknown: sim-\[5-6\] share their leaves but not in the same positions$'

launch hung 5 hang:sim-2=0.05 "$TWO"
expect_text "$WORK/err" ' in [0-9]{2}\.[0-9] s'
answer hung 1
expect_findings '[["missing-host", "sim-2"]]'
expect_equal "$(sqlite3 "$WORK/hung/sim-4.db" "SELECT value FROM run WHERE key = 'network_status';
    SELECT peer_host FROM network_sample WHERE peer_port = ''" | paste -sd' ')" 'complete sim-2' "a survivor's run"

launch unused 3 "$TWO" dead:sim-{1,2,3}/mlx5_1
answer unused 0
expect_findings '[["note"]]'

launch crossed 2 "$TWO" planes swap:sim-1/mlx5_0,sim-1/mlx5_1
answer crossed 2
expect_findings '[["unexplained"], ["unexplained"]]'

launch silent 2 "$TWO" dead:sim-1/mlx5_{0,1}
answer silent 2
expect_text "$WORK/out" '^Verdict: unknown: no port reached another'

launch anonymous 3 "$TWO" --anonymize
if grep -l 'sim-[0-9]' "$WORK"/anonymous/*.db; then fail "an anonymized run names a host"; fi
answer anonymous 0
expect_json "$WORK/json" '[.hosts[].name] == ["rank-0", "rank-1", "rank-2"]'

# With each host's own trials.
simulate nd40v2 "$WORK/whole/%h.db" --network --hosts 3
answer whole 0
expect_status 0 topo-analyze report "$WORK/whole/sim-3.db"
expect_text "$WORK/out" '^Verdict: healthy'

# compare checks each launch by itself, and a run of none not at all.
simulate nd96v5 "$WORK/second/%h.db" --network --hosts 4 --seed 11 --fabric rails=4 \
    --fabric swap:sim-12/mlx5_0,sim-12/mlx5_1
simulate nd96v5 "$WORK/second/alone.db" --seed 20
expect_status 1 topo-analyze compare "$WORK/whole" "$WORK/second" --format json
expect_json "$WORK/out" '[.runs[] | [.host, .result] + (.checks[] | select(.name == "network") | [.result] + .devices)] |
    sort == [["sim-1", "pass", "pass"], ["sim-11", "pass", "pass"], ["sim-12", "fail", "fail", "mlx5_0", "mlx5_1"],
             ["sim-13", "pass", "pass"], ["sim-14", "pass", "pass"], ["sim-2", "pass", "pass"],
             ["sim-20", "pass", "unchecked"], ["sim-3", "pass", "pass"]]'
expect_status 1 topo-analyze compare "$WORK/second" -o "$WORK/page"
expect_text "$WORK/page/compare.html" 'sim-12.* fails network'
expect_status 0 topo-analyze compare --baseline "$WORK/second/alone.db" "$WORK/second/sim-11.db"
expect_status 0 topo-analyze compare "$WORK/second/sim-11.db" "$WORK/second/sim-11.db"
expect_text "$WORK/out" 'the network was not checked: '

refuses() {
    expect_status 2 topo-measure "${@:2}"
    expect_text "$WORK/err" "$1"
}
refuses 'only apply to a simulated network' --simulate nd96v5 --hosts 4
refuses 'leave --resume' --network --resume -o "$WORK/x.db"
refuses 'a run file of its own' --simulate nd96v5 --network -o "$WORK/x.db"
refuses "'dead:sim-99/mlx5_0' is not understood" --simulate nd96v5 --network -o "$WORK/%h.db" \
    --fabric dead:sim-99/mlx5_0
# A port that --nics leaves out takes no position in the launch, even where it is down.
refuses "'dead:sim-1/mlx5_2' is not understood" --simulate nd96v5 --network-only -o "$WORK/%h.db" \
    "$TWO" --fault port-down:mlx5_2 --fabric dead:sim-1/mlx5_2
launch down 4 "$TWO" --fault=port-down:mlx5_2
answer down 0
expect_text "$WORK/out" '4 hosts, 8 ports'
refuses "'rails=0' is not understood" --simulate nd96v5 --network -o "$WORK/%h.db" --fabric rails=0
refuses 'already exists' --simulate nd96v5 --network-only -o "$WORK/flat/%h.db"
