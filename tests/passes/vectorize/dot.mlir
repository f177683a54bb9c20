// An int8 dot calls the runtime's kernel. It reads its left operand in place, unless that is
// misaligned, and writes straight to the store's memory, unless that is misaligned or may alias.
// RUN: trihex compile --run-pass=vectorize %s | FileCheck %s
// CHECK: %[[SCRATCH:.*]] = llvm.load
// CHECK: %[[A:.*]] = llvm.load
// CHECK: %[[MISALIGNED:.*]] = arith.cmpi ne
// CHECK: scf.if %[[MISALIGNED]]
// CHECK: "hvx.load"{{.*}} -> vector<128xi8>
// CHECK: %[[OUT:.*]] = llvm.load {{.*}} -> i32
// CHECK: arith.select %[[IS_DIRECT:.*]], %[[OUT]], %[[SCRATCH]]
// CHECK: call @trihex_pack_bytes({{.*}}, %c128_i32, %c128_i32, %c128_i32, %c128_i32)
// CHECK: call @trihex_dot_i8({{.*}}, %c32_i32, %c128_i32, %c1_i32, %c128_i32, %c512_i32,
// CHECK: %[[IS_STAGED:.*]] = arith.xori %[[IS_DIRECT]], %true
// CHECK: scf.if %[[IS_STAGED]]
// CHECK: "hvx.store"{{.*}} : (vector<128xi32>,

// With no HVX, it is a nest that sums products.
// RUN: trihex compile --run-pass=vectorize --no-hvx %s | FileCheck %s --check-prefix=SCALAR --implicit-check-not=call
// SCALAR: scf.for {{.*}} iter_args({{.*}}) -> (i32)
// SCALAR: arith.extsi {{.*}} : i8 to i32

#id2 = affine_map<(i, j) -> (i, j)>
!a_at = tensor<32x128xi32, [0, 1]>
!a = tensor<32x128xi8, [0, 1]>
!b = tensor<128x128xi8, [1, 2]>
!c = tensor<32x128xi32, [0, 2]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "k", trihex.arguments = [
    {name = "a", type = i8, pointer, read},
    {name = "out", type = i32, pointer, written}]} {
  func.func @trihex_row() {
    %a = "tile.argument"() {index = 0} : () -> i32
    %out = "tile.argument"() {index = 1} : () -> i32
    %all = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %c128 = arith.constant 128 : i32
    %zero = arith.constant 0 : i8
    %m = "tile.axis"() {name = 0, capacity = 32} : () -> index
    %k = "tile.axis"() {name = 1, capacity = 128} : () -> index
    %n = "tile.axis"() {name = 2, capacity = 128} : () -> index
    %none_a_at = tensor.empty() : !a_at
    %a_at = linalg.generic {indexing_maps = [#id2], iterator_types = ["parallel", "parallel"]}
        outs(%none_a_at : !a_at) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %index1 = linalg.index 1 : index
      %j = arith.index_cast %index1 : index to i32
      %row = arith.muli %i, %c128 : i32
      %offset = arith.addi %row, %j : i32
      %ptr = arith.addi %a, %offset : i32
      linalg.yield %ptr : i32
    } -> !a_at
    %none_c = tensor.empty() : !c
    %out_at = linalg.generic {indexing_maps = [#id2], iterator_types = ["parallel", "parallel"]}
        outs(%none_c : !c) {
    ^bb0(%o0: i32):
      %index0 = linalg.index 0 : index
      %i = arith.index_cast %index0 : index to i32
      %index1 = linalg.index 1 : index
      %j = arith.index_cast %index1 : index to i32
      %row = arith.muli %i, %c128 : i32
      %element = arith.addi %row, %j : i32
      %offset = arith.muli %element, %c4 : i32
      %ptr = arith.addi %out, %offset : i32
      linalg.yield %ptr : i32
    } -> !c
    %left = "tile.load"(%a_at, %all, %zero) {axes = [0, 1]} : (!a_at, i1, i8) -> !a
    %right = "tile.load"(%a, %all, %zero) {axes = [1, 2]} : (i32, i1, i8) -> !b
    %zeros = linalg.fill ins(%c0 : i32) outs(%none_c : !c) -> !c
    %product = linalg.matmul ins(%left, %right : !a, !b) outs(%zeros : !c) -> !c
    "tile.store"(%out_at, %all, %product) {axes = [0, 2]} : (!c, i1, !c) -> ()
    return
  }
}
