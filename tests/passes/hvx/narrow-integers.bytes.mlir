// Products of bytes in a sum go to vrmpy, which takes those of the same signs together.
// RUN: trihex compile --run-pass=narrow-integers %s | FileCheck %s
// CHECK: %[[A:.*]] = "hvx.load"
// CHECK: %[[B:.*]] = "hvx.load"
// CHECK: %[[MIXED:.*]] = "hvx.sum_products"(%[[B]], %{{.*}}, %[[A]], %[[B]]) {signed_b}
// CHECK: %[[ALL:.*]] = "hvx.sum_products"(%[[B]], %[[B]], %[[MIXED]]) {signed_a, signed_b}
// CHECK-NEXT: "hvx.store"(%[[ALL]],

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %a = "hvx.load"(%data, %c1) : (!llvm.ptr, i32) -> vector<128xi8>
    %b = "hvx.load"(%launch, %c1) : (!llvm.ptr, i32) -> vector<128xi8>
    %ua = arith.extui %a : vector<128xi8> to vector<128xi32>
    %ub = arith.extui %b : vector<128xi8> to vector<128xi32>
    %sb = arith.extsi %b : vector<128xi8> to vector<128xi32>
    %factor = arith.constant dense<-3> : vector<128xi32>
    %p = arith.muli %ua, %sb : vector<128xi32>
    %q = arith.muli %sb, %sb : vector<128xi32>
    %r = arith.muli %ub, %factor : vector<128xi32>
    %pq = arith.addi %p, %q : vector<128xi32>
    %sum = arith.addi %pq, %r : vector<128xi32>
    "hvx.store"(%sum, %data, %c4) : (vector<128xi32>, !llvm.ptr, i32) -> ()
    return %c0 : i32
  }
}
