"""Softmax over the last axis, a row to each program."""

import torch
import triton
import triton.language as tl

import trihex


@triton.jit
def softmax_rows(x: tl.tensor, out: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    lanes = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + lanes
    row = tl.load(x + at, lanes < width, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), lanes < width)


def main() -> None:
    rows, width = 32, 1000
    x = 5 * torch.randn(rows, width)
    for math in ("strict", "default", "fast"):
        out = torch.empty_like(x)
        with trihex.simulate(math=math) as simulation:
            softmax_rows[(rows,)](x, out, width, BLOCK=triton.next_power_of_2(width))
        torch.testing.assert_close(out, x.softmax(-1))
        print(f"{math:>7} math matches PyTorch, in {simulation.packets:,} packets")


if __name__ == "__main__":
    main()
