#!/bin/sh
# What `make demo` runs: compiles a softmax from PyTorch Inductor, checks it against PyTorch's answer
# under the simulator, and compares its packets with those of the scalar build.
#
#     demo.sh TRIHEX OUTPUT_FOLDER
set -eu

trihex=$1
out=$2
softmax=$(dirname "$0")/cases/softmax

show() {
    printf '\n$ trihex %s\n' "$*"
    "$trihex" "$@"
}

packets() {
    "$trihex" run "$softmax" --out "$out" --json "$@" | sed -n 's/.*"packets": *\([0-9]*\).*/\1/p'
}

mkdir -p "$out"
echo "Inductor's kernel for x.softmax(-1), with x of 32 by 1024 floats."
show compile "$softmax/kernel.ttir" --name softmax -o "$out/softmax.o" --header "$out/softmax.h" --report
show check "$softmax"
awk -v hvx="$(packets)" -v scalar="$(packets --no-hvx)" 'BEGIN {
    printf "\n%9d packets with HVX\n%9d packets with --no-hvx, %.1f times as many\n", hvx, scalar, scalar / hvx
    print "These are counts from the simulator, not cycles."
    exit !(hvx > 0 && scalar > 0)
}'
