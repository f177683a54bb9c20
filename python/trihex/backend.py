"""torch.compile(backend="trihex"). torch finds it by the package's entry point."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import torch

from trihex.codegen import arithmetic, inductor
from trihex.driver import command
from trihex.driver.command import Error, Target
from trihex.simulation import open_simulations, simulating_driver


def compile_for_dynamo(
    graph: torch.fx.GraphModule,
    inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    **_: object,
) -> Any:
    command.executable()
    known = [field.name for field in fields(Target)]
    if unknown := [name for name in options or {} if name not in known] + ["mode"] * bool(mode):
        raise Error(f"the trihex backend has the options {', '.join(known)}, but no {unknown[0]}")
    target = Target(**options or {})
    driver = simulating_driver(target)

    def wrap(code: Callable[..., Any], host_ops: list[str]) -> Callable[..., Any]:
        if host_ops:
            message = f"these ops run on the host, not on Hexagon: {', '.join(host_ops)}"
            warnings.warn(message, inductor.HostOpWarning, stacklevel=1)

        def call(arguments: list[Any]) -> Any:
            for simulation in open_simulations.get():
                simulation.host_ops += [op for op in host_ops if op not in simulation.host_ops]
            with inductor.running(driver):
                return code(arguments)

        return call

    return inductor.compile_graph(graph, inputs, driver, wrap, arithmetic.settings(target.math))
