// A product that is rounded down must be IEEE. One that only feeds exp may stay in qfloat.
// RUN: trihex compile --run-pass=fp-exactness %s | FileCheck %s

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = f32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %four = arith.constant 4 : i32
    %other = arith.constant 0.0 : f32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
        outs(%empty : tensor<128xi32, [0]>) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %address : i32
    } -> tensor<128xi32, [0]>
    %values = "tile.load"(%at, %true, %other) : (tensor<128xi32, [0]>, i1, f32) -> tensor<128xf32, [0]>
    // CHECK: %[[SQUARE:.*]] = arith.mulf %{{[a-z_0-9]+}}, %{{[a-z_0-9]+}} {exact} : f32
    // CHECK: math.floor %[[SQUARE]]
    %square = arith.mulf %values, %values : tensor<128xf32, [0]>
    %rounded = math.floor %square : tensor<128xf32, [0]>
    // CHECK: %[[PRODUCT:.*]] = arith.mulf %{{[a-z_0-9]+}}, %{{[a-z_0-9]+}} : f32
    // CHECK: math.exp %[[PRODUCT]]
    %product = arith.mulf %rounded, %values : tensor<128xf32, [0]>
    %power = math.exp %product : tensor<128xf32, [0]>
    "tile.store"(%at, %true, %power) : (tensor<128xi32, [0]>, i1, tensor<128xf32, [0]>) -> ()
    return
  }
}
