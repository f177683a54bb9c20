#!/bin/sh
# Downloads QEMU's source from a suite of Debian, unless DESTINATION exists:
#
#     qemu_VERSION.orig.tar.xz
#     meson/                     Debian 12's own is too old for QEMU
#     fetched.mk                 empty; see sim/rules.mk
#
#     fetch_qemu.sh SUITE DESTINATION
#
# DEBIAN_MIRROR overrides the mirror that apt is set up with.
set -eu
. "$(dirname "$0")/private_apt.sh"

suite=$1
mkdir -p "$(dirname "$2")"
destination=$(realpath "$2")

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1 | grep .
}

exec 9>"$destination.lock"
flock 9
[ ! -f "$destination/fetched.mk" ] || exit 0
if ! mirror=${DEBIAN_MIRROR:-$(debian_mirror)}; then
    echo "QEMU's source comes from Debian, but apt knows no Debian mirror. On Debian, run" \
        "apt-get update. Elsewhere, set DEBIAN_MIRROR to one, or QEMU_SOURCE to QEMU 10.0." >&2
    exit 1
fi

echo "Downloading QEMU's source, once."
work=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
printf '%s\n' "deb $key $mirror trixie main" "deb-src $key $mirror $suite main" | private_apt_update
private_apt source --download-only qemu >/dev/null
private_apt download meson
mkdir result
dpkg-deb -x meson_*.deb result/meson
mv qemu_*.orig.tar.xz result
touch result/fetched.mk
rm -rf "$destination"
mv result "$destination"
