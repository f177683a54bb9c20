// The region is inlined. A guard on each loaded operand lets the product do without its fix-up,
// and the guards' verdict chooses the slow path.
// RUN: trihex compile --run-pass=speculate %s | FileCheck %s --implicit-check-not=hvx.speculate
// CHECK: %[[X:.*]] = "hvx.load"
// CHECK-NEXT: "hvx.guard"(%[[SLOT:.*]], %[[X]])
// CHECK-NEXT: %[[W:.*]] = "hvx.load"
// CHECK-NEXT: "hvx.guard"(%[[SLOT]], %[[W]])
// CHECK-NEXT: arith.mulf %[[X]], %[[W]] {no_fixup}
// CHECK: %[[FAILED:.*]] = "hvx.any"
// CHECK-NEXT: scf.if %[[FAILED]]

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %failed = "hvx.speculate"() ({
      %x = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xf32>
      %w = "hvx.load"(%launch, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xf32>
      %p = arith.mulf %x, %w : vector<32xf32>
      "hvx.store"(%p, %data, %c4) {aligned} : (vector<32xf32>, !llvm.ptr, i32) -> ()
      "hvx.done"() : () -> ()
    }) : () -> i1
    scf.if %failed {
    }
    return %c0 : i32
  }
}
