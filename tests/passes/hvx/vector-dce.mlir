// An unused vector goes, and so does the load that only it used. A stored one stays.
// RUN: trihex compile --run-pass=vector-dce %s | FileCheck %s
// CHECK: %[[X:.*]] = "hvx.load"(%arg0,
// CHECK-NEXT: "hvx.store"(%[[X]],

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %x = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xi32>
    %w = "hvx.load"(%launch, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xi32>
    %unused = arith.addi %x, %w : vector<32xi32>
    "hvx.store"(%x, %data, %c4) {aligned} : (vector<32xi32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
