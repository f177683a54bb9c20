"""Float data of the kinds that programs hold. Noise alone would hide a wrong last bit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from floats import Array, Format

Source = np.random.RandomState
Sampler = Callable[[Source, int, Format], Array]


def noise(source: Source, count: int, format: Format) -> Array:
    return source.standard_normal(count) * source.choice([0.1, 1, 1, 1, 3, 20])


def zeros(source: Source, count: int, format: Format) -> Array:
    return np.zeros(count)


def level(source: Source, count: int, format: Format) -> Array:
    return np.full(count, source.choice([1.0, 1.0, 3.0, -7.0, 255.0]))


def mask(source: Source, count: int, format: Format) -> Array:
    return (source.random_sample(count) < source.choice([0.05, 0.5, 0.95])).astype(float)


def additive_mask(source: Source, count: int, format: Format) -> Array:
    filler = source.choice([-np.inf, max(-1e9, -format.most), -format.most])
    return np.where(mask(source, count, format) > 0, 0.0, filler)


def counts(source: Source, count: int, format: Format) -> Array:
    most = source.choice([4, 20, 100, 1000, 20000])
    return source.randint(-most * (source.random_sample() < 0.3), most, count).astype(float)


def pixels(source: Source, count: int, format: Format) -> Array:
    return np.clip(source.randint(-30, 286, count), 0, 255).astype(float)


def balanced(source: Source, count: int, format: Format) -> Array:
    """Neighbours lie on either side of one whole number, which is so the mean of an even row."""
    steps = np.repeat(source.randint(-30, 30, count // 2), 2) * np.resize([1.0, -1.0], count)
    return source.choice([0, 7, 128]) + steps


def ties(source: Source, count: int, format: Format) -> Array:
    """Halves and quarters; or floats near 1 and half of their last bit, whose sums are ties."""
    if source.random_sample() < 0.5:
        return source.randint(-600, 600, count) / source.choice([2, 4, 16])
    steps = source.randint(-8, 8, count) * format.ulp(1.0)
    return np.where(source.random_sample(count) < 0.5, 1 + steps, steps / 2)


def saturated(source: Source, count: int, format: Format) -> Array:
    limit = source.choice([1, 3, 6, 20, 127])
    return np.clip(source.standard_normal(count) * 2 * limit, -limit, limit)


def extremes(source: Source, count: int, format: Format) -> Array:
    """Very small and very large values. They are a few ULP from one of a few, so many cancel."""
    top = min(int(np.log2(format.most)) - 1, 120)
    distinct = source.choice([1, 3, 300])
    sizes = np.ldexp(1 + source.random_sample(distinct), source.randint(-top, top, distinct))
    near = source.choice(sizes, count) * source.choice([-1, 1], count)
    return near + source.randint(-2, 3, count) * format.ulp(near)


def nearly_whole(source: Source, count: int, format: Format) -> Array:
    """Whatever the layout, some rows are whole numbers and some are not."""
    is_real = source.random_sample(count) < source.choice([0.001, 0.005, 0.03])
    return np.where(is_real, noise(source, count, format), pixels(source, count, format))


def runs(source: Source, count: int, format: Format) -> Array:
    """Stretches of noise and of two other kinds."""
    samplers = [noise, *(PLAIN[i] for i in source.randint(len(PLAIN), size=2))]
    length = source.choice([32, 128, 256, 1024])
    choices = np.repeat(source.randint(3, size=-(-count // length)), length)[:count]
    return np.choose(choices, [x(source, count, format) for x in samplers])


WHOLE: list[Sampler] = [zeros, level, mask, mask, counts, counts, pixels, pixels, balanced]
PLAIN: list[Sampler] = [*WHOLE, additive_mask, ties, ties, saturated, extremes, extremes]
ROWS: list[Sampler] = [*WHOLE, nearly_whole, nearly_whole, runs, runs]
ANY: list[Sampler] = [*PLAIN, nearly_whole, runs, runs, runs, noise, noise]
# What the buffers of one kernel draw from.
THEMES: list[list[Sampler]] = [[noise]] * 3 + [ANY] * 3 + [ROWS] * 2 + [[extremes], [ties]]
