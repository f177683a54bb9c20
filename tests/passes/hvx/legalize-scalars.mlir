// A scalar math op becomes a call of libm, and a division is kept from dividing by zero.
// RUN: trihex compile --run-pass=legalize-scalars %s | FileCheck %s
// CHECK: call @tanhf(
// CHECK: %[[IS_ZERO:.*]] = arith.cmpi eq, %arg5,
// CHECK: %[[DIVISOR:.*]] = arith.select %[[IS_ZERO]],
// CHECK: arith.divui %arg4, %[[DIVISOR]]
// CHECK: func.func private @tanhf(f32) -> f32

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %x = llvm.load %data : !llvm.ptr -> f32
    %t = math.tanh %x : f32
    llvm.store %t, %data : f32, !llvm.ptr
    %q = arith.divui %y, %z : i32
    llvm.store %q, %launch : i32, !llvm.ptr
    return %c0 : i32
  }
}
