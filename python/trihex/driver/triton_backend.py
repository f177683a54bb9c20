"""The Triton back end.

Its binary is the TTIR, which suits every board, so the caches of Triton and Inductor need not know
the target. A launch goes to whichever driver is active, and is compiled further from there.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import triton
from triton._C.libtriton import ir, passes
from triton.backends.amd.compiler import HIPOptions
from triton.backends.compiler import BaseBackend, GPUTarget
from triton.backends.driver import DriverBase, decompose_descriptor
from triton.backends.nvidia.compiler import CUDAOptions
from triton.language.extra.cuda import libdevice
from triton.runtime.jit import TensorWrapper
from triton.tools.tensor_descriptor import TensorDescriptor

from trihex.driver.command import Error
from trihex.driver.launch import Launch, Pointer
from trihex.driver.sizes import expression

# Inductor takes no other name for a back end of CPU tensors.
TARGET = GPUTarget("cpu", "", 32)


@dataclass(frozen=True)
class Options:
    """What Triton's front end asks of a back end. Warps and stages are accepted, and ignored."""

    num_warps: int = 4
    num_ctas: int = 1
    num_stages: int = 1
    warp_size: int = TARGET.warp_size
    maxnreg: int | None = None
    # Triton drops tl.device_assert unless this is set.
    debug: bool = False
    sanitize_overflow: bool = False
    arch: str = ""
    backend_name: str = "cpu"
    extern_libs: None = None
    ir_override: None = None
    enable_fp_fusion: bool = True
    launch_cooperative_grid: bool = False
    instrumentation_mode: str = ""
    fpsan_homomorphic_casts: bool = False
    supported_fp8_dtypes: Sequence[str] = ("fp8e4nv", "fp8e5", "fp8e4b8", "fp8e5b16")
    deprecated_fp8_dot_operand_dtypes: Sequence[str] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: Sequence[str] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0

    def __post_init__(self) -> None:
        """A launch may name any attribute, so each option of a GPU becomes one, and is ignored."""
        for field in (*fields(CUDAOptions), *fields(HIPOptions)):
            vars(self).setdefault(field.name, None)

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


def simplify(module: Any, metadata: dict[str, Any]) -> Any:
    manager = ir.pass_manager(module.context)
    passes.common.add_inliner(manager)
    # Host descriptors then arrive as a pointer and integers.
    passes.ttir.add_rewrite_tensor_descriptor_to_pointer(manager)
    passes.common.add_canonicalizer(manager)
    passes.ttir.add_combine(manager)
    passes.ttir.add_reorder_broadcast(manager)
    passes.common.add_cse(manager)
    passes.common.add_symbol_dce(manager)
    passes.ttir.add_loop_unroll(manager)
    manager.run(module, "make_ttir")
    return module


def to_binary(module: Any, metadata: dict[str, Any]) -> bytes:
    metadata.update(name=module.get_entry_func_name(), shared=0)
    return str(module).encode()


