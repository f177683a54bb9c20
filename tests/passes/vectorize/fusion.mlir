// data[i] = data[i] * data[i]: the load, the multiply and the store share a loop, which is versioned
// on alignment. Each element is read before it is written, so nothing goes through scratch.
// RUN: trihex compile --run-pass=vectorize --no-prefetch %s | FileCheck %s
// CHECK-NOT: trihex.scratch_bytes
// CHECK: scf.for {{.*}} to %c1024_i32 step %c128_i32
// CHECK: %[[X:.*]] = "hvx.load"({{.*}}) {aligned} {{.*}} -> vector<128xi32>
// CHECK-NEXT: %[[SQUARE:.*]] = arith.muli %[[X]], %[[X]]
// CHECK: "hvx.store"(%[[SQUARE]], {{.*}}) {aligned}
// CHECK-NEXT: } {hvx.parallel}
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.for
// CHECK-NOT: {{aligned|scf.for}}

#id = affine_map<(i) -> (i)>
!words = tensor<1024xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "data", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %data = "tile.argument"() {index = 0} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %n = "tile.axis"() {name = 0, capacity = 1024} : () -> index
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
      %square = arith.muli %x_i, %x_i : i32
      linalg.yield %square : i32
    } -> !words
    "tile.store"(%data_at, %all, %y) {axes = [0]} : (!words, i1, !words) -> ()
    return
  }
}
