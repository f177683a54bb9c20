// out[i] = in[3 * i]: the load has a stride of 12 bytes, so it needs no gather.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s --implicit-check-not=gather
// CHECK: %[[X:.*]] = "hvx.load"(%{{.*}}, %c12_i32) : (!llvm.ptr, i32) -> vector<128xi32>
// CHECK: "hvx.store"(%[[X]], %{{.*}}, %c4_i32

#id = affine_map<(i) -> (i)>
!words = tensor<1024xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "in", type = i32, pointer, read},
    {name = "out", type = i32, pointer, written}]} {
  func.func @trihex_row() {
    %in = "tile.argument"() {index = 0} : () -> i32
    %out = "tile.argument"() {index = 1} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %c12 = arith.constant 12 : i32
    %n = "tile.axis"() {name = 0, capacity = 1024} : () -> index
    %none = tensor.empty() : !words
    %in_at, %out_at = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
        outs(%none, %none : !words, !words) {
    ^bb0(%o0: i32, %o1: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %bytes = arith.muli %i, %c4 : i32
      %offset = arith.muli %i, %c12 : i32
      %in_ptr = arith.addi %in, %offset : i32
      %out_ptr = arith.addi %out, %bytes : i32
      linalg.yield %in_ptr, %out_ptr : i32, i32
    } -> (!words, !words)
    %x = "tile.load"(%in_at, %all, %c0) {axes = [0]} : (!words, i1, i32) -> !words
    "tile.store"(%out_at, %all, %x) {axes = [0]} : (!words, i1, !words) -> ()
    return
  }
}
