#!/bin/sh
# Adds to an installed tree what it needs from the system and auditwheel would not add: LLVM's
# programs, clang's headers and GLib. Also adds the licences of all that the wheel will hold.
#
#     bundle.sh TREE LLVM_BIN LLVM_LIB
set -eu
umask 022

tools="clang ld.lld llvm-ar llvm-objcopy llvm-objdump"
tree=$(realpath "$1")
llvm_bin=$2
llvm_lib=$3
own=$tree/libexec/trihex

libraries_of() {
    ldd "$@" | sed -n 's|.* => \(/.*\) (0x.*|\1|p' | sort -u
}

add_llvm() {
    resources=$("$llvm_bin/clang" -print-resource-dir)
    headers=$own/llvm/$(realpath --relative-to="$llvm_bin/.." "$resources")/include
    mkdir -p "$own/llvm/bin" "$headers"
    cp "$resources"/include/*.h "$headers"
    for tool in $tools; do
        install "$llvm_bin/$tool" "$own/llvm/bin"
        patchelf --set-rpath "\$ORIGIN/../../lib:$llvm_lib" "$own/llvm/bin/$tool"
    done
}

# The manylinux policy counts on the system for GLib, but a minimal one has none.
add_glib() {
    install -D -t "$own/lib" "$(libraries_of "$tree/bin/trihex" | grep /libglib-)"
    patchelf --set-rpath "\$ORIGIN/../libexec/trihex/lib:$llvm_lib" "$tree/bin/trihex"
    patchelf --set-rpath "\$ORIGIN/lib" "$own/qemu-hexagon"
}

# llvm-objdump links libcurl to download debug information, which trihex tells it not to do.
# Functions that trap take the place of that library, and of the two dozen that it needs.
replace_curl() {
    symbols=$("$llvm_bin/llvm-nm" -D -u -j "$own/llvm/bin/llvm-objdump" | grep ^curl_) || return 0
    echo "${symbols##*@} { *; };" >"$own/lib/versions"
    echo "$symbols" | sed 's/\(.*\)@.*/void \1(void) { __builtin_trap(); }/' |
        "$llvm_bin/clang" -x c - -shared -fPIC -nostdlib -fuse-ld=lld -Xlinker -soname=libcurl.so.4 \
            -Xlinker --version-script="$own/lib/versions" -o "$own/lib/libcurl.so.4"
    rm "$own/lib/versions"
}

# Of the libraries that the programs load, the policy leaves these to the system.
left_to_system='/lib(c|m|z|gcc_s|stdc\+\+)\.so'

add_licences() {
    folder=$tree/share/trihex/licenses
    install -D -m 644 -t "$folder" /usr/share/common-licenses/LGPL-2.1
    {
        libraries_of "$tree/bin/trihex" "$own/qemu-hexagon" "$own"/llvm/bin/* | grep -Ev "$left_to_system"
        for tool in $tools; do echo "$llvm_bin/$tool"; done
    } | grep -vF "$tree/" | xargs realpath | sed 's|^/usr||; s|^|*|' | xargs dpkg-query -S |
        cut -d: -f1 | sort -u | while read -r package; do
        install -m 644 "/usr/share/doc/$package/copyright" "$folder/$package"
    done
}

add_llvm
add_glib
replace_curl
if command -v dpkg-query >/dev/null; then
    add_licences
fi
