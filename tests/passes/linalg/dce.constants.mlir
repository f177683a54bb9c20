// The copy that a pass makes is folded, and an op that the folder cannot evaluate is left as it is.
// RUN: trihex compile --run-pass=dce %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %a = arith.constant 258 : i32
    %b = arith.constant 513 : i32
    // CHECK: %[[BYTES:.*]] = "hvx.max_bytes"
    // CHECK: "tile.store"({{.*}}, %[[BYTES]])
    // CHECK: "tile.store"({{.*}}, %c513_i32)
    %false = arith.constant false
    %loaded = "tile.load"(%x, %false, %a) : (i32, i1, i32) -> i32
    %bytes = "hvx.max_bytes"(%loaded, %b) : (i32, i32) -> i32
    "tile.store"(%x, %true, %bytes) : (i32, i1, i32) -> ()
    %larger = arith.maxui %loaded, %b : i32
    "tile.store"(%x, %true, %larger) : (i32, i1, i32) -> ()
    return
  }
}
