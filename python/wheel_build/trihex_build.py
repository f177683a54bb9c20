"""The build back end (PEP 517). make installs the command in a temporary tree, hatchling packs that
with the Python sources, and auditwheel adds the shared libraries and the manylinux tag.

The setting `bundle=no` leaves out LLVM and the libraries, for a wheel that works only where it was built.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.build import build_sdist, get_requires_for_build_editable

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
]

Settings = dict[str, Any] | None


def is_bundled(settings: Settings) -> bool:
    return (settings or {}).get("bundle") != "no"


def run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    """A failure ends with the program's own message, which a traceback would push out of sight."""
    if status := subprocess.run(command, env=environment, check=False).returncode:
        sys.exit(status)


def check_packages() -> None:
    replaced_by = {"llvm": "LLVM_CONFIG", "newlib": "NEWLIB_SOURCE"}
    groups = [group for group, variable in replaced_by.items() if variable not in os.environ]
    run("toolchain/setup.sh", "--check", "build", *groups)


def make(*arguments: str) -> None:
    check_packages()
    # pip's PYTHONPATH hides the system's packages, which QEMU's configure needs.
    dropped = ("PYTHONPATH", "MAKEFLAGS", "DESTDIR")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    run("make", "-s", f"-j{len(os.sched_getaffinity(0))}", *arguments, environment=environment)


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return ["auditwheel>=6.8,<7", "patchelf>=0.17"] if is_bundled(config_settings) else []


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as work:
        tree = os.environ["TRIHEX_WHEEL_TREE"] = f"{work}/tree"
        if not is_bundled(config_settings):
            make("install", f"PREFIX={tree}")
            return hatchling.build.build_wheel(wheel_directory)
        make("install-bundled", f"PREFIX={tree}")
        plain = Path(work, hatchling.build.build_wheel(work))
        repaired = Path(work, "repaired")
        run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, plain)
        (wheel,) = repaired.iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """The tree is the build folder, so that `make` updates the installed command."""
    make("all")
    tree = Path("python/trihex_command/tree")
    tree.unlink(missing_ok=True)
    tree.symlink_to(Path(os.environ.get("BUILD", "build")).resolve())
    return hatchling.build.build_editable(wheel_directory)
