// Elementwise ops over one axis share a linalg.generic, a sum becomes a linalg.reduce, and each access
// shows its strides. A reduction with no known neutral element stays a tile.reduce.
// RUN: trihex compile --run-pass=to-linalg %s | FileCheck %s

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %four = arith.constant 4 : i32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
        outs(%empty : tensor<128xi32, [0]>) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %address : i32
    } -> tensor<128xi32, [0]>
    // CHECK: "tile.load"({{.*}}strides = ["4"]
    %values = "tile.load"(%at, %true, %zero) : (tensor<128xi32, [0]>, i1, i32) -> tensor<128xi32, [0]>
    // CHECK: linalg.generic
    // CHECK-NEXT: ^bb0
    // CHECK-NEXT: arith.muli
    // CHECK-NEXT: arith.xori
    %square = arith.muli %values, %values : tensor<128xi32, [0]>
    %mixed = arith.xori %square, %values : tensor<128xi32, [0]>
    // CHECK: linalg.reduce
    %sum = "tile.reduce"(%mixed) ({
    ^bb0(%left: i32, %right: i32):
      %both = arith.addi %left, %right : i32
      "tile.yield"(%both) : (i32) -> ()
    }) {along = 0} : (tensor<128xi32, [0]>) -> i32
    // CHECK: "tile.reduce"
    %gap = "tile.reduce"(%mixed) ({
    ^bb0(%left: i32, %right: i32):
      %both = arith.subi %left, %right : i32
      "tile.yield"(%both) : (i32) -> ()
    }) {along = 0} : (tensor<128xi32, [0]>) -> i32
    %result = arith.addi %sum, %gap : i32
    "tile.store"(%x, %true, %result) : (i32, i1, i32) -> ()
    return
  }
}
