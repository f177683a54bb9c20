// A sum marked exact_on_integers also takes the maxima of its terms' bytes, and a rare branch adds the
// terms again in IEEE. Terms that are cast from i8 are added as integers. Fast math changes neither.
// RUN: trihex compile --run-pass=integer-sums %s | FileCheck %s
// RUN: trihex compile --run-pass=integer-sums --math=fast %s | FileCheck %s --check-prefix=FAST

#each = affine_map<(d0) -> (d0)>
module attributes {trihex.version = "any", trihex.stage = "linalg", trihex.name = "kernel",
  trihex.arguments = [
    {name = "x", type = f32, pointer, read, written}]} {
  func.func @trihex_row() {
    %x = "tile.argument"() {index = 0} : () -> i32
    %true = arith.constant true
    %four = arith.constant 4 : i32
    %other = arith.constant 0.0 : f32
    %no_byte = arith.constant 0 : i8
    %axis = "tile.axis"() {name = 0, capacity = 128} : () -> index
    %empty = tensor.empty() : tensor<128xi32, [0]>
    %at = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
        outs(%empty : tensor<128xi32, [0]>) {
    ^bb0(%out: i32):
      %index = linalg.index 0 : index
      %i = arith.index_cast %index : index to i32
      %offset = arith.muli %i, %four : i32
      %address = arith.addi %x, %offset : i32
      linalg.yield %address : i32
    } -> tensor<128xi32, [0]>
    %values = "tile.load"(%at, %true, %other) : (tensor<128xi32, [0]>, i1, f32) -> tensor<128xf32, [0]>
    // CHECK: arith.addf {{.*}}no_fixup
    // CHECK: hvx.max_bytes
    // CHECK: scf.if
    // CHECK: arith.addf {{.*}}exact
    // CHECK: trihex.rare
    // FAST-NOT: scf.if
    // FAST-COUNT-2: arith.addf
    %start = arith.constant dense<0.0> : tensor<f32>
    %reduced = linalg.reduce ins(%values : tensor<128xf32, [0]>) outs(%start : tensor<f32>)
        dimensions = [0] {exact_on_integers} (%left: f32, %right: f32) {
      %both = arith.addf %left, %right : f32
      linalg.yield %both : f32
    }
    %sum = tensor.extract %reduced[] : tensor<f32>
    "tile.store"(%x, %true, %sum) : (i32, i1, f32) -> ()
    // CHECK: linalg.reduce ins({{.*}} : tensor<128xi32
    // CHECK: %[[COUNT:.*]] = arith.sitofp %{{.*}} : i32 to f32
    // CHECK: "tile.store"({{.*}}, %[[COUNT]])
    %bytes = "tile.load"(%at, %true, %no_byte) : (tensor<128xi32, [0]>, i1, i8) -> tensor<128xi8, [0]>
    %terms = arith.sitofp %bytes : tensor<128xi8, [0]> to tensor<128xf32, [0]>
    %count = "tile.reduce"(%terms) ({
    ^bb0(%left: f32, %right: f32):
      %both = arith.addf %left, %right : f32
      "tile.yield"(%both) : (f32) -> ()
    }) {along = 0} : (tensor<128xf32, [0]>) -> f32
    "tile.store"(%x, %true, %count) : (i32, i1, f32) -> ()
    return
  }
}
