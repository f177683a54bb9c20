// A sum along the lanes carries a vector of partial sums, halves it down to one register, and
// finishes with a horizontal reduction by five rotations.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s
// CHECK: %[[SUMS:.*]] = scf.for {{.*}} iter_args(%[[SO_FAR:.*]] = %{{.*}}) -> (vector<128xi32>)
// CHECK: %[[X:.*]] = "hvx.load"
// CHECK-NEXT: arith.addi %[[X]], %[[SO_FAR]]
// CHECK: "hvx.halves"(%[[SUMS]])
// CHECK: "hvx.halves"{{.*}} -> (vector<32xi32>, vector<32xi32>)
// CHECK: "hvx.rotate"{{.*}} {by = 1 : i32}
// CHECK-COUNT-3: "hvx.rotate"
// CHECK: "hvx.rotate"{{.*}} {by = 16 : i32}
// CHECK-NOT: hvx.rotate
// CHECK: llvm.store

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
    %n = "tile.axis"() {name = 0, capacity = 1024} : () -> index
    %none = tensor.empty() : !words
    %in_at = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]}
        outs(%none : !words) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %bytes = arith.muli %i, %c4 : i32
      %in_ptr = arith.addi %in, %bytes : i32
      linalg.yield %in_ptr : i32
    } -> !words
    %x = "tile.load"(%in_at, %all, %c0) {axes = [0]} : (!words, i1, i32) -> !words
    %sum_none = tensor.empty() : tensor<i32>
    %sum_init = linalg.fill ins(%c0 : i32) outs(%sum_none : tensor<i32>) -> tensor<i32>
    %sum = linalg.reduce {arith.addi} ins(%x : !words) outs(%sum_init : tensor<i32>) dimensions = [0]
    %total = tensor.extract %sum[] : tensor<i32>
    "tile.store"(%out, %all, %total) {axes = []} : (i32, i1, i32) -> ()
    return
  }
}
