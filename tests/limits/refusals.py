# A kernel at each limit of docs/limits.md is read, and one just past it is refused by name.
# RUN: %python %s %root/docs/limits.md
import subprocess
import sys
from pathlib import Path


def kernel(body, before=""):
    return f"{before}\ntt.func @k(%p: !tt.ptr<i32>, %x: i32, %b: i1) {{\n{body}\ntt.return\n}}\n"


STORE = "tt.store %p, %x : !tt.ptr<i32>\n"
SIGNATURE = "(%p: !tt.ptr<i32>, %x: i32)"


def call(index):
    return f"tt.call @f{index}(%p, %x) : (!tt.ptr<i32>, i32) -> ()\n"


def function(index, body):
    return f"tt.func private @f{index}{SIGNATURE} {{\n{body}tt.return\n}}\n"


def file_size(mebibytes):
    return kernel("").ljust(mebibytes << 20)


def regions(depth):
    return kernel("scf.if %b {\n" * (depth - 1) + STORE + "}\n" * (depth - 1))


def calls(depth):
    chain = "".join(function(i, call(i - 1)) for i in range(1, depth - 1))
    return kernel(call(depth - 2), function(0, STORE) + chain)


def brackets(depth):
    return f"#a = {'[' * depth}{']' * depth}" + kernel("")


def blocks(count):
    return kernel("".join(f"cf.br ^b{i}\n^b{i}:\n" for i in range(count - 1)))


def ops(count):
    return kernel(STORE * (count - 2))


def splat(shape):
    type = f"tensor<{'x'.join(map(str, shape))}xi32>"
    return kernel(f'%t = tt.splat %x : i32 -> {type}\ntt.print "" : %t : {type}')


def switch(count):
    cases = "".join(f"case {i} {{ {STORE} scf.yield }}\n" for i in range(count - 1))
    return kernel(
        f"%i = arith.index_cast %x : i32 to index\nscf.index_switch %i {cases} default {{}}"
    )


def tiles(size, steps):
    """Loads `steps` tiles, then stores them all: each is a loop nest, and is held in scratch."""
    lines = [
        f"%r = tt.make_range {{start = 0 : i32, end = {size} : i32}} : tensor<{size}xi32>",
        "%s = tt.splat %p : !tt.ptr<i32> -> !p",
        f"%q0 = tt.addptr %s, %r : !p, tensor<{size}xi32>",
    ]
    for i in range(steps):
        lines += [
            f"%v{i} = tt.load %q{i} : !p",
            f"%q{i + 1} = tt.addptr %s, %v{i} : !p, tensor<{size}xi32>",
            STORE,
        ]
    lines += [f"tt.store %q0, %v{i} : !p" for i in range(steps)]
    return kernel("\n".join(lines), f"!p = tensor<{size}x!tt.ptr<i32>>")


def read(text, stage="ttir"):
    command = ["trihex", "compile", f"--emit={stage}", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


page = Path(sys.argv[1]).read_text().replace(",", "")
for make, limit in [
    (file_size, 16),
    (regions, 300),
    (calls, 300),
    (brackets, 900),
    (blocks, 1000),
    (ops, 100000),
    (switch, 300),
    (lambda rank: splat([1] * rank), 24),
    (lambda size: splat([size]), 4194304),
]:
    assert f"| {limit}" in page, limit
    within, past = read(make(limit)), read(make(limit + 1))
    assert within.returncode == 0, (limit, within.stderr)
    assert past.returncode == 1 and f"limit of {limit}" in past.stderr, (limit, past.stderr)

# Inlined, this would be 2^60 ops.
doubling = function(0, STORE) + "".join(function(i, call(i - 1) * 2) for i in range(1, 61))
assert "more ops than the limit" in read(kernel(call(60), doubling)).stderr
assert "more elements than the limit" in read(splat([2**32, 2**32])).stderr

# These two are known only once the loops are planned.
for text, limit in [(tiles(64, 500), 800), (tiles(2**22, 70), 2**30)]:
    past = read(text, "vector")
    assert past.returncode == 1 and f"limit of {limit}" in past.stderr, (limit, past.stderr)
    assert f"| {limit}" in page, limit
