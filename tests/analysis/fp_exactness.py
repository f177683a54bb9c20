# Which float arithmetic is IEEE, and why.
# RUN: %python %s %t
import re
from pathlib import Path

from support import trihex

T = "tensor<512xf32>"
KERNEL = """tt.func public @k(%p: !tt.ptr<f32> {{{}}}, %q: !tt.ptr<f32> {{{}}}) {{
  %at = tt.make_range {{start = 0 : i32, end = 512 : i32}} : tensor<512xi32>
  %ps = tt.splat %p : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  %qs = tt.splat %q : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  %from = tt.addptr %ps, %at : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
  %to = tt.addptr %qs, %at : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
  %x = tt.load %from : tensor<512x!tt.ptr<f32>>
  %three = arith.constant dense<3.0> : tensor<512xf32>
  %huge = arith.constant dense<-1.0e9> : tensor<512xf32>
  {}
  tt.store %to, %y : tensor<512x!tt.ptr<f32>>
  tt.return
}}"""


def reduced(name, combiner, value):
    return f"""%one = "tt.reduce"({value}) <{{axis = 0 : i32}}> ({{
      ^bb0(%l: f32, %r: f32):
        %c = {combiner} %l, %r : f32
        tt.reduce.return %c : f32
      }}) : ({T}) -> f32
      {name} = tt.splat %one : f32 -> {T}"""


def reasons(*steps, source="", target="", math="default"):
    body = "\n".join(step if ":" in step else f"{step} : {T}" for step in steps)
    Path("k.ttir").write_text(KERNEL.format(source, target, body))
    result = trihex("compile", "k.ttir", "--report", "--math", math)
    return re.findall(r"IEEE: \w+\.(.*)", result.stdout + result.stderr)


ADD = "%y = arith.addf %x, %three"
EXP, SCALE = "%e = math.exp %x", "%s = arith.mulf %e, %three"

# Exact operands.
assert reasons(ADD) == ["addf, which has exact operands"]
assert reasons("%y = math.sqrt %x") == ["sqrt, which has exact operands"]
assert reasons(ADD, math="fast") == []

# Approximate ones, and users that could not tell.
assert reasons(EXP, "%y = arith.mulf %e, %x") == []
assert reasons("%d = arith.subf %x, %three", "%y = math.exp %d") == []
assert reasons("%d = arith.mulf %x, %three", "%y = math.tanh %d") == []
assert reasons("%d = arith.mulf %x, %three", "%y = math.sin %d") == [
    "mulf, which has exact operands"
]
assert reasons("%d = arith.mulf %x, %x", reduced("%y", "arith.addf", "%d")) == []

# Magnifiers.
for last, magnifier in (
    (["%y = math.floor %s"], "a rounding function"),
    (["%y = math.log %s"], "the edge of a function's domain"),
    (["%y = arith.remf %s, %x"], "a remainder"),
    (["%y = arith.mulf %s, %huge"], "a product with a huge constant"),
    (
        ["%t = arith.cmpf olt, %s, %x", f"%y = arith.uitofp %t : tensor<512xi1> to {T}"],
        "a comparison",
    ),
):
    assert reasons(EXP, SCALE, *last) == [f"mulf, which leads to {magnifier}"], last
assert reasons(EXP, SCALE, "%y = arith.maximumf %s, %x") == []

# Sums, and a mask beside scores.
CENTRE = reduced("%m", "arith.addf", "%x"), "%y = arith.subf %x, %m"
assert reasons(*CENTRE) == ["subf, which works on sums that may be exact"]
assert reasons(EXP, "%s = arith.addf %e, %x", reduced("%y", "arith.maxnumf", "%s")) == [
    "addf, which may add a mask to scores"
]

# What the caller knows.
assert reasons(ADD, source="trihex.approximate") == []
assert reasons(*CENTRE, target="trihex.approximate") == []
assert reasons(ADD, source="trihex.approximate", target="trihex.sensitive") == [
    "addf, which leads to an argument marked sensitive"
]

# A hint holds for its own argument alone, whatever else an address is computed from.
P = "tensor<512x!tt.ptr<f32>>"
ADDRESSES = f"""%i = tt.ptr_to_int %p : !tt.ptr<f32> -> i64
  %j = tt.ptr_to_int %q : !tt.ptr<f32> -> i64
  %is_below = arith.cmpi ult, %i, %j : i64
  %either = arith.select %is_below, %from, %to : {P}
  %step = arith.extui %is_below : i1 to i32
  %steps = tt.splat %step : i32 -> tensor<512xi32>
  %moved = tt.addptr %from, %steps : {P}, tensor<512xi32>"""


def adding(address, **hints):
    load = f"%z = tt.load {address} : {P}"
    return reasons(ADDRESSES, load, "%y = arith.addf %z, %three", **hints)


assert adding("%either", source="trihex.approximate") == ["addf, which has exact operands"]
assert adding("%moved", target="trihex.approximate") == ["addf, which has exact operands"]
assert adding("%moved", source="trihex.approximate") == []
