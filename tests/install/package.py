# The Debian package declares what it needs, and its files check an example.
# RUN: %python %s %t %build
import os
import sys

from support import ROOT, tool

package = tool("toolchain/package/deb.sh", sys.argv[2], "0.0", os.getcwd(), cwd=ROOT).strip()
needs = {need.split()[0] for need in tool("dpkg-deb", "--field", package, "Depends").split(",")}
assert needs >= {
    "libc6",
    "libjansson4",
    "libllvm22",
    "libmlir-22",
    "lld-22",
    "clang-22",
}
assert needs & {"libglib2.0-0", "libglib2.0-0t64"}

tool("dpkg-deb", "--extract", package, "root")
assert "2 passed, 0 failed" in tool(
    "root/usr/bin/trihex", "check", "root/usr/share/trihex/examples"
)
