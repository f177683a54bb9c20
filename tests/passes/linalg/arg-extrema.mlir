// An argmax along a rising index needs no compare of indices. One that keeps the last of equal
// values stays as it is, with a remark.
// RUN: trihex compile --run-pass=arg-extrema %s | FileCheck %s
// RUN: sed 's/cmpi slt, %%i/cmpi sgt, %%i/' %s > %t.mlir
// RUN: trihex compile --run-pass=arg-extrema %t.mlir -o %t.out --report | FileCheck %s --check-prefix=LAST
// LAST: idiom: almost an argmax or argmin, but it does not keep the first of equal values

#each = affine_map<(d0) -> (d0)>
!words = tensor<128xi32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [{name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %four = arith.constant 4 : i32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : !words
    %each:2 = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        outs(%empty, %empty : !words, !words) {
    ^bb0(%0: i32, %1: i32):
      %index = linalg.index 0 : index
      %position = arith.index_cast %index : index to i32
      %offset = arith.muli %position, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %position, %address : i32, i32
    } -> (!words, !words)
    %values = "tile.load"(%each#1, %true, %zero) : (!words, i1, i32) -> !words
    // CHECK: tile.load
    // CHECK: arith.cmpi
    // CHECK-NOT: arith.cmpi
    // CHECK: tile.store
    %best:2 = "tile.reduce"(%values, %each#0) ({
    ^bb0(%a: i32, %i: i32, %b: i32, %j: i32):
      %is_greater = arith.cmpi sgt, %a, %b : i32
      %is_equal = arith.cmpi eq, %a, %b : i32
      %is_first = arith.cmpi slt, %i, %j : i32
      %tie = arith.andi %is_equal, %is_first : i1
      %wins = arith.ori %is_greater, %tie : i1
      %value = arith.select %wins, %a, %b : i32
      %where = arith.select %wins, %i, %j : i32
      "tile.yield"(%value, %where) : (i32, i32) -> ()
    }) {along = 0} : (!words, !words) -> (i32, i32)
    "tile.store"(%x, %true, %best#1) : (i32, i1, i32) -> ()
    return
  }
}
