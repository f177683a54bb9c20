# Requantizing in integers gives the float ops' result, on both sides of every step.
# RUN: %python %s %t
import io

import numpy as np
from support import trihex, write_case

random = np.random.default_rng(0)
np.seterr(all="ignore")
ROWS, COLUMNS = 2048, 128
SHAPE = f"{ROWS}x{COLUMNS}"


def kernel(zero, low, cast):
    return f"""tt.func public @requantize(%in: !tt.ptr<i32>, %scales: !tt.ptr<f32>, %out: !tt.ptr<i8>) {{
  %r = tt.make_range {{start = 0 : i32, end = {ROWS} : i32}} : tensor<{ROWS}xi32>
  %c = tt.make_range {{start = 0 : i32, end = {COLUMNS} : i32}} : tensor<{COLUMNS}xi32>
  %r1 = tt.expand_dims %r {{axis = 1 : i32}} : tensor<{ROWS}xi32> -> tensor<{ROWS}x1xi32>
  %c1 = tt.expand_dims %c {{axis = 0 : i32}} : tensor<{COLUMNS}xi32> -> tensor<1x{COLUMNS}xi32>
  %row = tt.broadcast %r1 : tensor<{ROWS}x1xi32> -> tensor<{SHAPE}xi32>
  %column = tt.broadcast %c1 : tensor<1x{COLUMNS}xi32> -> tensor<{SHAPE}xi32>
  %width = arith.constant dense<{COLUMNS}> : tensor<{SHAPE}xi32>
  %start = arith.muli %row, %width : tensor<{SHAPE}xi32>
  %at = arith.addi %start, %column : tensor<{SHAPE}xi32>
  {pointers("%from", "%in", "%at", "i32")}
  {pointers("%by", "%scales", "%column", "f32")}
  {pointers("%to", "%out", "%at", "i8")}
  %s = tt.load %from : tensor<{SHAPE}x!tt.ptr<i32>>
  %scale = tt.load %by : tensor<{SHAPE}x!tt.ptr<f32>>
  %zero = arith.constant dense<{zero}.0> : tensor<{SHAPE}xf32>
  %low = arith.constant dense<{low}.0> : tensor<{SHAPE}xf32>
  %high = arith.constant dense<{low + 255}.0> : tensor<{SHAPE}xf32>
  %0 = arith.sitofp %s : tensor<{SHAPE}xi32> to tensor<{SHAPE}xf32>
  %1 = arith.mulf %0, %scale : tensor<{SHAPE}xf32>
  %2 = math.roundeven %1 : tensor<{SHAPE}xf32>
  %3 = arith.addf %2, %zero : tensor<{SHAPE}xf32>
  %4 = arith.maximumf %3, %low : tensor<{SHAPE}xf32>
  %5 = arith.minimumf %4, %high : tensor<{SHAPE}xf32>
  %6 = arith.{cast} %5 : tensor<{SHAPE}xf32> to tensor<{SHAPE}xi8>
  tt.store %to, %6 : tensor<{SHAPE}x!tt.ptr<i8>>
  tt.return
}}"""


def pointers(name, base, offsets, element):
    type = f"tensor<{SHAPE}x!tt.ptr<{element}>>"
    return f"""{name}_0 = tt.splat {base} : !tt.ptr<{element}> -> {type}
  {name} = tt.addptr {name}_0, {offsets} : {type}, tensor<{SHAPE}xi32>"""


def saved(array):
    file = io.BytesIO()
    np.save(file, array.ravel())
    return file.getvalue()


usual = (random.choice([-1, 1, 1], COLUMNS) * 2 ** random.uniform(-16, 2, COLUMNS)).astype("f4")
usual[:12] = 2.0**-16, 2.0**-7, 0.5, 1, 0.1, 1 / 3, 1 / 6, 300, 1e30, 0, 1e-12, -1e-40
tiny = np.append(usual[:-1], np.float32(2e-6))
for (board, zero, low), scales in zip(
    [("v66", 0, -128), ("v73", 255, 0), ("v68", 0, 0), ("v73", 3, -128)], [usual] * 3 + [tiny]
):
    steps = (np.arange(ROWS) // 4 - 255.5)[:, None] / np.where(scales, scales, 1).astype("f8")
    sums = (np.floor(steps) + (np.arange(ROWS) % 4 - 1)[:, None]).clip(-(2**31), 2**31 - 1)
    sums[[0, -1]] = [[-(2**31)], [2**31 - 1]]
    sums = sums.astype("i4")
    want = (np.rint(sums.astype("f4") * scales) + zero).clip(low, low + 255)
    assert (want != (np.rint(sums * scales.astype("f8")) + zero).clip(low, low + 255)).sum() > 50
    args = [
        {"name": "in", "data": saved(sums)},
        {"name": "scales", "data": saved(scales)},
        {"name": "out", "size": sums.size, "expect": saved(want.astype("i2").astype("i1"))},
    ]
    write_case("case", kernel(zero, low, "fptosi" if low else "fptoui"), args)
    packets = int(trihex("check", "case", "--board", board).stdout.split()[2])
    assert scales is tiny or packets < sums.size / 2, (board, packets)
