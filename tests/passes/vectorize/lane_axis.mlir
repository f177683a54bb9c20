// The store is contiguous along its first axis, so that one goes on the lanes, though the second is
// longer and comes last.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s --implicit-check-not=transpose
// CHECK: scf.for %[[J:.*]] = %c0_i32 to %c128_i32 step %c1_i32
// CHECK: arith.muli %[[J]], %c1000_i32
// CHECK: "hvx.store"({{.*}}, %c4_i32) : (vector<64xi32>, !llvm.ptr, i32) -> ()

#id2 = affine_map<(i, j) -> (i, j)>
!words = tensor<64x128xi32, [0, 1]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "out", type = i32, pointer, written}]} {
  func.func @trihex_row() {
    %out = "tile.argument"() {index = 0} : () -> i32
    %all = arith.constant true
    %c4 = arith.constant 4 : i32
    %c1000 = arith.constant 1000 : i32
    %rows = "tile.axis"() {name = 0, capacity = 64} : () -> index
    %columns = "tile.axis"() {name = 1, capacity = 128} : () -> index
    %none = tensor.empty() : !words
    %out_at = linalg.generic {indexing_maps = [#id2], iterator_types = ["parallel", "parallel"]}
        outs(%none : !words) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %index1 = linalg.index 1 : index
      %j = arith.index_cast %index1 : index to i32
      %along_i = arith.muli %i, %c4 : i32
      %along_j = arith.muli %j, %c1000 : i32
      %column = arith.addi %out, %along_j : i32
      %ptr = arith.addi %column, %along_i : i32
      linalg.yield %ptr : i32
    } -> !words
    "tile.store"(%out_at, %all, %c4) {axes = [0, 1]} : (!words, i1, i32) -> ()
    return
  }
}
