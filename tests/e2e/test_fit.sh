#!/usr/bin/env bash
# The fitted model on machines and runs that the pairwise rules got wrong.
source tests/lib.sh
need_command jq
need_command sqlite3

readonly TREE='{groups: [.groups[].members], nodes: [.devices[].node], undetermined}'

report() {
    expect_status 0 topo-analyze report "$1" --format json
}

has_finding() {
    expect_json "$WORK/out" "any(.findings[]; .kind == \"$1\")"
}

# slow_down RUN FACTOR OPS CONDITION: a copy, in which those flows take FACTOR times as long.
slow_down() {
    cp "$1" "$WORK/slowed.db"
    chmod u+w "$WORK/slowed.db"
    sqlite3 "$WORK/slowed.db" "UPDATE sample SET ns = round(ns * $2) WHERE flow IN
        (SELECT f.id FROM flow f JOIN trial t ON t.id = f.trial WHERE op IN ($3) AND $4)"
    report "$WORK/slowed.db"
}

readonly RATES="'h2d', 'd2h', 'loop'" LATENCIES="'ping', 'chase'"

echo "steps and bursts, written into a finished run, change no answer"
simulate nd96v4 "$WORK/run.db" --noise cloud
report "$WORK/run.db"
tree=$(jq -c "$TREE" "$WORK/out")
expect_json "$WORK/out" '.fit.unexplained == 0 and .undetermined == []'
for where in 't.id > 900' 't.id > 500 AND node = 2' 't.id BETWEEN 1200 AND 1300' \
    't.id BETWEEN 600 AND 800 AND node = 1'; do
    slow_down "$WORK/run.db" 1.25 "$RATES, $LATENCIES" "$where"
    expect_equal "$(jq -c "$TREE" "$WORK/out")" "$tree" "the tree, where $where"
    has_finding drift
    expect_json "$WORK/out" 'all(.findings[]; .kind | startswith("slow") | not)'
done

echo "nor do two steps in one node's latency, which no one size fits"
slow_down "$WORK/run.db" 1.17 "$LATENCIES" 't.id > 500 AND node = 1'
mv "$WORK/slowed.db" "$WORK/once.db"
slow_down "$WORK/once.db" 1.14 "$LATENCIES" 't.id > 1200 AND node = 1'
expect_equal "$(jq -c "$TREE" "$WORK/out")" "$tree" "the tree after two steps"

echo "on one node, where any pair might contend, a step after the last solo is still drift"
simulate nd40v2 "$WORK/one.db" --noise cloud --rounds 3 --fault hidden_nodes=one
report "$WORK/one.db"
groups=$(jq -c '[.groups[].members]' "$WORK/out")
sqlite3 "$WORK/one.db" "DELETE FROM sample WHERE flow IN (SELECT id FROM flow WHERE op IN ($RATES)
    AND trial IN (SELECT trial FROM flow GROUP BY trial HAVING count(*) = 1)
    AND trial > (SELECT min(trial) FROM (SELECT trial FROM flow GROUP BY trial HAVING count(*) = 2)))"
slow_down "$WORK/one.db" 1.18 "$RATES" \
    't.id >= (SELECT min(trial) FROM (SELECT trial FROM flow GROUP BY trial HAVING count(*) = 2))'
expect_equal "$(jq -c '[.groups[].members]' "$WORK/out")" "$groups" "the groups"
has_finding drift

echo "no group spans two hidden sockets, although all devices meet one memory"
simulate nd96v4 "$WORK/hidden.db" --fault hidden_nodes=one
report "$WORK/hidden.db"
expect_json "$WORK/out" '[.groups[].members | length] == [4, 4, 4, 4] and .undetermined == []'

echo "where memory is too tight to show whether a GPU and a NIC share a switch, they are not apart"
{
    echo '<system version="1" sim_hidden_nodes="one" sim_memory_gb_per_s="34">'
    for socket in 0 1; do
        echo "<cpu numaid='$socket' sim_socket='$socket'>"
        for slot in 1 2; do
            link='link_speed="16.0 GT/s PCIe" link_width="16"'
            echo "<pci busid='00$socket$slot:00:00.0' class='0x030200' $link/>"
            echo "<pci busid='01$socket$slot:00:00.0' class='0x020700' $link/>"
        done
        echo '</cpu>'
    done
    echo '</system>'
} >"$WORK/tight.xml"
simulate "$WORK/tight.xml" "$WORK/tight.db"
report "$WORK/tight.db"
expect_json "$WORK/out" 'any(.undetermined[]; . == ["GPU0", "mlx5_0"])'

need_shared
readonly CASES=$SHARED/cases

# model NAME [OPTION...]
model() {
    rm -f "$WORK/case.db"
    simulate "$CASES/models/$1.xml" "$WORK/case.db" "${@:2}"
    report "$WORK/case.db"
}

model wide-uplink
expect_json "$WORK/out" '[.groups[] | [.members, .maybe_host_limit, (.gb_per_s | round)]]
    == [[["GPU0", "GPU1", "GPU2", "GPU3"], true, 26], [["GPU4", "GPU5", "GPU6", "GPU7"], true, 26]]'
expect_json "$WORK/out" '[.findings[].kind] == ["host-limit"]'
model hidden-socket-link --renumber --gpudirect
expect_json "$WORK/out" '[.groups[].members | map(.[:3])] == [range(8) | ["GPU", "mlx"]]'
expect_json "$WORK/out" '.undetermined == [] and any(.limits[]; .members | length == 8)'
model weak-node
has_finding slow-node
expect_json "$WORK/out" '[.devices[].node] == [0, 0, 1, 1]'
model weak-node-low-latency
has_finding slow-node
expect_json "$WORK/out" '[.devices[] | select(.kind == "gpu").socket] | .[0] != 1 and .[1] != 1
    and .[2] != 0 and .[3] != 0'
model tight-memory-one-node
has_finding host-limit
model gb200
expect_json "$WORK/out" '.findings == []'

report "$CASES/runs/host-slows-midway.db"
has_finding drift
expect_json "$WORK/out" '[.groups[].members | length] == [3, 2, 2, 2]'
report "$CASES/runs/node-within-socket.db"
expect_json "$WORK/out" '[.devices[].node] == [0, 3, 0, 2, 1, 3, 2, 1]'
report "$CASES/runs/duplex-not-slow.db"
expect_json "$WORK/out" '.findings == []'

echo "a released run times one node's latencies in a row, so a burst can hit all of them"
for factor in 1.1 1.2 1.35; do
    slow_down "$CASES/runs/host-slows-midway.db" "$factor" "$LATENCIES" 'node = 1'
    expect_json "$WORK/out" 'all(.devices[] | select(.name | test("GPU[4-7]")); .node != 0)'
done
