# How results are compared, and what a failure shows.
# RUN: %python %s %t
from math import inf, nan

from support import copy_case, expect_messages, npy


def floats(folder, got, wanted, **tolerances):
    return copy_case(folder, {"data": npy(got)}, {"expect": npy(wanted), **tolerances})


def typed(folder, element, dtype, got, wanted, **tolerances):
    """Copies one word."""
    target = {"size": len(got), "expect": npy(wanted, dtype), **tolerances}
    edits = [("type = f32", f"type = {element}")]
    return copy_case(folder, {"data": npy(got, dtype)}, target, grid=[1], edits=edits)


UNCHANGED = {"data": npy([1, 2, 3, 4]), "expect": npy([1, 2, 3, 4])}
expect_messages(
    {
        floats("specials", [nan, inf, -inf, -0.0], [-nan, inf, -inf, 0]): None,
        floats("edge", [5, 3, 0.5, 1], [4, 4, 0, 1], rtol=0.125, atol=0.5): None,
        floats("over", [5.5, 4, 9, 1], [4, 4, 0, 1], rtol=0.125, atol=0.5):
            "'out': 2 of 4 elements differ, the first at [0]; worst at [2]: got 9, expected 0",
        floats("nan", [9, nan, 0, 0], [0, 1, 0, 0], atol=1): "worst at [1]: got nan, expected 1",
        floats("infinity", [1, 0, 0, 0], [inf, 0, 0, 0], rtol=1): "got 1, expected inf",
        floats("sign", [-inf, 0, 0, 0], [inf, 0, 0, 0], rtol=1): "got -inf, expected inf",
        typed("f16", "f16", "<f2", [1, 2**-24], [1, 0]): "got 5.96046448e-08, expected 0",
        typed("bf16", "bf16", "<u2", [0x3F81, 0x7FC0], [0x3F80, 0xFFC1], rtol=0.008): None,
        typed("bf16_over", "bf16", "<u2", [0x3F82, 0], [0x3F80, 0], rtol=0.008): "got 1.015625,",
        typed("e4m3", "f8E4M3FN", "|u1", [0x7F, 0x7E, 0, 0], [0xFF, 1, 0, 0]):
            "1 of 4 elements differ, the first at [1]; worst at [1]: got 448, expected 0.001953125",
        typed("signed", "i8", "|i1", [-1, 0, 0, 0], [0, 0, 0, 0], atol=5): "got -1, expected 0",
        typed("unsigned", "i8", "|u1", [255, 0, 0, 0], [0, 0, 0, 0]): "got 255, expected 0",
        copy_case("changed", UNCHANGED, {"expect": None}): "'out' must not change: 4 of 4",
        copy_case("alias", {"expect": npy([1, 2, 1, 2])},
                  {"size": None, "expect": None, "alias": "in", "offset": 2}, grid=[2]): None,
        copy_case("empty_grid", target={"expect": npy([0] * 4)}, grid=[4, 0]): None,
        copy_case("slow", max_packets=3): "packets; max_packets is 3",
        copy_case("quick", max_packets=1000): None,
        copy_case("no_assert", fails="bounds"): 'an assert with "bounds", but ran to the end',
    }
)  # fmt: skip
