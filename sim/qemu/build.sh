#!/bin/sh
# Builds QEMU with this folder's changes, unless DESTINATION exists.
#
#     build.sh user|system SOURCE LLVM_BIN DESTINATION
#
# SOURCE is a folder or a tarball. If Debian's meson is unpacked beside it, in meson/, that is used.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

here=$(cd "$(dirname "$0")" && pwd)
mode=$1
source=$(realpath -e "$2")
llvm=$3
mkdir -p "$(dirname "$4")"
destination=$(realpath "$4")

case $mode in
user)
    program=qemu-hexagon patches=$here/patches
    options="--target-list=hexagon-linux-user --enable-plugins"
    ;;
system)
    program=qemu-system-hexagon patches=$here/system-patches
    options="--target-list=hexagon-softmmu --enable-fdt=system"
    ;;
esac

prepare_source() {
    if [ -d "$source" ]; then
        cp -R "$source/." source
    else
        mkdir source
        tar -xf "$source" -C source --strip-components=1
    fi
    # Debian strips the firmware and the Python wheels, which only QEMU's own tests need.
    sed -i -e '/^pycotap/d' -e '/^\[tooling\]/,/^$/{/=/d}' source/pythondeps.toml
    sed -i -e "/subdir('pc-bios')/d" -e "/subdir('tests')/d" source/meson.build
    cp -R "$here/hexagon" source/target/
    "$here/apply_patches.sh" source "$patches"/*.patch
}

build() {
    cd "$work"
    prepare_source
    mkdir build result
    cd build
    unset CFLAGS LDFLAGS MAKEFLAGS
    export PYTHONPATH="${source%/*}/meson/usr/lib/python3/dist-packages${PYTHONPATH:+:$PYTHONPATH}"
    # shellcheck disable=SC2086
    ../source/configure --python="${PYTHON:-/usr/bin/python3}" $options \
        --without-default-features --disable-download --disable-docs --disable-tools \
        --disable-werror --disable-debug-info --disable-install-blobs \
        --disable-hexagon-idef-parser --disable-qom-cast-debug
    ninja -j "$(nproc)" "$program"
    [ "$mode" = system ] || "$here/check_fixes.sh" "./$program" "$llvm"
    strip -o "../result/$program" "$program"
    find ../source/include -name qemu-plugin.h -exec cp {} ../result \;
    cp ../source/LICENSE ../source/VERSION ../result
    mv ../result "$destination"
}

exec 9>"$destination.lock"
flock 9
[ ! -d "$destination" ] || exit 0

echo "Building $program, once; this takes a few minutes. Log: $destination.log"
work=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$work"; [ -d "$destination" ] || tail -n 30 "$destination.log" >&2' EXIT
trap 'exit 1' HUP INT TERM
(build) >"$destination.log" 2>&1
