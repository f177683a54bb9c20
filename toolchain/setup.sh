#!/bin/sh
# Installs the Debian packages that are missing from those named. With --missing, only lists them.
#
#     setup.sh [--missing] PACKAGE...
set -eu

missing() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null |
        awk -v wanted="$*" '$1 == "installed" { have[$2] }
            END { n = split(wanted, all); for (i = 1; i <= n; i++) if (!(all[i] in have)) print all[i] }'
}

is_debian() {
    grep -qsx 'ID=debian' /etc/os-release
}

if [ "$1" = --missing ]; then
    shift
    # Other systems have other names for their packages, so there the user provides the tools.
    if is_debian; then missing "$@"; fi
    exit
fi

if ! is_debian; then
    echo "make setup works on Debian only. Install what Debian calls: $*" >&2
    echo "docs/building.md says how to use your own LLVM 22, QEMU source and newlib source." >&2
    exit 1
fi

packages=$(missing "$@" | xargs)
if [ -z "$packages" ]; then
    echo "Nothing to install."
    exit
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing with ${sudo:+sudo }apt-get: $packages"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
