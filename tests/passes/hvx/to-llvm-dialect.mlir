// Nothing is left of func and arith.
// RUN: trihex compile --run-pass=to-llvm-dialect %s | FileCheck %s --implicit-check-not=arith.
// CHECK: llvm.func @trihex_row
// CHECK: llvm.add %arg4, %arg5
// CHECK: llvm.return

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %sum = arith.addi %y, %z : i32
    llvm.store %sum, %data : i32, !llvm.ptr
    return %c0 : i32
  }
}
