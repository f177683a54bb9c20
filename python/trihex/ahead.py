"""Compiles a Triton kernel ahead of time."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import triton

from trihex.driver.command import Error, StrPath, Target
from trihex.driver.failures import explained
from trihex.driver.kernel import check_identifier, compile_ttir
from trihex.driver.triton_backend import TARGET, activate
from trihex.simulation import simulating_driver

TYPE = re.compile(r"(\*?(?:[iu](?:1|8|16|32|64)|fp(?:16|32|64|8e\w+)|bf16))(?::([1-9]\d*))?")


def source_of(function: Any, signature: Mapping[str, object]) -> Any:
    if unknown := signature.keys() - set(function.arg_names):
        raise Error(f"{function.__name__} has no parameter {', '.join(sorted(unknown))}")
    types, constants, promises = {}, {}, {}
    for parameter in function.params:
        name = parameter.name
        if name not in signature and not parameter.has_default:
            raise Error(f"the signature for {function.__name__} lacks {name}")
        value = signature.get(name, parameter.default)
        if parameter.is_constexpr or not isinstance(value, str):
            types[name], constants[name] = "constexpr", value
        elif match := TYPE.fullmatch(value):
            types[name] = match[1]
            if match[2]:
                promises[parameter.num,] = [["tt.divisibility", int(match[2])]]
        else:
            raise Error(f"{name} has type {value!r}; types look like 'i32', '*fp32' or '*fp16:128'")
    return triton.compiler.ASTSource(function, types, constants, promises)


def compile_kernel(
    kernel: Any,
    signature: Mapping[str, object],
    folder: StrPath,
    *,
    name: str | None = None,
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
) -> Path:
    """Writes NAME.o, NAME.h and NAME.ttir for a `@triton.jit` kernel, and returns the object's path.

    `signature` gives each parameter a Triton type, such as "i32" or "*fp32", or else a constant.
    A suffix, as in "*fp32:128" or "i32:16", promises an alignment or a divisor.
    """
    while not isinstance(kernel, triton.JITFunction):
        if not hasattr(kernel, "fn"):
            raise Error(f"compile_kernel takes a @triton.jit function, not {kernel!r}")
        kernel = kernel.fn
    name = kernel.__name__.lstrip("_") if name is None else name
    check_identifier(name)
    target = Target(board, math, hvx)
    with explained("compile", kernel):
        with activate(simulating_driver(target)):
            source = source_of(kernel, signature)
            ttir = triton.compile(source, TARGET, {"debug": bool(kernel.debug)}).asm["ttir"]
        compiled = compile_ttir(ttir, target, name)
        compiled.warn(name)
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.ttir").write_text(ttir, encoding="utf-8")
        shutil.copyfile(compiled.header, folder / f"{name}.h")
        return Path(shutil.copyfile(compiled.object, folder / f"{name}.o"))
