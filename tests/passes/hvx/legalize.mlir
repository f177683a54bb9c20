// HVX has no exp and no 64-bit add. One becomes a routine of the runtime, and the other two words.
// RUN: trihex compile --run-pass=legalize %s | FileCheck %s --implicit-check-not=math.exp
// CHECK: "hvx.call"(%{{.*}}) {{{.*}}name = "trihex_exp
// CHECK: "hvx.words"
// CHECK: arith.addi %{{.*}} : vector<32xi32>
// CHECK: "hvx.join"

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %c8 = arith.constant 8 : i32
    %x = "hvx.load"(%data, %c4) {aligned} : (!llvm.ptr, i32) -> vector<32xf32>
    %e = math.exp %x : vector<32xf32>
    "hvx.store"(%e, %data, %c4) {aligned} : (vector<32xf32>, !llvm.ptr, i32) -> ()
    %a = "hvx.load"(%data, %c8) {aligned} : (!llvm.ptr, i32) -> vector<32xi64>
    %sum = arith.addi %a, %a : vector<32xi64>
    "hvx.store"(%sum, %data, %c8) {aligned} : (vector<32xi64>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
