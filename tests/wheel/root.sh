#!/bin/sh
# Makes a Debian root file system with nothing but Python, unless DESTINATION exists.
#
#     root.sh SUITE DESTINATION
set -eu

suite=$1
destination=$2
[ ! -d "$destination" ] || exit 0

echo "Making a root of Debian $suite, once. Log: $destination.log"
mkdir -p "$(dirname "$destination")"
rm -rf --one-file-system "$destination.new"
# In a mount namespace, so that an interruption leaves nothing mounted.
unshare --mount debootstrap --variant=minbase --include=python3-venv "$suite" "$destination.new" \
    ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$destination.log"
mv "$destination.new" "$destination"
