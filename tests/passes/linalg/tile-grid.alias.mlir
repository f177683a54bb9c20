// Tiles that end with a row of 30 may split a block of 8, so a copy from x to y gets a run-time test of
// whether the two overlap. The loop as it was runs if they do.
// RUN: trihex compile --run-pass=tile-grid %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.block = 8, trihex.multiple = 1, trihex.arguments = [
    {name = "x", type = i32, pointer, read, written},
    {name = "y", type = i32, pointer, read, written},
    {name = "n", type = i32}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %y = "tile.argument"() {index = 1} : () -> i32
    %n = "tile.argument"() {index = 2} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %width = arith.constant 30 : i32
    "tile.known"(%n) {min = 0, max = 6000, trailing_zeros = 0} : (i32) -> ()
    // CHECK: %[[OVERLAP:.*]] = arith.cmpi ult
    // CHECK: scf.if %[[OVERLAP]]
    // CHECK: "tile.store"({{.*}} : (i32, i1, i32)
    // CHECK: } else {
    // CHECK: scf.while
    // CHECK: "tile.store"({{.*}}strides = ["120", "4"]
    // CHECK: trihex.on_overlap
    scf.for %position = %zero to %n step %one : i32 {
      %row = arith.divui %position, %width : i32
      %from_offset = arith.muli %row, %four : i32
      %from = arith.addi %x, %from_offset : i32
      %to_offset = arith.muli %position, %four : i32
      %to = arith.addi %y, %to_offset : i32
      %value = "tile.load"(%from, %true, %zero) : (i32, i1, i32) -> i32
      "tile.store"(%to, %true, %value) : (i32, i1, i32) -> ()
    }
    return
  }
}
