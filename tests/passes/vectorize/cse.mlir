// The vectorizer leaves repeated and trivial ops behind. Equal sums merge, a product with zero folds,
// and a branch on true is inlined. Two loads of one address stay, since a store lies between them.
// RUN: trihex compile --run-pass=cse %s | FileCheck %s --implicit-check-not=arith.muli --implicit-check-not=scf.if
// CHECK: %[[X:.*]] = "hvx.load"
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[X]], %[[X]]
// CHECK-NEXT: "hvx.store"(%[[SUM]],
// CHECK-NEXT: %[[Y:.*]] = "hvx.load"
// CHECK-NEXT: %[[RESULT:.*]] = arith.xori %[[SUM]], %[[Y]]
// CHECK-NEXT: "hvx.store"(%[[RESULT]],

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.after = "vectorize",
                   trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %true = arith.constant true
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %x = "hvx.load"(%data, %c4) : (!llvm.ptr, i32) -> vector<32xi32>
    %sum = arith.addi %x, %x : vector<32xi32>
    scf.if %true {
      "hvx.store"(%sum, %data, %c4) : (vector<32xi32>, !llvm.ptr, i32) -> ()
    }
    %reloaded = "hvx.load"(%data, %c4) : (!llvm.ptr, i32) -> vector<32xi32>
    %same_sum = arith.addi %x, %x : vector<32xi32>
    %result = arith.xori %same_sum, %reloaded : vector<32xi32>
    "hvx.store"(%result, %data, %c4) : (vector<32xi32>, !llvm.ptr, i32) -> ()
    %status = arith.muli %begin, %c0 : i32
    return %status : i32
  }
}
