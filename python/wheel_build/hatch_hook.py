"""Puts into the wheel the tree that trihex_build.py made."""

import os
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TreeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        tree = os.environ["TRIHEX_WHEEL_TREE"]
        build_data["force_include"][tree] = "trihex_command/tree"
        # CMake looks beside each folder of PATH, and so finds the launcher.
        build_data["shared_data"][f"{tree}/lib/cmake"] = "share/cmake"
        build_data["pure_python"] = False
        # Nothing here links with Python, so one wheel serves all its versions.
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
