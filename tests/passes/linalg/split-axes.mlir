// A sum over 8 rows of 49, which lie apart, gets an axis for the rows and one for their elements.
// RUN: trihex compile --run-pass=split-axes %s | FileCheck %s

#each = affine_map<(d0) -> (d0)>
!words = tensor<392xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [{name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %four = arith.constant 4 : i32
    %length = arith.constant 49 : i32
    %stride = arith.constant 6272 : i32
    %axis = "tile.axis"() {name = 0, capacity = 392} : () -> index
    %empty = tensor.empty() : !words
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%empty : !words) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %r = arith.index_cast %index : index to i32
      %row = arith.divui %r, %length : i32
      %column = arith.remui %r, %length : i32
      %far = arith.muli %row, %stride : i32
      %near = arith.muli %column, %four : i32
      %start = arith.addi %x, %far : i32
      %address = arith.addi %start, %near : i32
      linalg.yield %address : i32
    } -> !words
    // CHECK: "tile.load"{{.*}} strides = ["6272", "4"]{{.*}} -> tensor<8x49xi32
    // CHECK-COUNT-2: linalg.reduce
    %values = "tile.load"(%at, %true, %zero) : (!words, i1, i32) -> !words
    %sum = "tile.reduce"(%values) ({
    ^bb0(%left: i32, %right: i32):
      %both = arith.addi %left, %right : i32
      "tile.yield"(%both) : (i32) -> ()
    }) {along = 0} : (!words) -> i32
    "tile.store"(%x, %true, %sum) : (i32, i1, i32) -> ()
    return
  }
}
