// The kernel as it was written becomes a rare branch, taken if the arguments may alias. If the test is
// known to be false, only the regridded body is left.
// RUN: trihex compile --run-pass=add-fallback %s | FileCheck %s
// RUN: sed 's/if %may_alias/if %false/' %s | trihex compile --run-pass=add-fallback - -o - 2>&1 | FileCheck %s --check-prefix=NEVER

module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.block = 0, trihex.multiple = 0, trihex.arguments = [
    {name = "x", type = i32, pointer, read, written},
    {name = "y", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %y = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %false = arith.constant false
    %as_written = arith.constant 1 : i32
    %regridded = arith.constant 2 : i32
    // CHECK-NOT: trihex.block
    // CHECK: %[[TEST:.*]] = arith.cmpi eq
    // CHECK: scf.if %[[TEST]]
    // CHECK-NEXT: "tile.store"({{.*}}%c1_i32)
    // CHECK-NEXT: } else {
    // CHECK-NEXT: "tile.store"({{.*}}%c2_i32)
    // CHECK-NEXT: } {trihex.rare}
    // NEVER-NOT: {{scf.if|tile.store}}
    // NEVER: "tile.store"({{.*}}%c2_i32)
    %may_alias = arith.cmpi eq, %x, %y : i32
    scf.if %may_alias {
      "tile.store"(%y, %true, %as_written) : (i32, i1, i32) -> ()
    } else {
      "tile.store"(%y, %true, %regridded) : (i32, i1, i32) -> ()
    }
    return
  }
}
