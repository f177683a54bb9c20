// After an assert that a loaded index is in [0, 100), its users see that range. An index that is not
// asserted to be positive is left alone.
// RUN: trihex compile --run-pass=assume-asserts %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written},
    {name = "y", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %y = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %size = arith.constant 100 : i32
    // CHECK: %[[INDEX:.*]] = "tile.load"
    // CHECK-DAG: %[[CHECKED:.*]] = "tile.assume"(%[[INDEX]]) {max = 99 : i64, min = 0 : i64
    // CHECK-DAG: "tile.assert"
    // CHECK: "tile.store"({{.*}}, %[[CHECKED]])
    %index = "tile.load"(%x, %true, %zero) : (i32, i1, i32) -> i32
    %above = arith.cmpi sge, %index, %zero : i32
    %below = arith.cmpi slt, %index, %size : i32
    %is_inside = arith.andi %above, %below : i1
    "tile.assert"(%is_inside) {status = 1, message = "out of range"} : (i1) -> ()
    "tile.store"(%y, %true, %index) : (i32, i1, i32) -> ()
    // CHECK: %[[SIGNED:.*]] = "tile.load"
    // CHECK: "tile.store"({{.*}}, %[[SIGNED]])
    %signed = "tile.load"(%y, %true, %zero) : (i32, i1, i32) -> i32
    %is_small = arith.cmpi slt, %signed, %size : i32
    "tile.assert"(%is_small) {status = 1, message = "too large"} : (i1) -> ()
    "tile.store"(%x, %true, %signed) : (i32, i1, i32) -> ()
    return
  }
}
