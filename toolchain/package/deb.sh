#!/bin/sh
# Packs a build as FOLDER/trihex_VERSION_ARCHITECTURE.deb. Run it from the checkout.
#
#     deb.sh BUILD VERSION FOLDER
set -eu
umask 022

build=$(realpath "$1")
version=$2
folder=$(realpath "$3")
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

"$(dirname "$0")/install.sh" "$build" "$work/root/usr" >/dev/null
cd "$work"
programs="root/usr/bin/trihex root/usr/libexec/trihex/qemu-hexagon root/usr/libexec/trihex/packets.so"
# shellcheck disable=SC2086
strip --strip-unneeded $programs

cat >root/usr/share/doc/trihex/copyright <<END
trihex is under the Apache License 2.0: /usr/share/trihex/LICENSE.
/usr/libexec/trihex is QEMU with trihex's changes, under the GNU GPL, version 2. Its licence, its
version, the changes and the script that builds it are in /usr/share/trihex/qemu. Its whole source
is in trihex-gpl-sources-$version.tar, which was made with this package.
/usr/lib/trihex holds newlib, under the licences in /usr/lib/trihex/sysroot/COPYING.NEWLIB.
See also /usr/share/trihex/NOTICE.
END

# dpkg-shlibdeps wants to be in a source package. It cannot tell libLLVM's package, since it finds
# the library through a link that belongs to llvm-22-dev.
mkdir debian root/DEBIAN
touch debian/control
# shellcheck disable=SC2086
libraries=$(dpkg-shlibdeps --warnings=0 --ignore-missing-info -O $programs)
cat >root/DEBIAN/control <<END
Package: trihex
Version: $version
Architecture: $architecture
Maintainer: The trihex project
Section: devel
Priority: optional
Installed-Size: $(du -sk root/usr | cut -f1)
Depends: ${libraries#shlibs:Depends=}, libllvm22, clang-22, lld-22, llvm-22
Description: compiler from Triton IR to Hexagon HVX
 Compiles Triton kernels to self-contained Hexagon objects, links them into
 libraries and firmware images, and checks them under QEMU.
END
package=$folder/trihex_${version}_$architecture.deb
dpkg-deb --root-owner-group -z1 --build root package.deb >/dev/null
mv package.deb "$package"
echo "$package"
