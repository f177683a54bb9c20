"""Discrete Fourier transforms of pairs of real tensors, as matrix products.

HVX multiplies matrices at full speed, and a butterfly's shuffles cost more than the products that
they save in a short transform. A long one is split into two factors, after Cooley and Tukey, which
also keeps the matrices small.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order
from torch._prims_common import make_contiguous_strides_for
from torch.nn.functional import pad

from trihex.driver.command import Error
from trihex.driver.launch import Array

Parts = tuple[Tensor, Tensor]  # real and imaginary

LONGEST_COMPLEX = 64  # that is one product
LONGEST_REAL = 511  # likewise; folding it in half leaves a quarter of the work
LARGEST_PRIME = 4096


def turns(rows: range, columns: range, length: int) -> tuple[Array, Array]:
    """The cosines and the sines of row * column / length turns."""
    steps = np.outer(rows, columns) % length
    angles = steps * (2 * math.pi / length)
    cosines = np.where(4 * steps % (2 * length) == length, 0, np.cos(angles))
    sines = np.where(2 * steps % length == 0, 0, np.sin(angles))
    return cosines, sines


def matrix(blocks: list[Array], like: Tensor) -> Tensor:
    return torch.tensor(np.concatenate(blocks), dtype=like.dtype)


def stored(x: Tensor) -> Tensor:
    """Keeps Inductor from computing x again for each of its uses."""
    result: Tensor = force_stride_order(x, make_contiguous_strides_for(x.shape))
    return result


def fixed(length: object) -> int:
    if not isinstance(length, int):
        raise Error("a Fourier transform's length cannot be dynamic: pad the signal to a fixed one")
    return length


def inner_factor(length: int) -> int:
    """The divisor nearest the square root from above; the length itself if that is a prime."""
    factor = next(n for n in range(math.isqrt(length - 1) + 1, length + 1) if length % n == 0)
    if factor == length > LARGEST_PRIME:
        raise Error(f"a Fourier transform's length has the prime factor {length}: pad the signal")
    return factor


def rotated(x: Parts, cosines: Tensor, sines: Tensor) -> Parts:
    return x[0] * cosines + x[1] * sines, x[1] * cosines - x[0] * sines


def transform(real: Tensor, imaginary: Tensor | None) -> Parts:
    """The forward transform along the last axis, not scaled."""
    length = fixed(real.shape[-1])
    inner = length if length <= LONGEST_COMPLEX else inner_factor(length)
    if inner == length:
        cosines, sines = turns(range(length), range(length), length)
        if imaginary is not None:
            both = torch.cat([real, imaginary], -1)
            return both @ matrix([cosines, sines], real), both @ matrix([-sines, cosines], real)
        # Hartley's pair of matrices has no column of zeros, which a product would sum exactly.
        plus, minus = (real @ matrix([(cosines + sign * sines) / 2], real) for sign in (1, -1))
        return plus + minus, minus - plus
    outer = length // inner

    def columns(x: Tensor) -> Tensor:
        return torch.unflatten(x, -1, (outer, inner)).mT

    x = transform(columns(real), None if imaginary is None else columns(imaginary))
    x = rotated(x, *(matrix([part], real) for part in turns(range(inner), range(outer), length)))
    x = transform(x[0].mT, x[1].mT)
    return x[0].mT.flatten(-2), x[1].mT.flatten(-2)


def is_folded(length: int) -> bool:
    return length > 2 and (length <= LONGEST_REAL or inner_factor(length) == length)


def from_real(x: Tensor) -> Parts:
    """The first half of the transform. Cosines are even and sines odd, so each needs half of x."""
    length = fixed(x.shape[-1])
    bins, pairs = length // 2 + 1, (length - 1) // 2
    if not is_folded(length):
        real, imaginary = transform(x, None)
        return real[..., :bins], imaginary[..., :bins]
    x, inside = stored(x), range(1, pairs + 1)
    mirrored, ends = x[..., length - pairs :].flip(-1), (1, bins - pairs - 1)
    cosines, sines = turns(range(bins), range(bins), length)[0], turns(inside, inside, length)[1]
    real = (x[..., :bins] + pad(mirrored, ends)) @ matrix([cosines], x)
    return real, pad((mirrored - x[..., 1 : pairs + 1]) @ matrix([sines], x), ends)


def to_real(x: Parts, length: int) -> Tensor:
    """The inverse of `from_real`, not scaled."""
    bins, pairs = length // 2 + 1, (length - 1) // 2
    counts = torch.tensor([1] + [2] * pairs + [1] * (bins - pairs - 1), dtype=x[0].dtype)
    real, imaginary = x[0][..., :bins] * counts, x[1][..., 1 : pairs + 1] * 2
    if not is_folded(length):
        return transform(pad(real, (0, length - bins)), -pad(imaginary, (1, length - pairs - 1)))[0]
    inside = range(1, pairs + 1)
    even = real @ matrix([turns(range(bins), range(bins), length)[0]], real)
    odd = imaginary @ matrix([turns(inside, inside, length)[1]], real)
    first = even - pad(odd, (1, bins - pairs - 1))
    return torch.cat([first, (even[..., 1 : pairs + 1] + odd).flip(-1)], -1)


def along(x: Parts, dims: Sequence[int], is_forward: bool) -> Parts:
    """Exchanging the parts before and after a transform makes it the inverse."""
    real, imaginary = x if is_forward else x[::-1]
    for dim in dims:
        real, imaginary = transform(real.movedim(dim, -1), imaginary.movedim(dim, -1))
        real, imaginary = real.movedim(-1, dim), imaginary.movedim(-1, dim)
    return (real, imaginary) if is_forward else (imaginary, real)


def scaled(x: Tensor, sizes: Sequence[int], normalization: int) -> Tensor:
    """ATen's normalization is 0 for none, 1 for the root of the length and 2 for the length."""
    return x * math.prod(sizes) ** (-normalization / 2) if normalization else x


def c2c(x: Parts, dims: Sequence[int], normalization: int, is_forward: bool) -> Parts:
    sizes = [x[0].shape[dim] for dim in dims]
    real, imaginary = along(x, dims, is_forward)
    return scaled(real, sizes, normalization), scaled(imaginary, sizes, normalization)


def r2c(x: Tensor, dims: Sequence[int], normalization: int, is_onesided: bool) -> Parts:
    last, sizes = x.movedim(dims[-1], -1), [x.shape[dim] for dim in dims]
    real, imaginary = from_real(last) if is_onesided else transform(last, None)
    real, imaginary = along(
        (real.movedim(-1, dims[-1]), imaginary.movedim(-1, dims[-1])), dims[:-1], True
    )
    return scaled(real, sizes, normalization), scaled(imaginary, sizes, normalization)


def c2r(x: Parts, dims: Sequence[int], normalization: int, length: int) -> Tensor:
    real, imaginary = along(x, dims[:-1], False)
    result = to_real((real.movedim(dims[-1], -1), imaginary.movedim(dims[-1], -1)), fixed(length))
    result = result.movedim(-1, dims[-1])
    return scaled(result, [result.shape[dim] for dim in dims], normalization)
