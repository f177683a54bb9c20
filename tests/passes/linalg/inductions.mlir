// A pointer that gains 12 each trip follows from the counter. A value that is tripled stays carried.
// RUN: trihex compile --run-pass=inductions %s | FileCheck %s

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written},
    {name = "n", type = i32}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %n = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %twelve = arith.constant 12 : i32
    // CHECK: scf.for %[[I:.*]] = {{.*}} iter_args(%[[POWER:.*]] = %c1_i32) -> (i32)
    // CHECK: %[[OFFSET:.*]] = arith.muli %[[I]], %c12_i32
    // CHECK: %[[AT:.*]] = arith.addi %{{.*}}, %[[OFFSET]]
    // CHECK: "tile.store"(%[[AT]], %true, %[[POWER]])
    %last:2 = scf.for %i = %zero to %n step %one iter_args(%at = %x, %power = %one) -> (i32, i32) : i32 {
      "tile.store"(%at, %true, %power) : (i32, i1, i32) -> ()
      %next = arith.addi %at, %twelve : i32
      %tripled = arith.muli %power, %three : i32
      scf.yield %next, %tripled : i32, i32
    }
    return
  }
}