class Compiler(BaseBackend):
    binary_ext = "trihex"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == TARGET.backend)

    def hash(self) -> str:
        with open(__file__, "rb") as source:
            return hashlib.file_digest(source, "sha256").hexdigest()

    def parse_options(self, options: Mapping[str, Any]) -> Options:
        known = {field.name for field in fields(Options)} & options.keys()
        return Options(**{name: options[name] for name in known if options[name] is not None})

    def add_stages(self, stages: dict[str, Any], options: Options, language: object) -> None:
        stages.update({"ttir": simplify, self.binary_ext: to_binary})

    def load_dialects(self, context: object) -> None:
        """Triton's own are enough."""

    def pack_metadata(self, metadata: object) -> tuple[()]:
        return ()

    def get_codegen_implementation(self, options: Options) -> dict[str, Any]:
        return {"min_dot_size": lambda left, right: (1, 1, 1)}

    def get_module_map(self) -> dict[str, ModuleType]:
        # This only names the functions, as __nv_*, which trihex knows.
        return {"triton.language.extra.libdevice": libdevice}


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self.name = re.sub(r"^triton_[a-z]{3}_fused_+(?=[a-z])", "", metadata.name)  # Inductor's
        self.names: list[str] = source.fn.arg_names
        self.constants = source.constants

    def flatten(self, value: Any, path: tuple[int, ...]) -> Iterator[Pointer | int | float]:
        """The arguments of the tt.func that stand for one Python value."""
        if path in self.constants or value is None:
            return
        if isinstance(value, TensorWrapper):
            value = value.base
        if isinstance(value, TensorDescriptor):
            value = tuple(decompose_descriptor(value))
        if isinstance(value, tuple):
            for index, item in enumerate(value):
                yield from self.flatten(item, (*path, index))
        elif isinstance(value, torch.Tensor) and value.is_cpu:
            yield Pointer.to(value)
        elif isinstance(value, int | float | torch.SymInt | torch.SymFloat):
            yield expression(value)
        else:
            found = f"on {value.device}" if hasattr(value, "device") else type(value).__name__
            raise Error(f"{self.name}: {self.names[path[0]]} must be a CPU tensor, not {found}")

    def __call__(self, x: int, y: int, z: int, stream: int, ttir: str, *rest: Any) -> None:
        _packed, _metadata, _enter_hook, _exit_hook, *values = rest
        arguments = [flat for i, value in enumerate(values) for flat in self.flatten(value, (i,))]
        x, y, z = (expression(n) if isinstance(n, torch.SymInt) else int(n) for n in (x, y, z))
        if x and y and z:
            grid = (x, y, z)
            triton.runtime.driver.active.launch(Launch(self.name, ttir, grid, arguments))


class Event:
    """A GPU's timing event, for `triton.testing.do_bench`. Its unit is the packet."""

    def __init__(self, clock: Callable[[], int]) -> None:
        self.clock, self.packets = clock, 0

    def record(self) -> None:
        self.packets = self.clock()

    def elapsed_time(self, end: "Event") -> float:
        if end.packets == self.packets:
            raise Error("do_bench counts packets here, but the function launched no kernel")
        return float(end.packets - self.packets)


class Driver(DriverBase):
    """Hands each launch to `launch`, which returns its packets. `clock` gives their sum."""

    launcher_cls = Launcher

    def __init__(
        self,
        launch: Callable[[Launch], int],
        trial: Callable[[Launch], int],
        clock: Callable[[], int] = lambda: 0,
    ) -> None:
        self.launch, self.trial, self.clock = launch, trial, clock
        self.utils = self

    @classmethod
    def is_active(cls) -> bool:
        return False  # never Triton's default, only by `activate`

    def get_current_target(self) -> GPUTarget:
        return TARGET

    def get_current_device(self) -> str:
        return "trihex"  # keys a function's compiled kernels, so it must differ from a GPU's index

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> str:
        raise Error("use trihex.compile_kernel for a C interface")

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {"max_shared_mem": 0, "multiprocessor_count": 1}

    def load_binary(self, name: str, binary: bytes, *_: object) -> tuple[None, str, int, int, int]:
        """The module, function, registers, spills and most threads."""
        return None, binary.decode(), 0, 0, 2**31

    def packets_of(self, call: Callable[[], object]) -> float:
        """What the call's launches take as trials, which are not reported or recorded."""
        packets: list[int] = []
        with patch.object(self, "launch", lambda launch: packets.append(self.trial(launch))):
            call()
        return float(sum(packets))

    def get_device_interface(self) -> SimpleNamespace:
        return SimpleNamespace(
            Event=lambda **_: Event(self.clock),
            synchronize=lambda *_: None,
            current_device=self.get_current_device,
        )

    def get_empty_cache_for_benchmark(self) -> None:
        """The simulator has no cache."""

    def clear_cache(self, cache: None) -> None:
        """The simulator has no cache."""

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return lambda call, quantiles, **_: [self.packets_of(call)] * len(quantiles)


@contextmanager
def activate(driver: Driver) -> Iterator[None]:
    """Triton compiles and launches through `driver` within the block, and forgets it after."""
    backend = triton.backends.Backend(Compiler, Driver)
    with ExitStack() as stack:
        stack.enter_context(patch.dict(triton.backends.backends, {TARGET.backend: backend}))
        stack.enter_context(patch.object(triton.runtime.driver, "_active", driver))
        yield
