# Every golden vector of v79 and v81, run as real instructions, matches with its hidden bits.
# RUN: %python %s %t
import re
import struct
import subprocess
from pathlib import Path

from support import INPUTS, program

# A job loads v0 to v7 and leaves its result in v11:10. Hidden bits travel as a byte for each.
ROUND = "h = Vu.hf:rnd"  # which llvm-mc 22 cannot parse
NAMES = {"Vdd": "v11:10", "Vuu": "v1:0", "Vd": "v10", "Vx": "v10", "Vu": "v0", "Vv": "v1",
         "Rt": "r1", "Qd": "q0"}  # fmt: skip
COMBINE = {"": lambda _, y: y, "&": int.__and__, "|": int.__or__, "^": int.__xor__}


def spread(bits):
    return sum(0xFF << 8 * i for i in range(4) if bits >> i & 1)


def as_words(column, digits, shift=16):
    """Rows of 16-bit lanes go two to a word."""
    return column if digits > 4 else [a | b << shift for a, b in zip(column[::2], column[1::2])]


def chain_job(header, columns):
    text = "\n".join(line[4:] for line in header if line.startswith("#   ")) + "\nv10 = v15"
    return text, dict(enumerate(columns[:-1])), [columns[-1]]


def compare_jobs(text, a, b, results, digits):
    """The accumulating forms start from a predicate that is true where `a` is odd."""
    lane, ones = ("w", 0xFFFFFFFF) if digits == 8 else ("h", 0xFFFF)
    odd = f"r2 = #1\nv4{'' if lane == 'w' else '.h'} = vsplat(r2)\nv5 = vand(v0, v4)\n"
    odd += f"q0 = vcmp.eq(v4.{lane}, v5.{lane})\n"
    for sign, combine in COMBINE.items():
        wanted = [ones * combine(x & 1, y) for x, y in zip(a, results)]
        code = odd + text.replace("=", sign + "=") + "\nv10 = vand(q0, r3)"
        yield code, {0: as_words(a, digits), 1: as_words(b, digits)}, [as_words(wanted, digits)]


def instruction_job(text, header, columns, digits):
    values = 4 if "|=" in text else 3
    words = [as_words(column, digits) for column in columns[:values]]
    inputs, wanted = dict(enumerate(words[:-1])), [[x & 0xFFFFFFFF for x in words[-1]]]
    if "|=" in text:
        text = "v10 = v2\n" + text
    if "v11:10" in text:
        wanted.append([x >> 32 for x in words[-1]])
    listed = re.search(r"extension bits of ([a-z, ]+)", "\n".join(header))
    owners = listed[1].replace(",", " ").split() if listed else []
    for owner, column in zip(owners, columns[values:], strict=True):
        bits = as_words(column, digits, 2)
        if owner == "result":
            for half in range(len(wanted)):
                text += f"\nv{10 + len(wanted)} = vgetqfext(v{10 + half}.x, r3)"
                wanted.append([spread(x >> 4 * half) for x in bits])
        else:
            n = "ab".index(owner)
            inputs[4 + n] = [spread(x) for x in bits]
            text = f"v9.x = vsetqfext(v{4 + n}, r3)\nv{n} = vmerge(v9.x, v{n}.w)\n{text}"
    return text, inputs, wanted


def jobs_of(lines):
    header = [line for line in lines if line.startswith("#")]
    rows = [line.split() for line in lines[len(header) :]]
    columns = [[int(x, 16) for x in column] for column in zip(*rows)]
    text = ".word 0x1e06e0ca" if ROUND in header[0] else header[0][2:]
    for name, register in NAMES.items():
        text = text.replace(name, register)
    if "chain" in text:
        return [chain_job(header, columns)]
    if "vcmp" in text:
        return list(compare_jobs(text, *columns, len(rows[0][0])))
    return [instruction_job(text, header, columns, len(rows[0][0]))]


def vectors_of(column, is_splat):
    """A scalar operand serves a whole vector, so each of its rows fills one."""
    words = (
        [x for x in column for _ in range(32)] if is_splat else column + [0] * (-len(column) % 32)
    )
    data = struct.pack(f"<{len(words)}I", *words)
    return [data[at : at + 128] for at in range(0, len(data), 128)]


def run(jobs, arch):
    code, data, size = "r16 = ##inputs\nr17 = ##outputs\nr0 = ##spill\nr3 = #-1\n", [], 0
    for index, (text, inputs, wanted) in enumerate(jobs):
        steps = list(zip(*(vectors_of(column, ", r1" in text and "##" not in text)
                           for column in inputs.values())))  # fmt: skip
        data += [vector for step in steps for vector in step]
        size += 128 * len(steps) * len(wanted)
        code += f"r18 = #{len(steps)}\njob{index}: r1 = memw(r16+#128)\n"
        code += "".join(f"v{n} = vmem(r16++#1)\n" for n in inputs) + text + "\n"
        code += "".join(f"vmem(r17++#1) = v{10 + n}\n" for n in range(len(wanted)))
        code += f"r18 = add(r18, #-1)\nif (r18 != #0) jump:t job{index}\n"
    Path("inputs").write_bytes(b"".join(data))
    code += f"""r0 = #1\nr1 = ##outputs\nr2 = ##{size}\nr6 = #64\ntrap0(#1)\n.data\n.p2align 7
        inputs: .incbin "inputs"\nspill: .space 128\noutputs: .space {size}"""
    command = ["trihex", "sim", "--no-qfloat-check", program("vectors", code, arch)]
    return struct.unpack(f"<{size // 4}I", subprocess.check_output(command))


def check(jobs, arch):
    got, start = run(jobs, arch), 0
    for text, inputs, wanted in jobs:
        per_vector = 1 if ", r1" in text and "##" not in text else 32
        for row, results in enumerate(zip(*wanted)):
            at = start + row // per_vector * 32 * len(wanted) + row % per_vector
            found = got[at : at + 32 * len(wanted) : 32]
            operands = " ".join(f"{column[row]:08x}" for column in inputs.values())
            assert found == results, f"v{arch}:\n{text}\n{operands}: {found}, not {results}"
        start += -(-len(wanted[0]) // per_vector) * 32 * len(wanted)


files = [
    file.read_text().splitlines() for file in sorted((INPUTS / "qfloat_extended").glob("*.txt"))
]
assert sum(not line.startswith("#") for lines in files for line in lines) == 65024
check([job for lines in files for job in jobs_of(lines)], 81)

# v79 compares as v75 does, and both convert integers so.
on_v79 = [lines for lines in files if "# holds on: v79 and v81" in lines]
earlier = {file.stem: file.read_text().splitlines() for file in (INPUTS / "qfloat").glob("v*.txt")}
unchanged = [
    lines for name, lines in earlier.items() if re.match("vgt|vm[ai]|vconv.*_[wh](_|$)", name)
]
assert (len(on_v79), len(unchanged)) == (40, 10)
check([job for lines in on_v79 + unchanged for job in jobs_of(lines)], 79)
