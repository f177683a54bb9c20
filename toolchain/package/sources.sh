#!/bin/sh
# Packs the source that the GPL and the LGPL want shipped with our binaries: QEMU's with our changes,
# and the system's source package for each LIBRARY. Run it from the checkout.
#
#     sources.sh OUTPUT.tar QEMU_SOURCE [LIBRARY...]
set -eu
umask 022
. "$(dirname "$0")/../private_apt.sh"

output=$(realpath "$1")
qemu=$(realpath -e "$2")
shift 2
name=$(basename "$output" .tar)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# The source of the very version that is installed.
add_library() {
    package=$(dpkg-query -S "*$(realpath "$1" | sed 's|^/usr||')" | sed 's/: .*//')
    source=$(dpkg-query -W -f '${source:Package}=${source:Version}' "$package")
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' \
        "Origin: $(dpkg-vendor --query Vendor)" | sort -u | private_apt_update
    if ! private_apt source --download-only --only-source "$source" >/dev/null; then
        echo "apt has no source for $source. Run apt-get update, and upgrade $package." >&2
        exit 1
    fi
    rm -r apt
}

mkdir "$work/$name"
cp -RL sim/qemu "$work/$name/changes"
cp NOTICE "$work/$name"
cd "$work/$name"
cp -R "$qemu" .
cat >README <<END
$(basename "$qemu") is QEMU's source, and changes/ has trihex's changes to it and its plugin.
With meson 1.5 or later, ninja, GLib and LLVM 22, these build the wheel's or the package's simulator:

    changes/build.sh user $(basename "$qemu") /usr/lib/llvm-22/bin out
    clang-22 -O2 -shared -fPIC -fvisibility=hidden -Iout \$(pkg-config --cflags glib-2.0) \\
        changes/packets.c changes/plugin/*.c -o out/packets.so

A .dsc file is the source package of a library in the wheel. dpkg-source -x unpacks it.
END
for library; do
    add_library "$library"
done
tar -C "$work" --owner=0 --group=0 -cf "$work/sources.tar" "$name"
mv "$work/sources.tar" "$output"
echo "$output"
