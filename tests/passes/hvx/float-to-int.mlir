// A sum of two bytes that goes through f32 and back is added as integers.
// RUN: trihex compile --run-pass=float-to-int %s | FileCheck %s
// CHECK: %[[SUM:.*]] = arith.addi %{{.*}}, %{{.*}} : vector<128xi32>
// CHECK-NEXT: "hvx.store"(%[[SUM]],

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %a = "hvx.load"(%data, %c1) {aligned} : (!llvm.ptr, i32) -> vector<128xi8>
    %b = "hvx.load"(%launch, %c1) {aligned} : (!llvm.ptr, i32) -> vector<128xi8>
    %x = arith.sitofp %a : vector<128xi8> to vector<128xf32>
    %w = arith.sitofp %b : vector<128xi8> to vector<128xf32>
    %sum = arith.addf %x, %w : vector<128xf32>
    %r = arith.fptosi %sum : vector<128xf32> to vector<128xi32>
    "hvx.store"(%r, %data, %c4) {aligned} : (vector<128xi32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
