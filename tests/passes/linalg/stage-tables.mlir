// A gather by a loaded byte becomes a load of the entries in use, and an extract.
// RUN: trihex compile --run-pass=stage-tables %s | FileCheck %s
// RUN: trihex compile --run-pass=stage-tables --no-hvx %s | FileCheck %s --check-prefix=SCALAR
// SCALAR-NOT: tile.extract

#each = affine_map<(d0) -> (d0)>
!words = tensor<1024xi32, [0]>
!bytes = tensor<1024xi8, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i8, pointer, read, written}, {name = "table", type = i8, pointer, read}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %table = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %other = arith.constant 0 : i8
    %axis = "tile.axis"() {name = 0, capacity = 1024} : () -> index
    %empty = tensor.empty() : !words
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%empty : !words) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %address = arith.addi %x, %i : i32
      linalg.yield %address : i32
    } -> !words
    %keys = "tile.load"(%at, %true, %other) : (!words, i1, i8) -> !bytes
    %entries = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%keys : !bytes) outs(%empty : !words) {
    ^bb0(%key: i8, %out: i32):
      %offset = arith.extui %key : i8 to i32
      %address = arith.addi %table, %offset : i32
      linalg.yield %address : i32
    } -> !words
    // CHECK: arith.minui
    // CHECK: arith.maxui
    // CHECK: %[[TABLE:.*]] = "tile.load"{{.*}} strides = ["1"]{{.*}} -> tensor<256xi8
    // CHECK: "tile.extract"(%[[TABLE]],
    %found = "tile.load"(%entries, %true, %other) : (!words, i1, i8) -> !bytes
    "tile.store"(%at, %true, %found) : (!words, i1, !bytes) -> ()
    return
  }
}
