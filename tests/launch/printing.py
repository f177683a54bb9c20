# tt.print's lines are Triton's: an index for each dimension, operands by number, pointers in hex.
# RUN: %python %s %t
import re

from support import npy, trihex, write_case

TEXT = """tt.func public @show(%p: !tt.ptr<i32>) {
  %all = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %tile = tt.reshape %all : tensor<32xi32> -> tensor<2x16xi32>
  %x = tt.load %p : !tt.ptr<i32>
  tt.print " tile: " {hex = false, isSigned = array<i32: 1>} : %tile : tensor<2x16xi32>
  tt.print " two: " {hex = false, isSigned = array<i32: 1, 0>} : %x, %p : i32, !tt.ptr<i32>
  tt.print " hex: " {hex = true, isSigned = array<i32: 1>} : %x : i32
  tt.print " alone" {hex = false, isSigned = array<i32>}
  tt.return
}"""
write_case("case", TEXT, [{"name": "p", "data": npy([-2], "<i4")}])
lines = trihex("run", "case", "--out", "out").stderr.splitlines()
lines = [line.removeprefix("pid (0, 0, 0) ") for line in lines if line.startswith("pid")]
assert lines[:32] == [f"idx ({i // 16}, {i % 16:2}) tile: {i}" for i in range(32)], lines
assert lines[32] == "idx () two: (operand 0) -2", lines
assert re.fullmatch(r"idx \(\) two: \(operand 1\) 0x[1-9a-f][0-9a-f]+", lines[33]), lines
assert lines[34:] == ["idx () hex: 0xfffffffe", "alone"], lines
