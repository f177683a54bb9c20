// Three taps of exp(x) become one wider load, one exp and three extracts.
// RUN: trihex compile --run-pass=share-stencils %s | trihex compile - --run-pass=dce | FileCheck %s

#each = affine_map<(d0) -> (d0)>
!words = tensor<1024xi32, [0]>
!floats = tensor<1024xf32, [0]>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = f32, pointer, read}, {name = "y", type = f32, pointer, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %y = "tile.argument"() {index = 1} : () -> i32
    %true = arith.constant true
    %four = arith.constant 4 : i32
    %other = arith.constant 0.0 : f32
    %axis = "tile.axis"() {name = 0, capacity = 1024} : () -> index
    %empty = tensor.empty() : !words
    %at:4 = linalg.generic {indexing_maps = [#each, #each, #each, #each], iterator_types = ["parallel"]}
        outs(%empty, %empty, %empty, %empty : !words, !words, !words, !words) {
    ^bb0(%0: i32, %1: i32, %2: i32, %3: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %first = arith.addi %x, %offset : i32
      %second = arith.addi %first, %four : i32
      %third = arith.addi %second, %four : i32
      %result = arith.addi %y, %offset : i32
      linalg.yield %first, %second, %third, %result : i32, i32, i32, i32
    } -> (!words, !words, !words, !words)
    // CHECK: "tile.load"{{.*}} -> tensor<1026xf32
    // CHECK-NOT: tile.load
    // CHECK: math.exp
    // CHECK-NOT: math.exp
    // CHECK-COUNT-3: tile.extract
    // CHECK-NOT: math.exp
    %a = "tile.load"(%at#0, %true, %other) : (!words, i1, f32) -> !floats
    %b = "tile.load"(%at#1, %true, %other) : (!words, i1, f32) -> !floats
    %c = "tile.load"(%at#2, %true, %other) : (!words, i1, f32) -> !floats
    %exp_a = math.exp %a : !floats
    %exp_b = math.exp %b : !floats
    %exp_c = math.exp %c : !floats
    %two = arith.maximumf %exp_a, %exp_b : !floats
    %three = arith.maximumf %two, %exp_c : !floats
    "tile.store"(%at#3, %true, %three) : (!words, i1, !floats) -> ()
    return
  }
}
