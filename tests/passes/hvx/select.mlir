// Two registers of words take two instructions. A chain of float ops stays in qf32 until its store.
// RUN: trihex compile --run-pass=select --math=fast %s | FileCheck %s
// CHECK-COUNT-2: V6.vaddw.128B
// CHECK: %[[P:.*]] = llvm.call_intrinsic "llvm.hexagon.V6.vmpy.qf32.sf.128B"
// CHECK-NEXT: %[[S:.*]] = llvm.call_intrinsic "llvm.hexagon.V6.vadd.qf32.mix.128B"(%[[P]],
// CHECK-NEXT: V6.vconv.sf.qf32.128B"(%[[S]])

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %a = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<64xi32>
    %sum = arith.addi %a, %a : vector<64xi32>
    "hvx.store"(%sum, %data, %c4) {aligned} : (vector<64xi32>, !llvm.ptr, i32) -> ()
    %x = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xf32>
    %p = arith.mulf %x, %x {no_fixup} : vector<32xf32>
    %s = arith.addf %p, %x {no_fixup} : vector<32xf32>
    "hvx.store"(%s, %data, %c4) {aligned} : (vector<32xf32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
