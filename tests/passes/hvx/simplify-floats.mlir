// An approximate division by a constant becomes a product. An exact one stays.
// RUN: trihex compile --run-pass=simplify-floats %s | FileCheck %s
// CHECK: %[[X:.*]] = "hvx.load"
// CHECK: %[[FIFTH:.*]] = arith.constant dense<2.000000e-01>
// CHECK: %[[Q:.*]] = arith.mulf %[[X]], %[[FIFTH]]
// CHECK: arith.divf %[[Q]], %{{.*}} {exact}

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %x = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xf32>
    %five = arith.constant dense<5.0> : vector<32xf32>
    %q = arith.divf %x, %five : vector<32xf32>
    %r = arith.divf %q, %five {exact} : vector<32xf32>
    "hvx.store"(%r, %data, %c4) {aligned} : (vector<32xf32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
