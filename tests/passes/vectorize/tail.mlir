// Of 1000 elements, the main loop stores 896 with no mask. The remainder loop counts its live lanes.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s
// CHECK: scf.for {{.*}} = %c0_i32 to %c896_i32 step %c128_i32
// CHECK: "hvx.store"{{.*}} : (vector<128xi32>, !llvm.ptr, i32) -> ()
// CHECK: scf.for %[[I:.*]] = %c896_i32 to %c1000_i32 step %c32_i32
// CHECK: %[[LEFT:.*]] = arith.subi %c1000_i32, %[[I]]
// CHECK: %[[LIVE:.*]] = arith.minsi %[[LEFT]], %c32_i32
// CHECK: "hvx.store"({{.*}}, %[[LIVE]]) : (vector<32xi32>, !llvm.ptr, i32, i32) -> ()

#id = affine_map<(i) -> (i)>
!words = tensor<1000xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "out", type = i32, pointer, written}]} {
  func.func @trihex_row() {
    %out = "tile.argument"() {index = 0} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %n = "tile.axis"() {name = 0, capacity = 1000} : () -> index
    %none = tensor.empty() : !words
    %out_at = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]}
        outs(%none : !words) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %bytes = arith.muli %i, %c4 : i32
      %out_ptr = arith.addi %out, %bytes : i32
      linalg.yield %out_ptr : i32
    } -> !words
    "tile.store"(%out_at, %all, %c0) {axes = [0]} : (!words, i1, i32) -> ()
    return
  }
}
