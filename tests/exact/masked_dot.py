# A mask absorbs the scores also where Triton has made it the dot's addend.
# RUN: %python %s %t
import io

import numpy as np
from support import trihex, write_case

SIZE = 32
TILE, POINTERS = f"tensor<{SIZE}x{SIZE}xf32>", f"tensor<{SIZE}x{SIZE}x!tt.ptr<f32>>"
OFFSETS = f"tensor<{SIZE}x{SIZE}xi32>"


def pointers(name):
    return f"""%{name}_0 = tt.splat %{name} : !tt.ptr<f32> -> {POINTERS}
  %{name}_1 = tt.addptr %{name}_0, %at : {POINTERS}, {OFFSETS}"""


KERNEL = f"""tt.func public @scores(%q: !tt.ptr<f32>, %k: !tt.ptr<f32>, %mask: !tt.ptr<f32>, %out: !tt.ptr<f32>) {{
  %flat = tt.make_range {{start = 0 : i32, end = {SIZE**2} : i32}} : tensor<{SIZE**2}xi32>
  %at = tt.reshape %flat : tensor<{SIZE**2}xi32> -> {OFFSETS}
  {" ".join(map(pointers, ["q", "k", "mask", "out"]))}
  %a = tt.load %q_1 : {POINTERS}
  %b = tt.load %k_1 : {POINTERS}
  %c = tt.load %mask_1 : {POINTERS}
  %s = tt.dot %a, %b, %c : {TILE} * {TILE} -> {TILE}
  %most = "tt.reduce"(%s) <{{axis = 1 : i32}}> ({{
  ^bb0(%l: f32, %r: f32):
    %m = arith.maxnumf %l, %r : f32
    tt.reduce.return %m : f32
  }}) : ({TILE}) -> tensor<{SIZE}xf32>
  %column = tt.expand_dims %most {{axis = 1 : i32}} : tensor<{SIZE}xf32> -> tensor<{SIZE}x1xf32>
  %wide = tt.broadcast %column : tensor<{SIZE}x1xf32> -> {TILE}
  %below = arith.subf %s, %wide : {TILE}
  %weights = math.exp %below : {TILE}
  tt.store %out_1, %weights : {POINTERS}
  tt.return
}}"""


def saved(array):
    file = io.BytesIO()
    np.save(file, array.astype("f4").ravel())
    return file.getvalue()


q, k = np.random.default_rng(0).normal(size=(2, SIZE, SIZE)) / 2
mask = np.repeat([-1e9, np.finfo("f4").min], SIZE**2 // 2)
inputs = [{"name": n, "data": saved(x)} for n, x in (("q", q), ("k", k), ("mask", mask))]
write_case("case", KERNEL, [*inputs, {"name": "out", "size": SIZE**2}])
for board in "v68", "v73", "v79":
    trihex("run", "case", "--out=got", "--board", board)
    np.testing.assert_allclose(np.load("got/out.npy"), 1, rtol=1e-6)
