#!/bin/sh
# Builds QEMU with this folder's changes, unless DESTINATION exists.
#
#     build.sh user|system DESTINATION
#
# QEMU_SOURCE names a source folder or tarball to use in place of Debian's; meson must then be
# installed. DEBIAN_MIRROR overrides the mirror that apt is set up with.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

here=$(cd "$(dirname "$0")" && pwd)
mode=$1
mkdir -p "$(dirname "$2")"
destination=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")

case $mode in
user)
    suite=trixie program=qemu-hexagon patches=$here/patches
    options="--target-list=hexagon-linux-user --enable-plugins"
    ;;
system)
    suite=trixie-backports program=qemu-system-hexagon patches=$here/system-patches
    options="--target-list=hexagon-softmmu --enable-fdt=system"
    ;;
esac

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1 | grep .
}

# Uses apt's signature checks, but none of the system's sources, lists or packages.
fetch_from_debian() {
    if ! mirror=${DEBIAN_MIRROR:-$(debian_mirror)}; then
        echo "apt knows no Debian mirror: run apt-get update, or set DEBIAN_MIRROR or QEMU_SOURCE"
        return 1
    fi
    key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    printf '%s\n' "deb $key $mirror trixie main" "deb-src $key $mirror $suite main" >sources.list
    mkdir -p lists/partial cache/archives/partial
    private_apt update
    private_apt source --download-only qemu
    private_apt download meson
    dpkg-deb -x meson_*.deb meson
    export PYTHONPATH="$work/meson/usr/lib/python3/dist-packages"
    QEMU_SOURCE=$(echo qemu_*.orig.tar.*)
}

prepare_source() {
    if [ -d "$QEMU_SOURCE" ]; then
        cp -R "$QEMU_SOURCE/." source
    else
        mkdir source
        tar -xf "$QEMU_SOURCE" -C source --strip-components=1
    fi
    # Debian strips the firmware and the Python wheels, which only QEMU's own tests need.
    sed -i -e '/^pycotap/d' -e '/^\[tooling\]/,/^$/{/=/d}' source/pythondeps.toml
    sed -i -e "/subdir('pc-bios')/d" -e "/subdir('tests')/d" source/meson.build
    cp -R "$here/hexagon" source/target/
    for patch in "$patches"/*.patch; do
        patch -d source -p1 <"$patch"
    done
}

build() {
    cd "$work"
    [ -n "${QEMU_SOURCE:-}" ] || fetch_from_debian
    prepare_source
    mkdir build result
    cd build
    unset CFLAGS LDFLAGS MAKEFLAGS
    # shellcheck disable=SC2086
    ../source/configure --python="${PYTHON:-/usr/bin/python3}" $options \
        --without-default-features --disable-download --disable-docs --disable-tools \
        --disable-werror --disable-debug-info --disable-install-blobs \
        --disable-hexagon-idef-parser --disable-qom-cast-debug
    ninja -j "$(nproc)" "$program"
    strip -o "../result/$program" "$program"
    find ../source/include -name qemu-plugin.h -exec cp {} ../result \;
    cp ../source/LICENSE ../source/VERSION ../result
    mv ../result "$destination"
}

exec 9>"$destination.lock"
flock 9
[ ! -d "$destination" ] || exit 0

echo "Building $program, once; this takes a few minutes. Log: $destination.log"
[ -z "${QEMU_SOURCE:-}" ] || QEMU_SOURCE=$(realpath "$QEMU_SOURCE")
work=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$work"; [ -d "$destination" ] || tail -n 30 "$destination.log" >&2' EXIT
trap 'exit 1' HUP INT TERM
(build) >"$destination.log" 2>&1
