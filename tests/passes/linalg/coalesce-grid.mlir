// The grid loop and its block of 128 become one loop over elements, and the mask its bound. The kernel
// as it was written is kept in the first arm of a branch. With a print, the order of programs shows,
// so the loop stays as it is.
// RUN: trihex compile --run-pass=coalesce-grid %s | FileCheck %s
// RUN: sed 's|// PRINTS:||' %s | trihex compile --run-pass=coalesce-grid - -o - 2>&1 | FileCheck %s --check-prefix=ORDERED

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %block = arith.constant 128 : i32
    %size = arith.constant 1000 : i32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %begin = "tile.row_begin"() : () -> i32
    %end = "tile.row_end"() : () -> i32
    // CHECK: trihex.block = 128
    // CHECK: %[[END:.*]] = arith.minsi %{{.*}}, %c1000_i32
    // CHECK: "tile.store"({{.*}} : (tensor<128xi32
    // CHECK: } else {
    // CHECK: scf.for %[[POSITION:.*]] = %{{.*}} to %[[END]] step %c1_i32
    // CHECK: %[[OFFSET:.*]] = arith.muli %[[POSITION]], %c4_i32
    // CHECK: %[[AT:.*]] = arith.addi %{{.*}}, %[[OFFSET]]
    // CHECK: "tile.store"(%[[AT]], %true, %c1_i32) : (i32, i1, i32)
    scf.for %program = %begin to %end step %one : i32 {
      %start = arith.muli %program, %block : i32
      %no_mask = tensor.empty() : tensor<128xi1, [0]>
      %at, %mask = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
          outs(%empty, %no_mask : tensor<128xi32, [0]>, tensor<128xi1, [0]>) {
      ^bb0(%out: i32, %out_mask: i1):
        %index = linalg.index 0 : index
        %lane = arith.index_cast %index : index to i32
        %i = arith.addi %start, %lane : i32
        %offset = arith.muli %i, %four : i32
        %address = arith.addi %x, %offset : i32
        %is_inside = arith.cmpi slt, %i, %size : i32
        linalg.yield %address, %is_inside : i32, i1
      } -> (tensor<128xi32, [0]>, tensor<128xi1, [0]>)
      "tile.store"(%at, %mask, %one) : (tensor<128xi32, [0]>, tensor<128xi1, [0]>, i32) -> ()
      // PRINTS: "tile.print"() {prefix = "here", flags = 0} : () -> ()
      // ORDERED: "tile.store"({{.*}} : (tensor<128xi32
      // ORDERED-NOT: tile.store
    }
    return
  }
}
