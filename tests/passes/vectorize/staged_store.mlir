// out[i] = in[i]: if the two ranges overlap, and do not start at one address, the store goes to
// scratch and a second loop copies it out.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s
// CHECK: trihex.scratch_bytes = 256
// CHECK: %[[SCRATCH:.*]] = llvm.load
// CHECK: %[[X:.*]] = "hvx.load"
// CHECK: %[[OVERLAP:.*]] = arith.cmpi ult, %{{.*}}, %c511_i32
// CHECK: %[[DIFFER:.*]] = arith.cmpi ne
// CHECK: %[[ALIAS:.*]] = arith.andi %[[OVERLAP]], %[[DIFFER]]
// CHECK: %[[BASE:.*]] = arith.select %[[ALIAS]], %[[SCRATCH]], %
// CHECK: llvm.inttoptr %[[BASE]]
// CHECK: "hvx.store"(%[[X]],
// CHECK: llvm.inttoptr %[[SCRATCH]]
// CHECK: scf.if %[[ALIAS]]
// CHECK: %[[STAGED:.*]] = "hvx.load"
// CHECK: "hvx.store"(%[[STAGED]],

#id = affine_map<(i) -> (i)>
!words = tensor<64xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "in", type = i32, pointer, read},
    {name = "out", type = i32, pointer, written}]} {
  func.func @trihex_row() {
    %in = "tile.argument"() {index = 0} : () -> i32
    %out = "tile.argument"() {index = 1} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %n = "tile.axis"() {name = 0, capacity = 64} : () -> index
    %none = tensor.empty() : !words
    %in_at, %out_at = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
        outs(%none, %none : !words, !words) {
    ^bb0(%o0: i32, %o1: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %bytes = arith.muli %i, %c4 : i32
      %in_ptr = arith.addi %in, %bytes : i32
      %out_ptr = arith.addi %out, %bytes : i32
      linalg.yield %in_ptr, %out_ptr : i32, i32
    } -> (!words, !words)
    %x = "tile.load"(%in_at, %all, %c0) {axes = [0]} : (!words, i1, i32) -> !words
    "tile.store"(%out_at, %all, %x) {axes = [0]} : (!words, i1, !words) -> ()
    return
  }
}
