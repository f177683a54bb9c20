// The sum and the store both need a costly quotient. The sum's loop writes it to scratch in passing,
// and the store's loop reads it back and does not divide again.
// RUN: trihex compile --run-pass=vectorize --no-prefetch %s | FileCheck %s
// CHECK: scf.for {{.*}} iter_args
// CHECK: %[[QUOTIENT:.*]] = arith.divui
// CHECK: "hvx.store"(%[[QUOTIENT]],
// CHECK-NEXT: arith.addi %[[QUOTIENT]],
// CHECK-NOT: arith.divui
// CHECK: %[[AGAIN:.*]] = "hvx.load"
// CHECK-NEXT: arith.subi %{{.*}}, %[[AGAIN]]
// CHECK-NOT: arith.divui

#id = affine_map<(i) -> (i)>
!words = tensor<512xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "data", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %data = "tile.argument"() {index = 0} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %n = "tile.axis"() {name = 0, capacity = 512} : () -> index
    %none = tensor.empty() : !words
    %data_at = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]}
        outs(%none : !words) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %bytes = arith.muli %i, %c4 : i32
      %data_ptr = arith.addi %data, %bytes : i32
      linalg.yield %data_ptr : i32
    } -> !words
    %x = "tile.load"(%data_at, %all, %c0) {axes = [0]} : (!words, i1, i32) -> !words
    %y = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
        ins(%x : !words) outs(%none : !words) {
    ^bb0(%x_i: i32, %o: i32):
      %quotient = arith.divui %data, %x_i : i32
      linalg.yield %quotient : i32
    } -> !words
    %sum_none = tensor.empty() : tensor<i32>
    %sum_init = linalg.fill ins(%c0 : i32) outs(%sum_none : tensor<i32>) -> tensor<i32>
    %sum = linalg.reduce {arith.addi} ins(%y : !words) outs(%sum_init : tensor<i32>) dimensions = [0]
    %total = tensor.extract %sum[] : tensor<i32>
    %z = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
        ins(%y : !words) outs(%none : !words) {
    ^bb0(%y_i: i32, %o: i32):
      %rest = arith.subi %total, %y_i : i32
      linalg.yield %rest : i32
    } -> !words
    "tile.store"(%data_at, %all, %z) {axes = [0]} : (!words, i1, !words) -> ()
    return
  }
}
