; The loop becomes one block that tests at its end, and the invariant product leaves it.
; RUN: trihex compile --run-pass=hoist %s | FileCheck %s

; CHECK: %square = mul i32 %n, %n
; CHECK: {{^}}body:
; CHECK-NOT: mul
; CHECK: store i32 %square
; CHECK: %[[MORE:.*]] = icmp slt i32 %next, %n
; CHECK-NEXT: br i1 %[[MORE]], label %body,
define void @kernel(ptr %out, i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  %square = mul i32 %n, %n
  %at = getelementptr i32, ptr %out, i32 %i
  store i32 %square, ptr %at
  %next = add i32 %i, 1
  br label %head
exit:
  ret void
}
