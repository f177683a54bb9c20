#!/bin/bash
# What `make test-wheel` runs, as root. It tries the wheel in roots of Debian 12 and 13 that have
# nothing but Python. Then, on Debian 13, it installs the last commit from a git URL.
#
#     run.sh WHEEL TORCH_VENV CACHE FOLDER
set -euo pipefail

if [ "$(id -u)" != 0 ]; then
    echo "make test-wheel must run as root, for debootstrap and chroot." >&2
    exit 1
fi
wheel=$(realpath "$1")
site=$(echo "$2"/lib/python*/site-packages)
cache=$3
folder=$(realpath -m "$4")
here=$(dirname "$0")
venv="/opt/my venv"
mapfile -t network_settings < <(env | grep -E '^(PIP_(CERT|(EXTRA_)?INDEX_URL|DEFAULT_TIMEOUT)|(https?|no)_proxy)=')

# Runs a command in $root, with the namespaces and variables of `isolation` and `settings`.
enter() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child "${isolation[@]}" sh -ec '
        mount -t proc proc "$1/proc"
        mount --bind -o ro "$2/nvidia" "$1$3/nvidia"
        mount --bind "$4" "$1/root/.cache/trihex"
        root=$1 && shift 4 && exec chroot "$root" "$@"' - \
        "$root" "$site" "$root_site" "$root_cache" \
        env -i HOME=/root PATH="$venv/bin:/usr/sbin:/usr/bin" PIP_DISABLE_PIP_VERSION_CHECK=1 \
        "${settings[@]}" "$@"
}

offline() {
    local isolation=(--net) settings=()
    enter "$@"
}

online() {
    local isolation=() settings=("${network_settings[@]}" DEBIAN_FRONTEND=noninteractive)
    cp -L /etc/resolv.conf "$root/etc"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs"
    enter "$@"
}

# torch's CUDA libraries are 3 GB and the same for any Python, so the root borrows TORCH_VENV's.
make_root() {
    root=$folder/$1
    root_cache=$cache/root-$1-cache
    "$here/root.sh" "$1" "$cache/root-$1"
    rm -rf --one-file-system "$root"
    mkdir -p "$folder" "$root_cache"
    rm -rf "$root_cache/kernels"
    cp -a "$cache/root-$1" "$root"
    chroot "$root" /usr/bin/python3 -m venv "$venv"
    root_site=$(chroot "$root" "$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')
    echo 'Dpkg::Use-Pty "false";' >"$root/etc/apt/apt.conf.d/no-pty"
    mkdir -p "$root$root_site/nvidia" "$root/root/.cache/trihex" "$root/test"
    cp -R "$site"/nvidia_*.dist-info "$root$root_site"
    cp "$wheel" "$here"/{command,export}.sh README.md "$root/test"
}

try_wheel() {
    echo "== $1: the command alone"
    make_root "$1"
    offline sh -c '! dpkg-query -W | grep -E "^(lib)?(llvm|clang|lld|mlir|glib2|qemu|gcc[[:space:]])"'
    offline pip install -q --no-deps "/test/${wheel##*/}"
    offline /test/command.sh
    echo "== $1: with torch"
    online pip install -q --no-compile --no-cache-dir "/test/${wheel##*/}"
    offline /test/export.sh
}

try_git_url() {
    echo "== $1: from a git URL"
    git clone -q --bare . "$root/test/trihex.git"
    offline pip uninstall -q -y trihex
    online sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends git' >/dev/null
    local install=(pip install -q git+file:///test/trihex.git)
    if online "${install[@]}" 2>"$root/test/refusal"; then
        echo "It was built without LLVM." >&2
        exit 1
    fi
    advice=$(grep -om1 'apt-get update && .*' "$root/test/refusal") || { cat "$root/test/refusal" && exit 1; }
    echo "It asks for: $advice"
    online sh -c "$advice" >"$root/test/apt.log"
    online "${install[@]}"
    offline /test/command.sh
    offline /test/export.sh
}

bytes=$(stat -c %s "$wheel")
echo "${wheel##*/}: $(((bytes + 500000) / 1000000)) MB"
[ "$bytes" -le 150000000 ]
[[ $wheel == *-py3-none-manylinux_* ]]
try_wheel bookworm
try_wheel trixie
try_git_url trixie
rm -rf --one-file-system "$folder"
echo "The wheel works on Debian 12 and 13, and a git URL builds it on Debian 13."
