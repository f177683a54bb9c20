"""The package as pip installs it. `make test-wheel` tries the bundled LLVM, in clean systems."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

import trihex_command
from trihex.driver import cache, command

ROOT = Path(__file__).parents[2]
SITE = Path(trihex_command.__file__).parents[1]
LAUNCHER = SITE / "bin" / "trihex"


def output(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def test_has_every_source_and_the_commands_version():
    def sources(package):
        files = (path for path in package.rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(package) for path in files}

    assert sources(SITE / "trihex") == sources(ROOT / "python" / "trihex")
    installed = PathDistribution(next(SITE.glob("trihex-*.dist-info")))
    assert installed.version in command.run(["--version"]).split()


def test_the_launcher_needs_no_torch():
    prefix = Path(output(sys.executable, "-S", LAUNCHER, "--print-prefix").strip())
    assert prefix.is_relative_to(SITE.resolve())
    checked = output(sys.executable, "-S", LAUNCHER, "check", prefix / "share/trihex/examples")
    assert "2 passed, 0 failed" in checked


def test_the_variable_may_name_the_launcher(monkeypatch, tmp_path):
    monkeypatch.delenv("TRIHEX", raising=False)
    monkeypatch.setenv("PATH", "/usr/bin")
    files = cache.toolchain_files()
    monkeypatch.setenv("TRIHEX", str(LAUNCHER))
    assert cache.toolchain_files() == files

    other = tmp_path / "other"
    other.write_text("#!/bin/sh\n")
    other.chmod(0o755)
    monkeypatch.setenv("TRIHEX", str(other))
    with pytest.raises(command.Error, match="is not the `trihex` command"):
        command.executable()


def test_says_when_the_package_has_no_command(monkeypatch, tmp_path):
    monkeypatch.delenv("TRIHEX", raising=False)
    monkeypatch.setattr(trihex_command, "PROGRAM", str(tmp_path / "trihex"))
    with pytest.raises(command.Error, match="the `trihex` command was not found"):
        command.executable()


def test_cmake_finds_it_from_the_path(tmp_path):
    examples = Path(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    environment = {**os.environ, "PATH": f"{LAUNCHER.parent}:/usr/bin", "MAKEFLAGS": ""}
    options = {"cwd": examples / "library", "env": environment}
    output("cmake", "-B", "build", "--toolchain", "simulator.cmake", **options)
    output("cmake", "--build", "build", **options)
    assert "100% tests passed" in output("ctest", "--test-dir", "build", **options)


def test_a_build_gives_the_command_that_installs_what_is_missing(tmp_path):
    query = tmp_path / "dpkg-query"
    query.write_text('#!/bin/sh\n/usr/bin/dpkg-query "$@" | grep -v -e " make$" -e " ninja-build$"')
    query.chmod(0o755)
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT]
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(pip, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode != 0 and "Traceback" not in done.stderr
    assert "apt-get install -y --no-install-recommends make ninja-build\n" in done.stderr
