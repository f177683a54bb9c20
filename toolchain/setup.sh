#!/bin/sh
# Installs the Debian packages that are missing from the groups named.
# With --missing it only lists them. With --check it fails, and gives the command that installs them.
#
#     setup.sh [--missing | --check] GROUP...
set -eu

packages_of() {
    for group; do
        case $group in
        build) echo make gcc g++ libc6-dev libglib2.0-dev libjansson-dev zlib1g-dev pkgconf python3 \
            python3-venv debian-archive-keyring ninja-build patch xz-utils bzip2 ;;
        llvm) echo clang-22 lld-22 llvm-22 llvm-22-dev libmlir-22-dev ;;
        newlib) echo newlib-source ;;
        test) echo cmake debootstrap dpkg-dev git libfdt-dev python3-mpmath python3-numpy qemu-user ;;
        llvm-test) echo llvm-22-tools mlir-22-tools libclang-rt-22-dev clang-format-22 clang-tidy-22 ;;
        esac
    done
}

missing() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null |
        awk -v wanted="$*" '$1 == "installed" { have[$2] }
            END { n = split(wanted, all); for (i = 1; i <= n; i++) if (!(all[i] in have)) print all[i] }'
}

mode=install
case $1 in --*) mode=$1 && shift ;; esac
wanted=$(packages_of "$@" | xargs)

# Other systems have other names for their packages, so there the user provides the tools.
if ! grep -Eqs '^ID(_LIKE)?=.*debian' /etc/os-release; then
    [ "$mode" = install ] || exit 0
    echo "make setup works on Debian and Ubuntu only. Install what they call: $wanted" >&2
    echo "docs/building.md says how to use your own LLVM 22, QEMU source and newlib source." >&2
    exit 1
fi

# shellcheck disable=SC2086
packages=$(missing $wanted | xargs)
sudo=
[ "$(id -u)" = 0 ] || sudo='sudo '

case $mode in
--missing)
    echo "$packages"
    ;;
--check)
    [ -n "$packages" ] || exit 0
    printf 'Building trihex needs system packages that are missing. This installs them:\n\n    %s\n\n' \
        "${sudo}apt-get update && ${sudo}apt-get install -y --no-install-recommends $packages" >&2
    grep -qx ID=debian /etc/os-release ||
        echo "If apt has no LLVM 22, see \"Ubuntu\" in docs/installing.md." >&2
    exit 1
    ;;
install)
    if [ -z "$packages" ]; then
        echo "Nothing to install."
        exit
    fi
    echo "Installing with ${sudo}apt-get: $packages"
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
    ;;
esac
