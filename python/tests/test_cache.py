"""The cache of compiled kernels."""

import os
import shutil

import pytest

from trihex.driver import cache, command
from trihex.driver.command import Target
from trihex.driver.kernel import compile_ttir

TTIR = "module { tt.func public @empty() { tt.return } }"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def flip_a_bit(path):
    """Keeps the size and the time."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def take_from_another(folder):
    shutil.copytree(compile_ttir(TTIR, Target(), "other").object.parent, folder, dirs_exist_ok=True)


DAMAGE = {
    "bit": lambda folder: flip_a_bit(folder / "kernel.o"),
    "empty": lambda folder: (folder / "kernel.o").write_bytes(b""),
    "header": lambda folder: flip_a_bit(folder / "kernel.h"),
    "no header": lambda folder: (folder / "kernel.h").unlink(),
    "folder for a file": lambda folder: [
        (folder / "kernel.o").unlink(),
        (folder / "kernel.o").mkdir(),
    ],
    "file for a folder": lambda folder: [shutil.rmtree(folder), folder.touch()],
    "another entry": take_from_another,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt_in_silence(damage, capfd):
    kernel = compile_ttir(TTIR, Target())
    contents = kernel.object.read_bytes(), kernel.header.read_bytes()
    DAMAGE[damage](kernel.object.parent)
    assert compile_ttir(TTIR, Target()) == kernel
    assert (kernel.object.read_bytes(), kernel.header.read_bytes()) == contents
    assert capfd.readouterr() == ("", "")


def test_the_key_follows_contents_not_paths_or_times(monkeypatch, tmp_path):
    def key():
        return cache.entry(TTIR, Target(), "kernel")

    before, prefix, copy = key(), command.executable().parent.parent, tmp_path / "copy"
    for part in ("bin", "lib/trihex", "share/trihex/boards"):
        shutil.copytree(prefix / part, copy / part, copy_function=shutil.copy)
    monkeypatch.setenv("TRIHEX", str(copy / "bin/trihex"))
    assert key() == before

    llvm = next(file for file in cache.toolchain_files() if file.name.startswith("libLLVM"))
    shutil.copy(llvm, copy / "lib")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(copy / "lib"))
    keys = [key()]
    for file in (f"lib/{llvm.name}", "bin/trihex", "lib/trihex/launch.bc"):
        flip_a_bit(copy / file)
        keys.append(key())
    assert len(set(keys)) == len(keys)
