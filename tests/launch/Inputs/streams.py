"""Cases of a kernel that adds several inputs, each read at an index that the test chooses."""

from support import npy, write_case

KERNEL = """!i = tensor<{block}xi32>
!p = tensor<{block}x!tt.ptr<i32>>
tt.func @add({pointers}, %n: i32) {{
  %id = tt.get_program_id x : i32
  %block = arith.constant {block} : i32
  %start = arith.muli %id, %block : i32
  %starts = tt.splat %start : i32 -> !i
  %lanes = tt.make_range {{start = 0 : i32, end = {block} : i32}} : !i
  %i = arith.addi %starts, %lanes : !i
  %ns = tt.splat %n : i32 -> !i
  %live = arith.cmpi slt, %i, %ns : !i
  %zero = arith.constant dense<0> : !i
  %sum0 = arith.muli %i, %i : !i
  {body}
  %outs = tt.splat %out : !tt.ptr<i32> -> !p
  %to = tt.addptr %outs, %index_out : !p, !i
  tt.store %to, %sum{count}, %live : !p
  tt.return
}}"""
LOAD = """%ins{k} = tt.splat %in{k} : !tt.ptr<i32> -> !p
  %from{k} = tt.addptr %ins{k}, %index{k} : !p, !i
  %inside{k} = arith.cmpi sge, %index{k}, %zero : !i
  %mask{k} = arith.andi %live, %inside{k} : tensor<{block}xi1>
  %x{k} = tt.load %from{k}, %mask{k}, %zero : !p
  %sum{next} = arith.addi %sum{k}, %x{k} : !i"""


class Index:
    """i // width * pitch + i % width * step + offset. A negative one is masked off."""

    def __init__(self, width=1, pitch=1, step=1, offset=0):
        self.numbers = {"width": width, "pitch": pitch, "step": step, "offset": offset}

    def __call__(self, i):
        width, pitch, step, offset = self.numbers.values()
        return i // width * pitch + i % width * step + offset

    def text(self, name):
        lines = [f"%{k}{name} = arith.constant dense<{n}> : !i" for k, n in self.numbers.items()]
        return (
            "\n".join(lines)
            + f"""
            %row{name} = arith.divsi %i, %width{name} : !i
            %column{name} = arith.remsi %i, %width{name} : !i
            %down{name} = arith.muli %row{name}, %pitch{name} : !i
            %across{name} = arith.muli %column{name}, %step{name} : !i
            %within{name} = arith.addi %down{name}, %across{name} : !i
            %index{name} = arith.addi %within{name}, %offset{name} : !i"""
        )


def kernel_text(reads, write, block):
    body = [write.text("_out")]
    for k, index in enumerate(reads):
        body += [index.text(k), LOAD.format(k=k, next=k + 1, block=block)]
    names = [*(f"in{k}" for k in range(len(reads))), "out"]
    pointers = ", ".join(f"%{name}: !tt.ptr<i32>" for name in names)
    return KERNEL.format(block=block, pointers=pointers, body="\n".join(body), count=len(reads))


def stream_case(folder, n, reads, write=None, block=1024, shift=None):
    """With `shift`, the output lies so many elements into the first input. Buffers are no larger
    than the kernel needs, so that a stray access meets a guard page."""
    write = write or Index()
    sizes = [max(map(index, range(n))) + 1 + (shift or 0) for index in reads]
    inputs = [[k + 3 * j for j in range(size)] for k, size in enumerate(sizes)]
    out = list(inputs[0]) if shift is not None else [0] * (max(map(write, range(n))) + 1)
    for i in range(n):
        terms = [x[index(i)] for x, index in zip(inputs, reads) if index(i) >= 0]
        out[write(i) + (shift or 0)] = (i * i + sum(terms)) % 2**31
    args = [{"name": f"in{k}", "data": npy(x, "<i4")} for k, x in enumerate(inputs)]
    if shift is None:
        args.append({"name": "out", "data": npy([0] * len(out), "<i4"), "expect": npy(out, "<i4")})
    else:
        args[0]["expect"] = npy(out, "<i4")
        args.append({"name": "out", "alias": "in0", "offset": shift})
    args.append({"name": "n", "value": n})
    return write_case(folder, kernel_text(reads, write, block), args, [-(-n // block)])
