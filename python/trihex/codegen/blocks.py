"""Block sizes for HVX. They follow from the shapes, so nothing is timed."""

from collections.abc import Mapping
from typing import Any

import sympy
from torch._inductor.choices import InductorChoices
from torch._inductor.codegen.triton import FixedTritonConfig, TritonKernel
from torch._inductor.dependencies import MemoryDep
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V

LANES = 32
# The most that a tensor of Triton may have.
TRITON_ELEMENTS = 1 << 20
# A tile of this many elements hides the cost of starting a program, and stays in the L2 cache.
TILE_ELEMENTS = 4096
# Rows up to this long are reduced in one tile, so that softmax computes each exp once.
LONGEST_WHOLE_ROW = 4096


def hint(size: Any) -> int:
    return max(1, V.graph.sizevars.optimization_hint(size))


def bound(size: Any) -> Any:
    """The most that a dynamic size can be, if that is known."""
    upper = V.graph.sizevars.shape_env.bound_sympy(sympy.sympify(size)).upper
    return upper if upper.is_Integer else size


def covering(size: Any, most: int) -> int:
    """The smallest power of two that holds `size`, up to `most`."""
    return min(1 << (hint(size) - 1).bit_length(), most)


def cheapest(size: Any, least: int, most: int, overhead: int) -> int:
    """The power of two that covers `size` at least cost, if a block costs `overhead` elements more
    than it holds."""
    blocks = [1 << n for n in range(most.bit_length()) if 1 << n >= least]
    return min(blocks, key=lambda block: -(-hint(size) // block) * (block + overhead))


def dot_blocks(rows: Any, columns: Any, depth: Any, element_bytes: int) -> dict[str, int]:
    """Each block of rows copies B once more, and each block of columns A; each step of the depth
    loads and stores the sums."""
    return {
        "BLOCK_M": cheapest(rows, 1, 128, overhead=4),
        "BLOCK_N": cheapest(columns, LANES, 128, overhead=16 if hint(rows) > 1 else 128),
        "BLOCK_K": cheapest(depth, 1, 1024 // element_bytes, overhead=6),
    }


def pointwise_blocks(tiling: Mapping[str, Any]) -> dict[str, int]:
    most = {1: TILE_ELEMENTS, 2: 64, 3: 32}[len(tiling)]
    return {f"{axis.upper()}BLOCK": covering(size, most) for axis, size in tiling.items()}


def reduction_blocks(rows: Any, length: Any, is_inner: bool, is_whole: bool) -> dict[str, int]:
    if is_whole:
        room = max(TILE_ELEMENTS // covering(bound(length), 2**20), 1 if is_inner else LANES)
        return {"XBLOCK": covering(rows, room)}
    across = 1 if is_inner else covering(rows, 4 * LANES)
    return {"XBLOCK": across, "R0_BLOCK": covering(length, TILE_ELEMENTS // 4 // across)}


def is_inner(features: Any) -> bool:
    return bool(features.get_reduction_hint() == ReductionHint.INNER)


def looks_up_bytes(node: Any) -> bool:
    reads = [x for x in node.read_writes.reads if isinstance(x, MemoryDep) and x.is_indirect()]
    return any(
        V.graph.get_dtype(read.name).itemsize == 1 and V.graph.get_numel(read.name) == 256
        for read in reads
    )


class Choices(InductorChoices):
    @staticmethod
    def can_fuse(scheduler: Any, node1: Any, node2: Any, shared_data_score: int) -> bool:
        """A table of bytes takes as long for a short row as for a whole vector, so it runs alone."""
        if looks_up_bytes(node1) or looks_up_bytes(node2):
            return False
        return InductorChoices.can_fuse(scheduler, node1, node2, shared_data_score)

    def triton_kernel_kwargs(
        self, kernel_cls: Any, features: Any, groups: list[Any], kernel_kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        if kernel_cls is not TritonKernel:
            return kernel_kwargs
        features = features.with_tiling_scores(kernel_kwargs.get("tiling_scores"))
        (tiling,) = groups
        sizes = {axis: size for axis, size in tiling.items() if not axis.startswith("r")}
        if not features.is_reduction():
            blocks = pointwise_blocks(sizes)
        else:
            is_whole = kernel_kwargs.get("override_persistent_reduction")
            if is_whole is None:
                is_whole = self.should_use_persistent_reduction(features, False)
            # The blocks suit this choice, so the kernel must not make its own.
            kernel_kwargs = {**kernel_kwargs, "override_persistent_reduction": is_whole}
            blocks = reduction_blocks(
                sizes["x"], features.reduction_numel, is_inner(features), is_whole
            )
            blocks = {f"{axis.upper()}BLOCK": 1 for axis in sizes} | blocks
        return {**kernel_kwargs, "fixed_config": FixedTritonConfig(blocks)}

    @staticmethod
    def should_use_persistent_reduction(features: Any, cooperative_reduction: bool) -> bool:
        longest = LONGEST_WHOLE_ROW if is_inner(features) else 2 * LANES
        return V.graph.sizevars.statically_known_leq(features.reduction_numel, longest)

    def reduction_split_factor(self, *args: Any, **kwargs: Any) -> int:
        return 1  # splitting feeds a GPU's idle cores
