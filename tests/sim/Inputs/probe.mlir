// Program x stores in out[x] the low bits of `out`'s address, after the ops that a test puts in the loop.
// These may use %scratch, %n and %x.
module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "probe", trihex.scratch_bytes = 256,
    trihex.arguments = [{name = "out", type = i32, pointer, read, written, divisibility = 1},
                        {name = "n", type = i32}]} {
  func.func @trihex_row(%args: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32,
                        %z: i32) -> i32 {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %line = arith.constant 127 : i32
    %n_field = llvm.getelementptr %args[4] : (!llvm.ptr) -> !llvm.ptr, i8
    %scratch_field = llvm.getelementptr %launch[16] : (!llvm.ptr) -> !llvm.ptr, i8
    %message_field = llvm.getelementptr %launch[28] : (!llvm.ptr) -> !llvm.ptr, i8
    %address = llvm.load %args : !llvm.ptr -> i32
    %out = llvm.inttoptr %address : i32 to !llvm.ptr
    %n = llvm.load %n_field : !llvm.ptr -> i32
    %scratch = llvm.load %scratch_field : !llvm.ptr -> !llvm.ptr
    scf.for %x = %begin to %end step %one : i32 {
      %result = arith.andi %address, %line : i32
      // STEP
      %at = llvm.getelementptr %out[%x] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      llvm.store %result, %at : i32, !llvm.ptr
    }
    return %zero : i32
  }
}
