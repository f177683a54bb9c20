"""A matrix product whose tile `@triton.autotune` picks by counting packets."""

import torch
import triton
import triton.language as tl

import trihex

TILES = [(16, 32, 16), (32, 64, 64), (64, 128, 64)]


@triton.autotune(
    [triton.Config({"ROWS": m, "COLUMNS": n, "DEPTH": k}) for m, n, k in TILES], key=["M", "N", "K"]
)
@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * K + k[None, :], (rows < M) & (k[None, :] < K), other=0)
        right = tl.load(b + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), other=0)
        sums = tl.dot(left, right, sums)
    tl.store(out + rows * N + columns, sums, (rows < M) & (columns < N))


def main() -> None:
    m, n, k = 120, 128, 192
    a, b, out = torch.randn(m, k), torch.randn(k, n), torch.empty(m, n)

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(m, tile["ROWS"]), triton.cdiv(n, tile["COLUMNS"])

    with trihex.simulate() as simulation:
        matmul[grid](a, b, out, m, n, k)
    torch.testing.assert_close(out, a @ b, rtol=1e-4, atol=1e-4)
    for config, (packets, *_) in matmul.configs_timings.items():
        print(f"{config.kwargs}: {packets:,.0f} packets")
    print(f"{matmul.best_config.kwargs} matches PyTorch, in {simulation.packets:,} packets")


if __name__ == "__main__":
    main()
