// A loop over 600 elements, whose address uses position / 30 and position % 30, becomes a tile of 20x30.
// The division is gone, and the store has a stride along each axis.
// RUN: trihex compile --run-pass=tile-grid %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.block = 8, trihex.multiple = 600, trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %width = arith.constant 30 : i32
    %pitch = arith.constant 128 : i32
    %size = arith.constant 600 : i32
    // CHECK-NOT: {{divui|remui}}
    // CHECK: "tile.store"({{.*}}strides = ["128", "4"]{{.*}} : (tensor<20x30xi32
    scf.for %position = %zero to %size step %one : i32 {
      %row = arith.divui %position, %width : i32
      %column = arith.remui %position, %width : i32
      %down = arith.muli %row, %pitch : i32
      %across = arith.muli %column, %four : i32
      %row_at = arith.addi %x, %down : i32
      %at = arith.addi %row_at, %across : i32
      "tile.store"(%at, %true, %one) : (i32, i1, i32) -> ()
    }
    return
  }
}
