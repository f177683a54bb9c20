// A loop becomes a header that tests its counter, and a body that branches back.
// RUN: trihex compile --run-pass=scf-to-cf %s | FileCheck %s
// CHECK: cf.br ^[[HEADER:.*]](%arg2 : i32)
// CHECK: ^[[HEADER]](%[[I:.*]]: i32):
// CHECK-NEXT: arith.cmpi slt, %[[I]], %arg3
// CHECK: llvm.store %[[I]]
// CHECK: cf.br ^[[HEADER]]

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %begin to %end step %c1 : i32 {
      llvm.store %i, %data : i32, !llvm.ptr
    }
    return %c0 : i32
  }
}
