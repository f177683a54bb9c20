# Each rule of the reader refuses an op that breaks it, at the op's line.
# RUN: %python %s
import re
import subprocess

HEAD = """!v = tensor<8xf32>
!m = tensor<8x8xf32>
!ps = tensor<8x!tt.ptr<f32>>
tt.func private @id(%x: f32) -> f32 { tt.return %x : f32 }
tt.func @k(%p: !tt.ptr<f32>, %f: f32, %i: i32, %l: i64, %b: i1) {
  %v = tt.splat %f : f32 -> !v
  %m = tt.splat %f : f32 -> !m
  %is = tt.splat %i : i32 -> tensor<8xi32>
  %ps = tt.splat %p : !tt.ptr<f32> -> !ps
  %w = tt.make_tensor_ptr %p, [%l], [%l], [%i] {order = array<i32: 0>} : <!v>
  %d = tt.make_tensor_descriptor %p, [%i], [%l] : <f32>, <!v>
"""


def reduce(body, result="f32", arguments="%x: f32, %y: f32"):
    return f'%r = "tt.reduce"(%v) <{{axis = 0 : i32}}> ({{ ^bb0({arguments}): {body} }}) : (!v) -> {result}'


REFUSALS = {
    # Syntax
    "%r = tt.get_program_id w : i32": "has no keyword 'w'",
    "%r = tt.splat %f : f32": "lacks a type",
    "%r = tt.addptr %p, %i, %i : !tt.ptr<f32>, i32": "has 3 operands, but types for 2",
    "%r = tt.splat %f : f32 -> tensor<?xf32>": "constant dimensions",
    "%r = tt.splat %f : f32 -> !nothing": "unknown type '!nothing'",
    'tt.assert %b, "open : i1': "this string does not end",
    "tt.store %p, %f) : !tt.ptr<f32>": "expected '}' before this ')'",
    "%r = ttg.convert_layout %v : !v -> !v": "belongs to TritonGPU IR",
    "%r = tt.splat %f : f32 -> tensor<8xf32, #blocked>": "TritonGPU IR",
    # Types and dialects
    "%r = arith.constant 1 : i128": "i128 is not a type of TTIR",
    "%r = arith.constant dense<1> : vector<4xi32>": "is not a type of TTIR",
    "%r = arith.constant dense<> : tensor<0xi32>": "dimensions of 1 or more",
    "%r = arith.constant sparse<[[0]], [1]> : tensor<4xi32>": "must be written dense",
    "%r = tensor.empty() : !v": "unknown op 'tensor.empty'",
    '%r = "tt.softmax"(%v) : (!v) -> !v': "unknown op 'tt.softmax'",
    "%r = arith.addf %v, %m : !v": "expects different type",
    # Operands, results and attributes
    '%r = "tt.splat"() : () -> !v': "too few operands",
    '%r = "tt.splat"(%f, %f) : (f32, f32) -> !v': "too many operands",
    "%r = tt.addptr %p, %f : !tt.ptr<f32>, f32": "operand 2 of 'tt.addptr' must be integers, not f32",
    "%r = tt.splat %i : i32 -> !v": "of one element type",
    '%r = "tt.get_program_id"() : () -> i32': "lacks its 'axis'",
    '%r = "tt.get_program_id"() {axis = "x"} : () -> i32': "must be an integer",
    '%r = "tt.get_program_id"() {axis = 3 : i32} : () -> i32': "is out of range",
    # Shapes
    "%r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<8xi32>": "end - start elements",
    "%r = tt.expand_dims %v {axis = 0 : i32} : !v -> tensor<8x1xf32>": "a dimension of 1 at its axis",
    "%r = tt.broadcast %v : !v -> tensor<16xf32>": "only stretch dimensions of 1",
    "%r = tt.reshape %v : !v -> !m": "keep the number of elements",
    "%r = tt.trans %m {order = array<i32: 1, 1>} : !m -> !m": "names each axis once",
    "%r = tt.cat %v, %v : !v -> !v": "along axis 0",
    "%r = tt.join %v, %v : !v -> !m": "a last dimension of 2",
    "%r, %s = tt.split %m : !m -> !v": "a last dimension of 2",
    "%r = tt.unsplat %v : !v": "a tensor of one element",
    "%r = tt.gather %m[%is] {axis = 0 : i32} : (!m, tensor<8xi32>) -> !v": "only along its axis",
    "%r = tt.dot %v, %v, %v : !v * !v -> !v": "at least 2",
    "%r = tt.bitcast %f : f32 -> i64": "keep the number of bits",
    "%r = tt.bitcast %p : !tt.ptr<f32> -> i64": "cannot mix pointers and numbers",
    # Memory
    '"tt.store"(%ps, %is) : (!ps, tensor<8xi32>) -> ()': "that its pointers point to",
    '%r = "tt.load"(%ps, %b) : (!ps, i1) -> !v': "a mask of its pointers' shape",
    "%r = tt.atomic_rmw xor, relaxed, gpu, %p, %f : (!tt.ptr<f32>, f32) -> f32": "does not suit its type",
    "%r = tt.load %w {boundaryCheck = array<i32: 1>} : !tt.ptr<!v>": "boundaryCheck axis",
    "%r = tt.advance %w, [%i, %i] : <!v>": "an offset for each axis",
    "%r = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<!v> -> !v": "an index for each axis",
    "%r = tt.reinterpret_tensor_descriptor %p : !tt.ptr<f32> to !tt.tensordesc<!v>": "tensor maps",
    # Regions and calls
    reduce("tt.reduce.return %x : f32", result="!v"): "does not follow from its operand",
    reduce("tt.reduce.return %x : f32", arguments="%x: f32"): "two region arguments",
    reduce("tt.reduce.return %i : i32"): "an element of each of its op's results",
    reduce("tt.scan.return %x : f32"): "its own return op",
    reduce(
        "%a = arith.negf %c : f32 %c = arith.negf %x : f32 tt.reduce.return %a : f32"
    ): "before it is defined",
    "%r = tt.call @id(%i) : (i32) -> f32": "is called as (i32) -> f32, but defined as (f32) -> f32",
    # Externs and rounding
    '%r = tt.extern_elementwise %i {symbol = "__nv_expf"} : (i32) -> f32': "does not take or give",
    "%r = arith.truncf %f upward : f32 to f16": "to nearest even or toward zero",
}
WHOLE_FILES = {
    "tt.func @k(%x: f32) -> f32 { tt.return %x : f32 }": "a kernel cannot return a value",
    "tt.func @k(%x: tensor<4xf32>) { tt.return }": "takes only numbers and pointers",
    "tt.func @k(%x: !tt.tensordesc<tensor<4xf32>>) { tt.return }": "its sizes and strides after it",
    "module { tt.func @k() { tt.return } } module {}": "holds several modules",
    "%c = arith.constant 1 : i32": "stands outside any tt.func",
    'module attributes {trihex.version = "any", trihex.stage = "later"} {}': "'trihex.stage' must be",
}


def compile_text(text):
    command = ["trihex", "compile", "--emit=ttir", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


assert compile_text(HEAD + "tt.return }").returncode == 0
cases = [(HEAD + op + "\ntt.return }", HEAD.count("\n") + 1, x) for op, x in REFUSALS.items()]
cases += [(text, 1, message) for text, message in WHOLE_FILES.items()]
failures = []
for text, line, message in cases:
    result = compile_text(text)
    pattern = rf".*:{line}:\d+: error: .*{re.escape(message)}.*\n"
    if result.returncode != 1 or not re.fullmatch(pattern, result.stderr):
        failures.append(f"wanted '{message}', got status {result.returncode}: {result.stderr}")
assert not failures, "\n".join(failures)
