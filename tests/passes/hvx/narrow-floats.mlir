// A cast from fp8 becomes integer steps. One from f16 stays, since HVX has an instruction for it.
// RUN: trihex compile --run-pass=narrow-floats %s | FileCheck %s --implicit-check-not=arith.extf
// CHECK: arith.bitcast %{{.*}} : vector<128xf8E5M2> to vector<128xi8>
// CHECK: math.ctlz
// CHECK: arith.extf %{{.*}} : vector<64xf16> to vector<64xf32>

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %c4 = arith.constant 4 : i32
    %a = "hvx.load"(%data, %c1) {aligned} : (!llvm.ptr, i32) -> vector<128xf8E5M2>
    %x = arith.extf %a : vector<128xf8E5M2> to vector<128xf32>
    "hvx.store"(%x, %data, %c4) {aligned} : (vector<128xf32>, !llvm.ptr, i32) -> ()
    %h = "hvx.load"(%data, %c2) {aligned} : (!llvm.ptr, i32) -> vector<64xf16>
    %w = arith.extf %h : vector<64xf16> to vector<64xf32>
    "hvx.store"(%w, %data, %c4) {aligned} : (vector<64xf32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
