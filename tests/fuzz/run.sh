#!/usr/bin/env bash
# usage: run.sh BUILD SECONDS PARSER...
# Fuzzes each parser for that long. Corpora and findings stay in BUILD/fuzz for the next run.
set -euo pipefail
build=$1 seconds=$2
shift 2

small() { find "$@" -size -9k -type f; }

seeds() {
    case $1 in
    translator | lowering) small tests/cases tests/read tests/canonicalize tests/bad -name '*.ttir' ;;
    case) small tests/cases -name '*.json' ;;
    npy) small tests/cases -name '*.npy' ;;
    board) small boards -name '*.json' ;;
    object)
        "$build/bin/trihex" compile tests/cases/pointwise/add_f32/kernel.ttir -o "$build/fuzz/seed.o"
        echo "$build/fuzz/seed.o"
        ;;
    esac
}

for parser; do
    folder=$build/fuzz/$parser
    mkdir -p "$folder/corpus"
    seeds "$parser" | paste -sd, | tr -d '\n' >"$folder/seeds"
    echo "Fuzzing $parser for $seconds s; the log is $folder/log."
    "$build/fuzz/parsers" --parser="$parser" -max_total_time="$seconds" -timeout=60 \
        -seed_inputs=@"$folder/seeds" -artifact_prefix="$folder/" "$folder/corpus" \
        2>"$folder/log" || { tail -n 60 "$folder/log"; exit 1; }
    tail -n 1 "$folder/log"
done
