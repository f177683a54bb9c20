#!/bin/sh
# Fails if a qemu-hexagon has a fault that one of patches/*-fix-*.patch mends, and names each.
#
#     check_fixes.sh QEMU LLVM_BIN
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

qemu=$1
llvm=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck disable=SC3045
ulimit -c 0
bus_error=135
result=0

# expect FIX STATUS ASSEMBLY. The program ends with status 0, unless it jumps to `exit_with` r0.
expect() {
    printf '%s\n' '.globl _start' _start: "$3" 'r0 = #0' 'exit_with: r6 = #94' 'trap0(#1)' |
        "$llvm/llvm-mc" -triple=hexagon -mcpu=hexagonv67 -filetype=obj -o "$work/program.o"
    "$llvm/ld.lld" -static "$work/program.o" -o "$work/program"
    status=0
    { "$qemu" "$work/program" || status=$?; } 2>/dev/null
    if [ "$status" != "$2" ]; then
        printf 'QEMU lacks the fix "%s". This ends with status %s, not %s:\n%s\n' "$1" "$status" "$2" "$3"
        result=1
    fi
}

for jump in 'jump:nt exit_with' 'jumpr:nt r2'; do
    branch="r0 = #9; r2 = ##exit_with; { p0 = r1; if (p0.new) $jump }"
    expect predicates 0 "r1 = #0xfe; $branch"
    expect predicates 9 "r1 = #0x01; $branch"
done

# { r1 = memw(r29+#0); r2 = r3 }, with the load encoded first.
expect slots 0 '.word 0x919d4001, 0x7063c002'

for access in 'r0 = memw(r1)' 'r0 = memh(r1)' 'r1:0 = memd(r1)' 'memw(r1) = r0' 'r0 = memw(r1++#4)'; do
    expect alignment $bus_error "r1 = add(r29, #-63); $access"
done

# The load sees the store beside it, though the packet before cancelled its own stores.
expect noshuf 42 '{ r29 = add(r29, #-16); r1:0 = combine(#0, #7) }
    memd(r29+#0) = r1:0
    { r1:0 = combine(#0, #42); p0 = cmp.eq(r0, #0) }
    { if (p0) memw(r29+#8) = r0; if (p0) memw(r29+#12) = r0 }
    { memd(r29+#0) = r1:0; r1:0 = memd(r29+#0) } :mem_noshuf
    jump exit_with'

exit $result
