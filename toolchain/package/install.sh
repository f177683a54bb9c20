#!/bin/sh
# Copies a build into a tree that may be moved anywhere. Run it from the checkout.
#
#     install.sh BUILD DESTINATION
set -eu
umask 022

build=$1
destination=$2

# Replaces the folder, so that nothing of an earlier version stays in it.
put() {
    rm -rf "${destination:?}/$2"
    mkdir -p "$destination/$2"
    cp -R "$1/." "$destination/$2"
    chmod -R u+w,a+rX "$destination/$2"
}

if [ -e "$destination/toolchain/package/install.sh" ] ||
    [ "$(realpath -m "$destination")" = "$(realpath "$build")" ]; then
    echo "PREFIX must be neither the checkout nor its build folder." >&2
    exit 1
fi
install -D "$build/bin/trihex" "$destination/bin/trihex"
for folder in include/trihex lib/trihex lib/cmake/trihex libexec/trihex share/trihex; do
    put "$build/$folder" $folder
done
put examples share/trihex/examples
put docs share/doc/trihex
echo "Installed $destination/bin/trihex"
