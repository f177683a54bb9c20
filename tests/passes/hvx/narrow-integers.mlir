// A product of extended halfwords widens as it multiplies, and a clamp before a truncation saturates.
// RUN: trihex compile --run-pass=narrow-integers %s | FileCheck %s
// CHECK: %[[A:.*]] = "hvx.load"
// CHECK: %[[P:.*]] = "hvx.widening_multiply"(%[[A]], %[[A]])
// CHECK: %[[R:.*]] = "hvx.saturate"(%[[P]]) {shift = 0
// CHECK-NEXT: "hvx.store"(%[[R]],

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c2 = arith.constant 2 : i32
    %a = "hvx.load"(%data, %c2) {aligned} : (!llvm.ptr, i32) -> vector<64xi16>
    %x = arith.extsi %a : vector<64xi16> to vector<64xi32>
    %p = arith.muli %x, %x : vector<64xi32>
    %min = arith.constant dense<-32768> : vector<64xi32>
    %max = arith.constant dense<32767> : vector<64xi32>
    %above = arith.maxsi %p, %min : vector<64xi32>
    %within = arith.minsi %above, %max : vector<64xi32>
    %r = arith.trunci %within : vector<64xi32> to vector<64xi16>
    "hvx.store"(%r, %data, %c2) {aligned} : (vector<64xi16>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
