"""Scaled dot-product attention as one Triton kernel, which keeps no more than a block of scores."""

import math
from functools import cache
from importlib.resources import files
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import register_lowering
from torch._inductor.select_algorithm import SymbolicGridFn, TritonTemplate, realize_inputs
from torch._inductor.virtualized import V
from torch._prims_common import invert_perm
from torch.fx import Graph, Node
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing

from trihex.check.reference import CASTS, dtype_of, op_name
from trihex.codegen.arithmetic import NARROW
from trihex.codegen.blocks import LANES, cheapest, covering

aten = torch.ops.aten
SDPA = aten.scaled_dot_product_attention.default

FEW_QUERIES = 8  # up to so many for each head, the heads that share keys share a block of rows
LARGEST_HEAD = 512
# A key whose mask is below -FAR counts for nothing beside one whose mask is above -NEAR.
NEAR, FAR = 1e3, 1e30


def repeated(x: torch.Tensor, heads: int) -> torch.Tensor:
    return x.repeat_interleave(heads // x.shape[1], 1)


@torch.library.custom_op("trihex::attention", mutates_args=())
def attention(
    query: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor | None,
    ends: torch.Tensor | None,
    key_scales: torch.Tensor | None,
    value_scales: torch.Tensor | None,
    is_causal: bool,
    scale: float,
) -> torch.Tensor:
    """All have four axes. Keys and values are of any type, are multiplied by their scales, and may
    have fewer heads than the query. The result is contiguous, and f32. A mask of integers is
    one of booleans, and `ends` is as `key_ends` gives it."""
    wide = [
        repeated(x.float() if scales is None else x.float() * scales.float(), query.shape[1])
        for x, scales in ((keys, key_scales), (values, value_scales))
    ]
    if mask is not None:
        mask = mask.float() if mask.is_floating_point() else mask.bool()
    result: torch.Tensor = SDPA(query.float(), *wide, mask, 0, is_causal, scale=scale)
    return result.contiguous()


@attention.register_fake
def shape_of_result(query: torch.Tensor, keys: Any, values: torch.Tensor, *_: Any) -> torch.Tensor:
    return query.new_empty(*query.shape[:3], values.shape[3], dtype=torch.float32)


def can_fuse(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> bool:
    if query.dim() not in (3, 4) or not query.dim() == key.dim() == value.dim():
        return False
    sizes = query.shape[-1], value.shape[-1]
    return (
        query.dtype in (torch.float32, *NARROW)
        and all(isinstance(size, int) and 0 < size <= LARGEST_HEAD for size in sizes)
        and 0 not in (query.numel(), key.numel())
        and key.shape[:-1] == value.shape[:-1]
        and query.shape[:-3] == key.shape[:-3]
        and query.shape[-3] % key.shape[-3] == 0
    )


def unfused(*arguments: Any, **named: Any) -> Any:
    """PyTorch's own decomposition, whose place `decompose` has taken."""
    return SDPA._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *arguments, **named)


def decompose(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    **named: Any,
) -> Any:
    """The result has eager mode's strides, on which the model's views may rely."""
    arguments = query, key, value, attn_mask, dropout_p, is_causal
    if dropout_p or not can_fuse(query, key, value):
        return unfused(*arguments, **named)
    with disable_proxy_modes_tracing():
        axes = list(unfused(*arguments, **named).dim_order())
    operands = [None if x is None else x[(None,) * (4 - x.dim())] for x in arguments[:4]]
    scale = 1 / math.sqrt(query.shape[-1]) if named.get("scale") is None else named["scale"]
    result = attention(*operands, None, None, None, is_causal, scale).to(query.dtype)
    result = result if query.dim() == 4 else result[0]
    return result.permute(axes).contiguous().permute(invert_perm(axes))


# Reading a cache in place


def shape_of(node: Any) -> list[Any]:
    """Symbolic sizes are compared as expressions, which adds no guard."""
    return [n if isinstance(n, int) else n.node.expr for n in node.meta["val"].shape]


def before_copies(node: Any) -> Any:
    while op_name(node) in ("clone", "alias", "slice", "view", "expand"):
        source = node.args[0]
        if (shape_of(node), dtype_of(node)) != (shape_of(source), dtype_of(source)):
            break
        node = source
    return node


def before_repeat(node: Any) -> Any:
    """What `repeat_interleave` over the heads, or an expansion that comes to it, started from."""
    if op_name(node) not in ("view", "_unsafe_view"):
        return None
    expanded = before_copies(node.args[0])
    single = before_copies(expanded.args[0]) if op_name(expanded) == "expand" else None
    if single is None or op_name(single) not in ("unsqueeze", "view"):
        return None
    source, wide = shape_of(single.args[0]), shape_of(expanded)
    if len(source) != 4 or len(wide) != 5 or shape_of(single) != [*source[:2], 1, *source[2:]]:
        return None
    is_repeat = wide[:2] + wide[3:] == source
    is_joined = shape_of(node) == [wide[0], wide[1] * wide[2], *wide[3:]]
    return single.args[0] if is_repeat and is_joined else None


def before_widening(node: Any) -> Any:
    if op_name(node) not in CASTS:
        return None
    source = dtype_of(node.args[0])
    is_exact = source in (torch.int8, torch.uint8) or (source in NARROW and is_wide(node))
    return node.args[0] if is_exact else None


def is_wide(node: Node) -> bool:
    return dtype_of(node) == torch.float32


def stored_form(node: Any, repeats: bool) -> tuple[Node, Any]:
    """The tensor that keys or values are read from, and their scales or None."""
    node = before_copies(node)
    if source := before_widening(node) or (repeats and before_repeat(node)):
        return stored_form(source, repeats)
    if node.target is aten.mul.Tensor and is_wide(node):
        for codes, scales in node.args, node.args[::-1]:
            if isinstance(codes, Node) and shape_of(codes) == shape_of(node):
                codes, inner = stored_form(codes, False)
                if inner is None and not dtype_of(codes).is_floating_point:
                    return codes, scales
    return node, None


def erase_unused(node: Any) -> None:
    if not node.users and not node._erased and isinstance(node.target, torch._ops.OpOverload):
        sources = node.all_input_nodes
        node.graph.erase_node(node)
        for source in sources:
            erase_unused(source)


def key_ends(mask: torch.Tensor) -> torch.Tensor:
    """For each row, how many keys there are up to the last that counts."""
    after = torch.arange(1, mask.shape[3] + 1, dtype=torch.int32)
    if mask.dtype != torch.bool:
        # A row whose mask is the lowest float throughout attends to all keys alike.
        mask = mask.float()
        has_key = (mask > -NEAR).any(3, keepdim=True)
        mask = ~(has_key & (mask < -FAR))
    return torch.where(mask, after, 0).amax(3, keepdim=True)


def before_views(mask: Any) -> Any:
    """Masks that this gives the same for are the same, once they have four axes."""
    while op_name(mask) == "unsqueeze" and mask.args[1] == 0:
        mask = mask.args[0]
    return mask if before_copies(mask) is mask else before_views(before_copies(mask))


def prepared_mask(graph: Graph, mask: Any) -> tuple[Node, Node | None]:
    """The mask and its ends. A few rows of booleans become words, so that short rows take one
    vector of scores, not four."""
    *_, rows, length = shape_of(mask)
    ends = None if length == 1 else graph.call_function(key_ends, (mask,))
    if dtype_of(mask) == torch.bool and isinstance(rows, int) and rows <= FEW_QUERIES:
        mask = graph.call_function(aten._to_copy.default, (mask,), {"dtype": torch.int32})
    return mask, ends


def read_in_place(graph: Graph) -> None:
    """Has attention widen, scale and repeat its keys and values itself, and stop at the last."""
    masks: dict[Any, tuple[Any, Any]] = {None: (None, None)}  # layers often share theirs
    for node in graph.find_nodes(op="call_function", target=torch.ops.trihex.attention.default):
        query, keys, values, mask, _, _, _, *rest = node.args
        forms = [stored_form(x, True) for x in (keys, values)]
        if shape_of(forms[0][0])[1] != shape_of(forms[1][0])[1]:
            forms = [stored_form(x, False) for x in (keys, values)]
        with graph.inserting_before(node):
            if mask is not None and (source := before_views(mask)) not in masks:
                masks[source] = prepared_mask(graph, mask)
            scales = [
                graph.call_function(aten.full.default, ([1], scale))
                if isinstance(scale, int | float)
                else scale
                for _, scale in forms
            ]
        node.args = (
            query,
            forms[0][0],
            forms[1][0],
            *masks[mask and before_views(mask)],
            *scales,
            *rest,
        )
        for operand in dict.fromkeys([keys, values]):
            erase_unused(operand)


# The kernel


def grid(batch: Any, heads: Any, rows: Any, size: Any, meta: dict[str, Any], *, cdiv: Any) -> Any:
    return cdiv(rows, meta["BLOCK_M"]), heads, batch


@cache
def template() -> TritonTemplate:
    source = files("trihex.templates").joinpath("attention.py.jinja").read_text()
    return TritonTemplate(
        "trihex_attention", SymbolicGridFn(grid), source, always_freeze_layout=True
    )


def with_four_axes(x: Any) -> Any:
    return ir.TensorBox(ir.View.create(x.data, [1] * (4 - len(x.get_size())) + list(x.get_size())))


@register_lowering(torch.ops.trihex.attention.default, type_promotion_kind=None)
def lower(query: Any, keys: Any, values: Any, *others: Any) -> Any:
    *optional, is_causal, scale = others
    names = "MASK", "ENDS", "KEY_SCALES", "VALUE_SCALES"
    given = {n: with_four_axes(x) for n, x in zip(names, optional, strict=True) if x is not None}
    sizevars = V.graph.sizevars
    batch, heads, queries, size = query.get_size()
    length, value_size = values.get_size()[2:]
    group = sizevars.guard_int(heads) // sizevars.guard_int(keys.get_size()[1])
    joined = group if queries.is_Integer and queries <= FEW_QUERIES else 1
    block_m = cheapest(joined * queries, 1, 64, overhead=8)
    block_n = max(covering(length, 512 if block_m <= FEW_QUERIES else 256), LANES)
    mask = given.get("MASK")
    meta: dict[str, Any] = {
        "BLOCK_M": block_m,
        "BLOCK_N": block_n,
        "GROUP": group,
        "JOINED": joined,
    }
    meta |= {"BLOCK_D": covering(size, LARGEST_HEAD), "BLOCK_V": covering(value_size, LARGEST_HEAD)}
    meta |= {f"HAS_{name}": name in given for name in names}
    meta |= {"IS_BOOLEAN": mask is not None and not mask.get_dtype().is_floating_point}
    meta |= {"IS_CAUSAL": is_causal, "SCALE": float(scale), "IS_APPROXIMATE": True}
    meta |= {"LOWEST": torch.finfo(torch.float32).min}
    meta |= {"IS_ONE_BLOCK": sizevars.statically_known_leq(length, block_n)}
    shape = [batch, heads // joined, joined * queries, value_size]
    layout = ir.FixedLayout(query.get_device(), torch.float32, shape)
    inputs = realize_inputs(query, keys, values, *given.values())
    result = template().generate(tuple(inputs), layout, 1, 1, **meta).output_node()
    return ir.TensorBox(ir.View.create(result.data, [batch, heads, queries, value_size]))
