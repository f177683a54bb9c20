; Dead code and the empty block of a replaced loop go, and equal constant pools merge.
; RUN: trihex compile --run-pass=tidy %s | FileCheck %s

; CHECK-COUNT-1: private unnamed_addr constant
; CHECK-NOT: constant
@first = private unnamed_addr constant [2 x i32] [i32 1, i32 2]
@second = private unnamed_addr constant [2 x i32] [i32 1, i32 2]

; CHECK-LABEL: @kernel
; CHECK-NEXT: entry:
; CHECK-NEXT: call void asm sideeffect "", "r,r"(ptr @[[POOL:.*]], ptr @[[POOL]])
; CHECK-NEXT: ret void
define void @kernel(i32 %n) {
entry:
  %unused = mul i32 %n, %n
  call void asm sideeffect "", "r,r"(ptr @first, ptr @second)
  br label %loop
loop:
  br label %exit
exit:
  ret void
}
