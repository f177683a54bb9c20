"""The user's cache of compiled kernels. An entry is named by the contents of all that shapes it,
and is used only while its own files are as they were written."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from trihex.driver import command
from trihex.driver.command import Target

FILES = ("kernel.o", "kernel.h", "remarks.txt", "warnings.txt")
CHECKSUM = "checksum"
TREE_FILES = ("lib/trihex/**/*", "libexec/trihex/llvm/bin/*", "share/trihex/boards/*")


def stamp(path: Path) -> tuple[int, ...]:
    """Changes with any write, since no program can set a file's ctime back."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def digest(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def llvm_files(executable: Path, _stamp: tuple[int, ...], _search_path: str) -> list[Path]:
    """The LLVM and MLIR libraries that the command loads, and the tools that it runs."""
    listing = subprocess.run(["ldd", executable], capture_output=True, check=False).stdout
    found = re.findall(rb"lib(?:LLVM|MLIR)\S* => (/.*) \(0x", listing)
    libraries = [Path(os.fsdecode(path)) for path in found]
    tools = ("ld.lld", "llvm-objcopy")
    return libraries + [path.parent.parent / "bin" / tool for path in libraries for tool in tools]


def toolchain_files() -> list[Path]:
    executable = command.executable()
    prefix = executable.parent.parent
    return [
        executable,
        *llvm_files(executable, stamp(executable), os.environ.get("LD_LIBRARY_PATH", "")),
        *sorted(file for pattern in TREE_FILES for file in prefix.glob(pattern)),
    ]


def entry(ttir: str, target: Target, symbol: str) -> Path:
    """The folder for this compile, which may not exist yet."""
    files = [*toolchain_files(), Path(target.board)]
    contents = [(file.name, digest(file, stamp(file))) for file in files if file.is_file()]
    key = hashlib.sha256(repr((ttir, target.flags(), symbol, contents)).encode()).hexdigest()
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root.absolute() / "trihex" / "kernels" / key[:32]


def checksum(folder: Path) -> bytes:
    """It covers the key, so that files from another entry do not pass."""
    digests = [hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES]
    return " ".join([folder.name, *digests]).encode()


def is_intact(folder: Path) -> bool:
    try:
        return (folder / CHECKSUM).read_bytes() == checksum(folder)
    except OSError:
        return False


def prepare(folder: Path) -> None:
    """Clears away what a new file could not replace. Files stay, as another process may be
    building the same entry."""
    if not folder.is_dir() and (folder.is_symlink() or folder.is_file()):
        folder.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if path.is_symlink():
            path.unlink(missing_ok=True)
        elif path.is_dir():
            shutil.rmtree(path)


def put(path: Path, data: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, path)


def seal(folder: Path) -> None:
    put(folder / CHECKSUM, checksum(folder))
