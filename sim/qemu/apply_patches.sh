#!/bin/sh
# Patches QEMU's source. A point release may have mended the fault of an N-fix-NAME.patch, perhaps in
# other words. So such a patch is left out if it does not apply, and check_fixes.sh then decides.
#
#     apply_patches.sh SOURCE PATCH...
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

source=$1
shift

apply() {
    patch -d "$source" -p1 --forward --batch "$@" <"$patch"
}

for patch; do
    case ${patch##*/} in
    *-fix-*)
        if ! apply --dry-run >/dev/null; then
            echo "Leaving out ${patch##*/}, which does not apply to this release."
            continue
        fi
        ;;
    esac
    apply
done
