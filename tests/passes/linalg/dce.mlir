// An unused load goes, and a repeated one is reused. A load after a store stays.
// RUN: trihex compile --run-pass=dce %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written},
    {name = "y", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %y = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    // CHECK-NOT: tile.load
    // CHECK: %[[A:.*]] = "tile.load"(%[[X:[0-9]+]],
    // CHECK-NEXT: "tile.store"(%[[Y:[0-9]+]], %true, %[[A]])
    %unused = "tile.load"(%y, %true, %zero) : (i32, i1, i32) -> i32
    %first = "tile.load"(%x, %true, %zero) : (i32, i1, i32) -> i32
    %repeat = "tile.load"(%x, %true, %zero) : (i32, i1, i32) -> i32
    %larger = arith.maxsi %first, %repeat : i32
    "tile.store"(%y, %true, %larger) : (i32, i1, i32) -> ()
    // CHECK-NEXT: %[[B:.*]] = "tile.load"(%[[X]],
    // CHECK-NEXT: "tile.store"(%[[Y]], %true, %[[B]])
    %again = "tile.load"(%x, %true, %zero) : (i32, i1, i32) -> i32
    "tile.store"(%y, %true, %again) : (i32, i1, i32) -> ()
    return
  }
}
