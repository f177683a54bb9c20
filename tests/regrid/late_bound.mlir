// A mask may end at a value that the same block works out. Its axis gets that length, unless it is
// in use before the value is known.
// RUN: trihex compile --report %s -o %t.o 2>&1 | FileCheck %s
// RUN: sed 's|// EARLY:||' %s | trihex compile --report - -o %t.o 2>&1 | FileCheck %s --check-prefix=USED
// CHECK: mask: becomes the length of its axis, at most 256
// USED-NOT: mask: becomes
!p = tensor<256x!tt.ptr<i32>>
tt.func @k(%lengths: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %i = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %first = tt.splat %out : !tt.ptr<i32> -> !p
  %at = tt.addptr %first, %i : !p, tensor<256xi32>
  // EARLY: %old = tt.load %at : !p
  %j = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
  %base = tt.splat %lengths : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
  %each = tt.addptr %base, %j : tensor<4x!tt.ptr<i32>>, tensor<4xi32>
  %all = tt.load %each : tensor<4x!tt.ptr<i32>>
  %longest = "tt.reduce"(%all) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %c = arith.maxsi %a, %b : i32
    tt.reduce.return %c : i32
  }) : (tensor<4xi32>) -> i32
  %end = tt.splat %longest : i32 -> tensor<256xi32>
  %live = arith.cmpi slt, %i, %end : tensor<256xi32>
  tt.store %at, %i, %live : !p
  // EARLY: tt.store %at, %old, %live : !p
  tt.return
}
