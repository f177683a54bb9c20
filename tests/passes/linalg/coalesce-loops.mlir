// Eight trips of 128 lanes, with a partial sum in each lane, become one tile of 1024 that is reduced
// at once. If the update is not the reduction's combiner, the loop stays. Only loops inside the grid
// loop are coalesced.
// RUN: trihex compile --run-pass=coalesce-loops %s | FileCheck %s
// RUN: sed 's/addf %%partial/subf %%partial/' %s | trihex compile --run-pass=coalesce-loops - -o - 2>&1 | FileCheck %s --check-prefix=OTHER

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = f32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %block = arith.constant 128 : i32
    %size = arith.constant 1024 : i32
    %other = arith.constant 0.0 : f32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %zeros = arith.constant dense<0.0> : tensor<128xf32, [0]>
    %begin = "tile.row_begin"() : () -> i32
    %end = "tile.row_end"() : () -> i32
    // CHECK: scf.for
    // CHECK-NOT: scf.for
    // CHECK: %[[X:.*]] = "tile.load"({{.*}} -> tensor<1024xf32
    // CHECK: linalg.reduce ins(%[[X]] :
    // OTHER: scf.for {{.*}} step %c128_i32 iter_args({{.*}} -> (tensor<128xf32
    scf.for %program = %begin to %end step %one : i32 {
      %sums = scf.for %start = %zero to %size step %block iter_args(%partial = %zeros)
          -> tensor<128xf32, [0]> : i32 {
        %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
            outs(%empty : tensor<128xi32, [0]>) {
        ^bb0(%out: i32):
          %index = linalg.index 0 : index
          %lane = arith.index_cast %index : index to i32
          %i = arith.addi %start, %lane : i32
          %offset = arith.muli %i, %four : i32
          %address = arith.addi %x, %offset : i32
          linalg.yield %address : i32
        } -> tensor<128xi32, [0]>
        %values = "tile.load"(%at, %true, %other) : (tensor<128xi32, [0]>, i1, f32) -> tensor<128xf32, [0]>
        %next = arith.addf %partial, %values : tensor<128xf32, [0]>
        scf.yield %next : tensor<128xf32, [0]>
      }
      %total = "tile.reduce"(%sums) ({
      ^bb0(%left: f32, %right: f32):
        %both = arith.addf %left, %right : f32
        "tile.yield"(%both) : (f32) -> ()
      }) {along = 0} : (tensor<128xf32, [0]>) -> f32
      "tile.store"(%x, %true, %total) : (i32, i1, f32) -> ()
    }
    return
  }
}
