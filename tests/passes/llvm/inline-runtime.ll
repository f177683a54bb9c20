; A routine marked alwaysinline is inlined and removed. Any other stays a call.
; RUN: trihex compile --run-pass=inline-runtime %s | FileCheck %s --implicit-check-not=@square

define internal i32 @square(i32 %n) alwaysinline {
  %product = mul i32 %n, %n
  ret i32 %product
}

define internal i32 @negate(i32 %n) {
  %negated = sub i32 0, %n
  ret i32 %negated
}

; CHECK-LABEL: @kernel
; CHECK-NEXT: %[[PRODUCT:.*]] = mul i32 %n, %n
; CHECK-NEXT: call i32 @negate(i32 %[[PRODUCT]])
define i32 @kernel(i32 %n) {
  %squared = call i32 @square(i32 %n)
  %result = call i32 @negate(i32 %squared)
  ret i32 %result
}
