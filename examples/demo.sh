#!/bin/sh
# What `make demo` runs: compiles a softmax from PyTorch Inductor, checks it against PyTorch's answer
# under the simulator, and compares its packets with those of the scalar build.
#
#     demo.sh TRIHEX OUTPUT_FOLDER
set -eu

trihex=$1
out=$2
softmax=$(dirname "$0")/cases/softmax
board=sm8550

show() {
    printf '\n$ trihex %s\n' "$*"
    "$trihex" "$@"
}

# field NAME JSON
field() {
    echo "$2" | sed -n "s/.*\"$1\": *\([0-9]*\).*/\1/p" | grep .
}

mkdir -p "$out"
show compile "$softmax/kernel.ttir" --board $board --name softmax -o "$out/softmax.o" --header "$out/softmax.h"
show check "$softmax" --board $board
hvx=$("$trihex" run "$softmax" --board $board --out "$out" --json)
scalar=$("$trihex" run "$softmax" --board $board --out "$out" --json --no-hvx)
packets=$(field packets "$hvx")
scalar_packets=$(field packets "$scalar")
code_bytes=$(field text_bytes "$hvx")
nanoseconds=$(field estimated_ns "$hvx")

cat <<END

trihex compiled PyTorch's softmax of 32 by 1024 floats for the Hexagon DSP of an $board,
and ran the machine code under the simulator.

    result          matches PyTorch's
    with HVX        $packets packets, an estimated $(((nanoseconds + 500) / 1000)) microseconds
    without HVX     $scalar_packets packets, $(((scalar_packets + packets / 2) / packets)) times as many
    for firmware    $out/softmax.o, $code_bytes bytes of code, and $out/softmax.h

HVX is the DSP's vector unit. A packet is up to four instructions that issue together.
The command is $trihex. Add --report to \`compile\` to see what it did, and why.
END
