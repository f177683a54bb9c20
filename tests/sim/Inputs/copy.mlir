// Program x copies the word at byte `from + 4x` of `in` to byte `to + 4x` of `out`. It is written at
// the vector stage so that the accesses are exactly these, whatever the compiler would choose.
module attributes {trihex.version = "any", trihex.stage = "vector", trihex.name = "copy", trihex.arguments = [
    {name = "in", type = f32, pointer, read, divisibility = 16},
    {name = "out", type = f32, pointer, written},
    {name = "from", type = i32}, {name = "to", type = i32}]} {
  func.func @trihex_row(%args: !llvm.ptr, %launch: !llvm.ptr, %begin: i32, %end: i32, %y: i32,
                        %z: i32) -> i32 {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %at1 = llvm.getelementptr %args[4] : (!llvm.ptr) -> !llvm.ptr, i8
    %at2 = llvm.getelementptr %args[8] : (!llvm.ptr) -> !llvm.ptr, i8
    %at3 = llvm.getelementptr %args[12] : (!llvm.ptr) -> !llvm.ptr, i8
    %in = llvm.load %args : !llvm.ptr -> i32
    %out = llvm.load %at1 : !llvm.ptr -> i32
    %from = llvm.load %at2 : !llvm.ptr -> i32
    %to = llvm.load %at3 : !llvm.ptr -> i32
    %source_address = arith.addi %in, %from : i32
    %target_address = arith.addi %out, %to : i32
    %source = llvm.inttoptr %source_address : i32 to !llvm.ptr
    %target = llvm.inttoptr %target_address : i32 to !llvm.ptr
    scf.for %x = %begin to %end step %one : i32 {
      %p = llvm.getelementptr %source[%x] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      %q = llvm.getelementptr %target[%x] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      %word = llvm.load %p : !llvm.ptr -> i32
      llvm.store %word, %q : i32, !llvm.ptr
    }
    return %zero : i32
  }
}
