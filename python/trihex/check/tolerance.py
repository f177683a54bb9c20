"""How far each element of a result may be from the one expected.

An element is judged by its own magnitude. One that is small may be what is left when larger terms
cancel, so it is judged by the tensor's typical magnitude, which masks and outliers do not raise.
"""

import numpy as np
import torch

from trihex.driver.launch import Array

F32 = torch.finfo(torch.float32)
# Magnitudes this many times apart, with none between, are of different kinds.
GAP = 16
# This share of the elements may be outliers that no gap sets apart.
OUTLIERS = 0.1
# Summing in another order moves a result further than a change in its inputs' last bits does.
NOISE_MARGIN = 16
# Eager mode rounds a 16-bit float after each op, where a fused kernel does not, and exp magnifies that.
FUSION_MARGIN = 4


def default_tolerance(dtype: torch.dtype) -> float:
    if not dtype.is_floating_point:
        return 0.0
    return max(1e-4, (4 if dtype.itemsize > 1 else 1) * torch.finfo(dtype).eps)


def magnitudes(tensor: torch.Tensor) -> Array:
    """Flat, and with zero for infinity and NaN."""
    return tensor.double().nan_to_num(0, 0, 0).abs().flatten().numpy()


def without_masks(sizes: Array) -> Array:
    """Drops, from sorted magnitudes, each top group that lies far above the rest for its own spread,
    however many elements it has. But masks are alike: varied values over a few near zeros stay."""
    for start in np.flatnonzero(sizes[1:] / GAP > sizes[:-1])[::-1] + 1:
        spread = sizes[-1] / sizes[start]
        is_bulk = spread > GAP and start < OUTLIERS * len(sizes)
        if sizes[start] / spread / GAP > sizes[start - 1] and not is_bulk:
            sizes = sizes[:start]
    return sizes


def high(values: Array) -> float:
    return float(np.quantile(values, 1 - OUTLIERS, method="lower")) if values.size else 0.0


def typical_magnitude(tensor: torch.Tensor) -> float:
    sizes = magnitudes(tensor)
    return high(without_masks(np.sort(sizes[sizes > 0])))


def layer_scales(tensor: torch.Tensor) -> torch.Tensor:
    """What each element of a quantized model's float tensor is judged by.

    Sums of quantized terms often cancel, and `typical_magnitude` could take their near zeros for
    the values and the rest for masks. Among distinct magnitudes, both of those are few.
    """
    sizes = tensor.abs().nan_to_num(0, 0, 0)
    return sizes.clamp(min=high(np.unique(sizes.float().numpy())))


def nudged(tensor: torch.Tensor) -> torch.Tensor:
    """A copy whose f32 or f64 elements have moved by about an ulp, up or down. Whole numbers
    stay, since they are exact: masks of 0 and 1, say."""
    if tensor.dtype not in (torch.float32, torch.float64):
        return tensor.clone()
    signs = torch.randint(2, tensor.shape, generator=torch.Generator().manual_seed(0)) * 2 - 1
    moved = tensor + tensor * torch.finfo(tensor.dtype).eps * signs
    return torch.where(moved.isfinite() & (tensor != tensor.round()), moved, tensor)


def rounding_noise(expected: torch.Tensor, from_nudged: torch.Tensor | None) -> float:
    """What rounding may do to the small elements, going by the result for nudged inputs.

    This tells the near zeros of an identity matrix, which are all rounding, from logits among masks.
    A step in the function is not rounding, so the noise is at most that of the largest element.
    """
    if not expected.is_floating_point():
        return 0.0
    # HVX flushes what is below the least normal f32.
    flushed = F32.tiny if expected.dtype != torch.float64 else 0.0
    if from_nudged is None or from_nudged.shape != expected.shape:
        return flushed
    sizes, changes = magnitudes(expected), magnitudes(from_nudged.double() - expected.double())
    typical = typical_magnitude(expected)
    change = high(changes[(sizes > 0) & (sizes <= typical) & (changes <= GAP * typical)])
    return max(flushed, NOISE_MARGIN * min(change, F32.eps * float(sizes.max(initial=0))))


def least_scale(expected: torch.Tensor) -> float:
    """Subnormals are no closer together than the least normal numbers are."""
    least_normal = torch.finfo(expected.dtype).tiny if expected.is_floating_point() else 0.0
    return max(typical_magnitude(expected), least_normal)


def allowed_errors(expected: torch.Tensor, share: float, from_nudged: torch.Tensor | None) -> Array:
    noise = rounding_noise(expected, from_nudged) if share else 0.0
    sizes = magnitudes(expected)
    scales = np.maximum(sizes, least_scale(expected))
    if expected.dtype in (torch.float16, torch.bfloat16):
        largest = without_masks(np.sort(sizes[sizes > 0])).max(initial=0)
        scales = np.maximum(scales, np.minimum(FUSION_MARGIN * scales, largest))
    allowed: Array = np.maximum(share * scales, noise)
    return allowed
