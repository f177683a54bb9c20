# CMake finds trihex by version, and rebuilds a library whenever a folder of its inputs changes.
# RUN: %python %s %t %build
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import COUNT, SCALE, WAVE, npy, scale_case, tool, trihex

PROJECT = "cmake_minimum_required(VERSION 3.21)\nproject(app NONE)\n"
PREFIX = f"-Dtrihex_DIR={sys.argv[2]}/lib/cmake/trihex"
os.environ.pop("MAKEFLAGS", None)

version = trihex("--version").stdout.split()[1]
major, minor, patch = map(int, version.split("."))
for request, is_found in {
    "": True,
    f"{major}": True,
    f"{major}.{minor}": True,
    f"{version} EXACT": True,
    f"0.0...{version}": True,
    f"0.0...<{version}": False,
    f"{major}.{minor}.{patch + 1}": False,
    f"{major}.{minor + 1}": False,
    f"{major + 1}": False,
    "0.0": False,
}.items():
    Path("CMakeLists.txt").write_text(f"{PROJECT}find_package(trihex {request} REQUIRED)")
    result = subprocess.run(["cmake", "-B", "versions", PREFIX], capture_output=True, text=True)
    assert (result.returncode == 0) == is_found, (request, result)


def rebuilt_header():
    assert "libkernels.a" in tool("cmake", "--build", "build")
    assert "libkernels.a" not in tool("cmake", "--build", "build")
    return Path("build/kernels.trihex/kernels.h").read_text()


for generator in "Unix Makefiles", "Ninja":
    folder = Path(generator, "my [1] kernels").resolve()
    (folder / "deep").mkdir(parents=True)
    os.chdir(generator)
    Path("CMakeLists.txt").write_text(f"""{PROJECT}find_package(trihex REQUIRED)
        trihex_add_library(kernels KERNELS "{folder.name}" OPTIONS --cases cases)
        add_custom_target(app ALL)
        add_dependencies(app kernels)""")
    shutil.copy(SCALE, folder)
    scale_case("cases/first")
    tool("cmake", "-B", "build", "-G", generator, PREFIX)
    assert "scale_run" in rebuilt_header()

    # The new file is older than the library, and an editor's lock is no kernel.
    shutil.copy2(WAVE, folder / "deep/second.ttir")
    os.symlink("absent", folder / ".#scale.ttir")
    assert "wave_run" in rebuilt_header()
    shutil.copy(COUNT, folder / "deep/second.ttir")
    assert "count_run" in rebuilt_header()
    os.remove(folder / "deep/second.ttir")
    assert "count_run" not in rebuilt_header()

    before = Path("build/kernels.trihex/libkernels.a").read_bytes()
    scale_case("cases/first", target={"expect": npy([0] * 200)})
    rebuilt_header()
    assert Path("build/kernels.trihex/libkernels.a").read_bytes() != before
    os.chdir("..")
