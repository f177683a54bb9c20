# Every golden vector, run as real instructions, matches bit for bit.
# RUN: %python %s %t
from support import INPUTS, run_vectors

REGISTERS = {"Vdd": "v1:0", "Vuu": "v3:2", "Vd": "v0", "Vu": "v2", "Vv": "v3", "Qd": "q0"}
SHOW_PREDICATE = "\nr0 = #-1\nv0 = vand(q0, r0)"
checks = []  # of (assembly, rows of hex a, b, result)


def rows_of(lines):
    return [line.split() for line in lines if not line.startswith("#")]


def add_compare(assembly, rows):
    """Also tests the accumulating forms, on a predicate that is true where `a` is odd."""
    digits = len(rows[0][0])
    lane = "w" if digits == 8 else "h"
    odd = f"r0 = #1\nv4{'' if lane == 'w' else '.h'} = vsplat(r0)\nv5 = vand(v2, v4)\n"
    odd += f"q0 = vcmp.eq(v4.{lane}, v5.{lane})\n"
    operations = {"": lambda _, y: y, "&": int.__and__, "|": int.__or__, "^": int.__xor__}
    for sign, combine in operations.items():
        wanted = [(a, b, "0f"[combine(int(a, 16) & 1, int(r))] * digits) for a, b, r in rows]
        checks.append((odd + assembly.replace("=", sign + "=") + SHOW_PREDICATE, wanted))


files = sorted((INPUTS / "qfloat").glob("v*.txt"))
assert len(files) == 33
for file in files:
    lines = file.read_text().splitlines()
    assembly, rows = lines[0][2:], rows_of(lines)
    assert len(rows) == 1500
    for name, register in REGISTERS.items():
        assembly = assembly.replace(name, register)
    if "vcmp" in assembly:
        add_compare(assembly, rows)
    else:
        checks.append((assembly, rows))

silicon = rows_of((INPUTS / "qfloat" / "silicon_v75.txt").read_text().splitlines())
assert len(silicon) == 64
ADD_ZERO = "v4 = #0\nv0.qf32 = vadd(v4.qf32, v0.qf32)\n"
for sequence, assembly in {
    "A": "v0.qf32 = vmpy(v2.sf, v3.sf)\n",
    "B": "v0.qf32 = vmpy(v2.sf, v3.sf)\n" + ADD_ZERO,
    "C": "v1:0.qf32 = vmpy(v2.hf, v3.hf)\n" + ADD_ZERO,
}.items():
    rows = [(a.zfill(8), b.zfill(8), r) for name, a, b, r in silicon if name == sequence]
    checks.append((assembly + "v0.sf = v0.qf32", rows))

# No vectors exist for bf16; it orders as the upper half of an f32 does.
sf_rows = rows_of((INPUTS / "qfloat" / "vgtsf.txt").read_text().splitlines())
bf_rows = [(a[:4], b[:4], r) for a, b, r in sf_rows if a[1:4] != b[1:4] or a[0] == "c" != b[0]]
add_compare("q0 = vcmp.gt(v2.bf, v3.bf)", bf_rows)


def column(rows, index):
    size = len(rows[0][0]) // 2
    data = b"".join(int(row[index], 16).to_bytes(size, "little") for row in rows)
    return data + bytes(-len(data) % 128)


results = run_vectors([(text, column(rows, 0), column(rows, 1)) for text, rows in checks])
for (assembly, rows), (low, high) in zip(checks, results):
    size = len(rows[0][0]) // 2
    for index, (a, b, wanted) in enumerate(rows):
        lane = slice(index * size, (index + 1) * size)
        got = (low[lane] + high[lane])[: len(wanted) // 2][::-1].hex()
        assert got == wanted, f"{assembly}: {a}, {b} gave {got}, not {wanted}"
