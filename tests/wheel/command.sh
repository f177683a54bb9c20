#!/bin/sh
# Uses each program that the wheel bundles, through the `trihex` on PATH.
set -eu

# expect TEXT ARGUMENT...
expect() {
    text=$1
    shift
    trihex "$@" >output 2>&1 && grep -qF -- "$text" output || {
        echo "trihex $* failed, or did not say \"$text\":" && cat output && exit 1
    }
    echo "ok   trihex $*"
}

prefix=$(trihex --print-prefix)
cd "$(mktemp -d)"
cp -R "$prefix/share/trihex/examples/." .

expect "2 passed, 0 failed" check cases
# Ubuntu sets this, and llvm-objdump would then call libcurl.
DEBUGINFOD_URLS=file:///absent expect "vmem(" run cases/softmax --profile
expect softmax image softmax=cases/softmax/kernel.ttir gelu=cases/gelu/kernel.ttir --kind lib -o libkernels.a
expect softmax image softmax=cases/softmax/kernel.ttir --kind so -o libshared.so
expect code image library/main.c libkernels.a -I . --kind sim -o app.elf
expect "weights[5][7] = 0.500" sim app.elf
expect softmax image firmware/main.c softmax=cases/softmax/kernel.ttir --cases cases --board qemu-virt \
    --kind boot -o firmware.elf

cat >hvx.c <<END
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <stdio.h>
int main(void) { printf("%d %.2f\n", Q6_R_vextract_VR(Q6_V_vsplat_R(42), 0), 0.25); }
END
expect code image hvx.c --kind sim -o hvx.elf
expect "42 0.25" sim hvx.elf

for licence in NOTICE qemu/COPYING licenses/LGPL-2.1 licenses/libllvm22 licenses/libjansson4; do
    test -s "$prefix/share/trihex/$licence"
done
