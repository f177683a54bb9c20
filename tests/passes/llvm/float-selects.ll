; A select of floats chooses between their bits, unless its condition compares integers.
; RUN: trihex compile --run-pass=float-selects %s | FileCheck %s

; CHECK-LABEL: @by_floats
; CHECK: %[[B:.*]] = bitcast float %b to i32
; CHECK-NEXT: %[[A:.*]] = bitcast float %a to i32
; CHECK-NEXT: %[[BITS:.*]] = select i1 %less, i32 %[[B]], i32 %[[A]]
; CHECK-NEXT: %[[CHOSEN:.*]] = bitcast i32 %[[BITS]] to float
; CHECK: ret float %[[CHOSEN]]
define float @by_floats(float %a, float %b) {
  %less = fcmp olt float %a, %b
  %chosen = select i1 %less, float %b, float %a
  ret float %chosen
}

; CHECK-LABEL: @by_integers
; CHECK-NOT: bitcast
; CHECK: ret float %chosen
define float @by_integers(float %a, float %b, i32 %n) {
  %negative = icmp slt i32 %n, 0
  %chosen = select i1 %negative, float %b, float %a
  ret float %chosen
}
