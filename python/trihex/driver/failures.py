"""Turns what torch, Triton and the file system raise into an Error that says where."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch._inductor.scheduler import BaseSchedulerNode

from trihex.driver.command import Error


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """From the outermost. torch wraps exceptions, and hides the link with `from None`."""
    while error is not None:
        yield error
        error = getattr(error, "inner_exception", None) or error.__cause__


def locals_in(error: BaseException) -> list[object]:
    """The values in the frames that were running, innermost first."""
    frames = [frame for e in causes(error) for frame, _ in traceback.walk_tb(e.__traceback__)]
    names = ("self", "n", "node")
    return [frame.f_locals.get(name) for frame in reversed(frames) for name in names]


def ops_of(value: object) -> list[str]:
    nodes = [value]
    if isinstance(value, BaseSchedulerNode):
        nodes = [
            origin for part in value.get_nodes() if part.node for origin in part.node.get_origins()
        ]
    calls = [n for n in nodes if isinstance(n, torch.fx.Node) and n.op == "call_function"]
    return list(dict.fromkeys(str(call.target) for call in calls))


def culprit(model: object, error: BaseException) -> str:
    """The op or the submodule that was being worked on, or else the model."""
    modules = model.named_modules() if isinstance(model, torch.nn.Module) else ()
    paths = {id(module): path for path, module in modules if path}
    for value in locals_in(error):
        if ops := ops_of(value):
            return ", ".join(ops)
        if id(value) in paths:
            return f"the module {paths[id(value)]} ({type(value).__name__})"
    return str(getattr(model, "__name__", type(model).__name__))


@contextmanager
def explained(action: str, model: object) -> Iterator[None]:
    """Only an Error leaves the block, or a warning that the user has made one."""
    try:
        yield
    except (Error, Warning):
        raise
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, Error):
                raise cause from None
            if isinstance(cause, OSError):
                raise Error(f"cannot {action} {culprit(model, Error())}: {cause}") from error
        what = f"{type(error).__name__}: {error}"
        raise Error(f"cannot {action} {culprit(model, error)}: {what}") from error
