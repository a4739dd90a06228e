#!/usr/bin/env bash
# Usage: fuzz.sh FUZZ_BUILD TARGET CORPORA [LIBFUZZER_OPTION...]
# Runs one target from its seeds, grows CORPORA/TARGET, and prints how many inputs it tried.
set -euo pipefail
readonly build=$1 target=$2 corpus=$3/$2 log=$3/$2.log
readonly MAX_INPUT_BYTES=16384 TIMEOUT_S=20

mkdir -p "$corpus"
case $target in
run_file)
    rm -f "$corpus/seed.db"
    sqlite3 "$corpus/seed.db" 'PRAGMA page_size = 512' '.read data/schema.sql' \
        '.read tests/fuzz/seed_run.sql'
    ;;
text)
    cp tests/fuzz/seeds/*/* "$corpus"
    for seed in tests/fuzz/seeds/*/*; do
        fold -w 50 "$seed" | sed 's/^/> /' >"$corpus/wrapped-${seed##*/}"
    done
    ;;
model) cp tests/fuzz/seeds/nccl_xml/* data/machines/nd40v2.xml "$corpus" ;;
*) cp "tests/fuzz/seeds/$target"/* "$corpus" ;;
esac

if ! "$build/fuzz_$target" -max_len=$MAX_INPUT_BYTES -timeout=$TIMEOUT_S -print_final_stats=1 \
    -artifact_prefix="$build/$target-" "${@:4}" "$corpus" >"$log" 2>&1; then
    tail -n 40 "$log" >&2
    exit 1
fi
echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs, no failure"
