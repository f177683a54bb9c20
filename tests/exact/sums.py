# A sum is exact in each row whose terms are integers, whatever the other rows hold.
# RUN: %python %s %t
import io

import numpy as np
from support import trihex, write_case

random = np.random.default_rng(0)
np.seterr(all="ignore")
ROWS, COLUMNS = 16, 128
TILE, ROW = f"tensor<{ROWS}x{COLUMNS}xf32>", f"tensor<{ROWS}xf32>"


def summed(name, terms):
    return f"""{name} = "tt.reduce"({terms}) <{{axis = 1 : i32}}> ({{
      ^bb0(%l: f32, %r: f32):
        %c = arith.addf %l, %r : f32
        tt.reduce.return %c : f32
      }}) : ({TILE}) -> {ROW}"""


def pointers(name, base, count):
    type = f"tensor<{count}x!tt.ptr<f32>>"
    return f"""{name}_i = tt.make_range {{start = 0 : i32, end = {count} : i32}} : tensor<{count}xi32>
      {name}_p = tt.splat {base} : !tt.ptr<f32> -> {type}
      {name} = tt.addptr {name}_p, {name}_i : {type}, tensor<{count}xi32>"""


def kernel(body, by_columns):
    size = ROWS * COLUMNS
    flat = f"tensor<{size}xf32>"
    tile = f"%x = tt.reshape %flat : {flat} -> {TILE}"
    if by_columns:
        turned = f"tensor<{COLUMNS}x{ROWS}xf32>"
        tile = f"""%t = tt.reshape %flat : {flat} -> {turned}
          %x = tt.trans %t {{order = array<i32: 1, 0>}} : {turned} -> {TILE}"""
    return f"""tt.func public @sums(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>) {{
      {pointers("%from", "%in", size)}
      {pointers("%to", "%out", ROWS)}
      %flat = tt.load %from : tensor<{size}x!tt.ptr<f32>>
      {tile}
      {body}
      tt.store %to, %y : tensor<{ROWS}x!tt.ptr<f32>>
      tt.return
    }}"""


VARIANCE = f"""{summed("%s", "%x")}
  %n = arith.constant dense<{COLUMNS}.0> : {ROW}
  %mean = arith.divf %s, %n : {ROW}
  %column = tt.expand_dims %mean {{axis = 1 : i32}} : {ROW} -> tensor<{ROWS}x1xf32>
  %means = tt.broadcast %column : tensor<{ROWS}x1xf32> -> {TILE}
  %d = arith.subf %x, %means : {TILE}
  %dd = arith.mulf %d, %d : {TILE}
  {summed("%y", "%dd")}"""
FORMS = {
    "plain": (summed("%y", "%x"), lambda x: x.sum(1)),
    "squares": (
        f"%t2 = arith.mulf %x, %x : {TILE}\n{summed('%y', '%t2')}",
        lambda x: (x * x).sum(1),
    ),
    "variance": (VARIANCE, lambda x: ((x - x.mean(1, keepdims=True)) ** 2).sum(1)),
}
half = random.integers(0, 90, COLUMNS // 2)
SPECIAL_ROWS = {
    "counts": np.concatenate([half, 91 - half]),
    "cancelling": np.concatenate([half, -half]),
    "ones": np.ones(COLUMNS),
    "zeros": np.zeros(COLUMNS),
    "infinite": np.append(np.ones(COLUMNS - 2), [np.inf, -np.inf]),
}


def saved(array):
    file = io.BytesIO()
    np.save(file, array.astype("f4").ravel())
    return file.getvalue()


for form, (body, function) in FORMS.items():
    for by_columns, board in (False, "v73"), (True, "v68"):
        packets = {}
        for name, row in {"real": None, **SPECIAL_ROWS}.items():
            x = random.normal(size=(ROWS, COLUMNS)).astype("f4")
            x[5] = x[5] if row is None else row
            args = [
                {"name": "in", "data": saved(x.T if by_columns else x)},
                {"name": "out", "size": ROWS},
            ]
            write_case("case", kernel(body, by_columns), args)
            packets[name] = int(
                trihex("run", "case", "--out=got", "--board", board).stdout.split()[0]
            )
            got, want = np.load("got/out.npy").ravel(), function(x.astype("f8"))
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-4)
            assert row is None or np.array_equal(got[5], want[5], equal_nan=True), (form, name, got)
        # Real data and zeros are summed only once.
        assert packets["real"] == packets["zeros"] < packets["ones"], (form, packets)
