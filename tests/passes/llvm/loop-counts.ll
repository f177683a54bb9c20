; A counter that may start below zero is hidden from the hardware-loop pass. One from zero is not.
; RUN: trihex compile --run-pass=loop-counts %s | FileCheck %s

; CHECK-LABEL: @from_anywhere
; CHECK: %[[ZERO:.*]] = call i32 asm "$0 = #0"
; CHECK: %[[HIDDEN:.*]] = xor i32 %next, %[[ZERO]]
; CHECK-NEXT: icmp slt i32 %[[HIDDEN]], %end
define void @from_anywhere(i32 %start, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [%start, %entry], [%next, %loop]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %end
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @from_zero
; CHECK-NOT: asm
; CHECK: icmp slt i32 %next, %end
define void @from_zero(i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %end
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
