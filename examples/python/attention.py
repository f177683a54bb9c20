"""Causal attention in one kernel. It keeps a running softmax, so the scores are never stored."""

import torch
import triton
import triton.language as tl

import trihex


@triton.jit
def attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    asking = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    queries = tl.load(q + head + asking * WIDTH, asking < length, other=0) * WIDTH**-0.5
    highest = tl.full((BLOCK, 1), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK, 1), tl.float32)
    mixed = tl.zeros((BLOCK, WIDTH), tl.float32)
    for block in range(tl.program_id(0) + 1):
        seen = block * BLOCK + tl.arange(0, BLOCK)
        at, live = head + seen[:, None] * WIDTH, seen[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + at, live, other=0)))
        scores = tl.where(seen[None, :] <= asking, scores, float("-inf"))
        higher = tl.maximum(highest, tl.max(scores, 1, keep_dims=True))
        weights, fade = tl.exp(scores - higher), tl.exp(highest - higher)
        total = total * fade + tl.sum(weights, 1, keep_dims=True)
        mixed = tl.dot(weights, tl.load(v + at, live, other=0), mixed * fade)
        highest = higher
    tl.store(out + head + asking * WIDTH, mixed / total, asking < length)


def main() -> None:
    heads, length, width, block = 2, 150, 64, 64
    q, k, v = torch.randn(3, heads, length, width)
    out = torch.empty_like(q)
    with trihex.simulate() as simulation:
        attend[(triton.cdiv(length, block), heads)](q, k, v, out, length, width, block)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    torch.testing.assert_close(out, expected)
    print(f"attention matches PyTorch, in {simulation.packets:,} packets")


if __name__ == "__main__":
    main()
