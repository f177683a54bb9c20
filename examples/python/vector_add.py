"""A Triton kernel run on CPU tensors as Hexagon code, then compiled for firmware.

python vector_add.py [FOLDER]
"""

import sys

import torch
import triton
import triton.language as tl

import trihex


@triton.jit
def add(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < n
    tl.store(out + at, tl.load(a + at, live) + tl.load(b + at, live), live)


def main() -> None:
    a, b, out = torch.randn(10_000), torch.randn(10_000), torch.empty(10_000)
    with trihex.simulate(board="v73") as simulation:
        add[(triton.cdiv(len(a), 1024),)](a, b, out, len(a), BLOCK=1024)
    torch.testing.assert_close(out, a + b)
    print(f"add matches PyTorch, in {simulation.packets:,} packets")

    signature = {"a": "*fp32:128", "b": "*fp32:128", "out": "*fp32:128", "n": "i32", "BLOCK": 1024}
    folder = sys.argv[1] if len(sys.argv) > 1 else "out"
    print("wrote", trihex.compile_kernel(add, signature, folder, board="v73"), "and its header")


if __name__ == "__main__":
    main()
