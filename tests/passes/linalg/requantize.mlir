// A scaled integer that is rounded and clamped to a byte needs no floats, but in a rare branch for the
// scales that do not fit. Fast math keeps the floats, unless the board has none.
// RUN: trihex compile --run-pass=requantize %s | FileCheck %s
// RUN: trihex compile --run-pass=requantize --math=fast --board=v66 %s | FileCheck %s
// RUN: trihex compile --run-pass=requantize --math=fast %s | FileCheck %s --check-prefix=FAST

#each = affine_map<(d0) -> (d0)>
!words = tensor<128xi32, [0]>
!bytes = tensor<128xi8, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [{name = "x", type = i32, pointer, read, written}, {name = "scale", type = f32}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %scale = "tile.argument"() {index = 1} : () -> f32
    %begin = "tile.row_begin"() : () -> i32
    %end = "tile.row_end"() : () -> i32
    %true = arith.constant true
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %low = arith.constant -128.0 : f32
    %high = arith.constant 127.0 : f32
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %no_words = tensor.empty() : !words
    %no_bytes = tensor.empty() : !bytes
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%no_words : !words) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %address : i32
    } -> !words
    // CHECK: scf.if
    // CHECK: math.roundeven
    // CHECK: } else {
    // CHECK-NOT: arith.mulf
    // CHECK: hvx.round_product
    // CHECK: trihex.rare
    // FAST-NOT: hvx.round_product
    scf.for %program = %begin to %end step %one : i32 {
      %sums = "tile.load"(%at, %true, %one) : (!words, i1, i32) -> !words
      %levels = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
          ins(%sums : !words) outs(%no_bytes : !bytes) {
      ^bb0(%sum: i32, %out: i8):
        %float = arith.sitofp %sum : i32 to f32
        %scaled = arith.mulf %float, %scale : f32
        %rounded = math.roundeven %scaled : f32
        %above = arith.maximumf %rounded, %low : f32
        %within = arith.minimumf %above, %high : f32
        %level = arith.fptosi %within : f32 to i8
        linalg.yield %level : i8
      } -> !bytes
      "tile.store"(%at, %true, %levels) : (!words, i1, !bytes) -> ()
    }
    return
  }
}
