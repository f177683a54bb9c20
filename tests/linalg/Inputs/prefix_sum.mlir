#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "prefix_sum", trihex.arguments = [
    {name = "x", type = i32, pointer, read, written}, {name = "n", type = i32}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %n = "tile.argument"() {index = 1} : () -> i32
    "tile.known"(%n) {min = 0, max = 100, trailing_zeros = 0} : (i32) -> ()
    %i = "tile.axis"(%n) {name = 7, capacity = 100} : (i32) -> index
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %four = arith.constant 4 : i32
    %empty = tensor.empty(%i) : tensor<?xi32, [7]>
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%empty : tensor<?xi32, [7]>) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %position = arith.index_cast %index : index to i32
      %offset = arith.muli %position, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %address : i32
    } -> tensor<?xi32, [7]>
    %values = "tile.load"(%at, %true, %zero) : (tensor<?xi32, [7]>, i1, i32) -> tensor<?xi32, [7]>
    %sums = "tile.scan"(%values) ({
    ^bb0(%left: i32, %right: i32):
      %sum = arith.addi %left, %right : i32
      "tile.yield"(%sum) : (i32) -> ()
    }) {along = 7, reverse = 0} : (tensor<?xi32, [7]>) -> tensor<?xi32, [7]>
    "tile.store"(%at, %true, %sums) : (tensor<?xi32, [7]>, i1, tensor<?xi32, [7]>) -> ()
    return
  }
}
