// rt.return_if splits its block, and branches to one that returns the status.
// RUN: trihex compile --run-pass=early-returns %s | FileCheck %s
// CHECK: cf.cond_br %{{.*}}, ^[[LEAVE:.*]](%c1_i32 : i32), ^[[STAY:bb[0-9]+]]
// CHECK: ^[[STAY]]:
// CHECK-NEXT: llvm.store
// CHECK: ^[[LEAVE]](%[[STATUS:.*]]: i32):
// CHECK-NEXT: return %[[STATUS]]

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %fails = arith.cmpi slt, %y, %z : i32
    "rt.return_if"(%fails, %c1) : (i1, i32) -> ()
    llvm.store %y, %data : i32, !llvm.ptr
    return %c0 : i32
  }
}
