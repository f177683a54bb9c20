// A stream of 128 KiB is strip-mined. Each strip of 32 KiB fetches two blocks, and the second has a
// lead into the next strip.
// RUN: trihex compile --run-pass=vectorize %s | trihex compile --run-pass=cse - | FileCheck %s
// RUN: trihex compile --run-pass=vectorize --no-prefetch %s | not grep hvx.prefetch
// CHECK: scf.for {{.*}} to %c32768_i32 step %c8192_i32
// CHECK: "hvx.prefetch"(%{{.*}}, %c16384_i32, %c1_i32,
// CHECK: "hvx.prefetch"(%{{.*}}, %c20480_i32, %c1_i32,
// CHECK: scf.for {{.*}} to %c64_i32 step %c1_i32
// CHECK-NOT: hvx.prefetch
// CHECK: "hvx.load"

#id = affine_map<(i) -> (i)>
!words = tensor<32768xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "data", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %data = "tile.argument"() {index = 0} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %n = "tile.axis"() {name = 0, capacity = 32768} : () -> index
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
