// The LLVM dialect becomes LLVM IR, with Hexagon's triple and 32-bit pointers.
// RUN: trihex compile --run-pass=translate %s | FileCheck %s

// CHECK: target datalayout = "e-m:e-p:32:32:32
// CHECK: target triple = "hexagon-unknown-none-elf"
module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "kernel"} {
  // CHECK: define i32 @twice(i32 %[[N:.*]])
  // CHECK-NEXT: %[[SUM:.*]] = add i32 %[[N]], %[[N]]
  // CHECK-NEXT: ret i32 %[[SUM]]
  llvm.func @twice(%n: i32) -> i32 {
    %sum = llvm.add %n, %n : i32
    llvm.return %sum : i32
  }
}
