// An axis of 128 that is masked past 100 becomes an axis of 100, with no mask. If a store that is not
// masked could observe the other 28 positions, the axis stays.
// RUN: trihex compile --run-pass=mask-to-bounds %s | FileCheck %s
// RUN: sed 's|// UNMASKED:||' %s | trihex compile --run-pass=mask-to-bounds - -o - 2>&1 | FileCheck %s --check-prefix=OBSERVED

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %size = arith.constant 100 : i32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %no_mask = tensor.empty() : tensor<128xi1, [0]>
    %at, %mask = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        outs(%empty, %no_mask : tensor<128xi32, [0]>, tensor<128xi1, [0]>) {
    ^bb0(%out: i32, %out_mask: i1):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %address = arith.addi %x, %offset : i32
      %is_inside = arith.cmpi slt, %i, %size : i32
      linalg.yield %address, %is_inside : i32, i1
    } -> (tensor<128xi32, [0]>, tensor<128xi1, [0]>)
    // CHECK: "tile.store"(%{{.*}}, %true, %c1_i32) {{.*}} : (tensor<100xi32
    // OBSERVED: "tile.store"({{.*}} : (tensor<128xi32, [0]>, tensor<128xi1
    "tile.store"(%at, %mask, %one) : (tensor<128xi32, [0]>, tensor<128xi1, [0]>, i32) -> ()
    // UNMASKED: "tile.store"(%at, %true, %four) : (tensor<128xi32, [0]>, i1, i32) -> ()
    return
  }
}
