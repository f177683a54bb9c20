// A parallel loop says so to LLVM, and the loop of a slow path is not to be pipelined.
// RUN: trihex compile --run-pass=loop-metadata %s | FileCheck %s
// CHECK-DAG: #[[PARALLEL:.*]] = #llvm.loop_annotation<parallelAccesses
// CHECK-DAG: #llvm.loop_pipeline<disable = true>
// CHECK-DAG: #[[COLD:.*]] = #llvm.loop_annotation<pipeline
// CHECK: loop_annotation = #[[PARALLEL]]}
// CHECK: scf.if
// CHECK: loop_annotation = #[[COLD]]}

module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "k", trihex.arguments = []} {
  func.func @trihex_row(%data: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32, %z: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %failed = "hvx.speculate"() ({
      scf.for %i = %begin to %end step %c1 : i32 {
      } {hvx.parallel}
      "hvx.done"() : () -> ()
    }) : () -> i1
    scf.if %failed {
      scf.for %i = %begin to %end step %c1 : i32 {
      } {hvx.parallel}
    }
    return %c0 : i32
  }
}
