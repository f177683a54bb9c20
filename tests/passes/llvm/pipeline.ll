; A parallel vector loop becomes assembly whose iterations overlap: the example in modulo.c.
; A loop that calls a function is left to LLVM.
; RUN: trihex compile --run-pass=pipeline %s | sed 's/\\0A/\n/g; s/\\09//g' | FileCheck %s

; CHECK-LABEL: @overlapped
; CHECK: asm sideeffect "{
; CHECK-NEXT: v0.tmp=vmem(r0++#1)
; CHECK-NEXT: v1.w=vabs(v0.w)
; CHECK-NEXT: loop0(.Lkernel${:uid},#99)
; CHECK: .Lkernel${:uid}:
; CHECK-NEXT: {
; CHECK-NEXT: v0.tmp=vmem(r0++#1)
; CHECK-NEXT: v1.w=vabs(v0.w)
; CHECK-NEXT: v2=vnot(v1)
; CHECK-NEXT: vmem(r1++#1)=v2.new
; CHECK-NEXT: }:endloop0
; CHECK: v2=vnot(v1)
; CHECK-NEXT: vmem(r1++#1)=v2.new
; CHECK-NOT: br i1
define void @overlapped(ptr %in, ptr %out) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %from = getelementptr <32 x i32>, ptr %in, i32 %i
  %x = load <32 x i32>, ptr %from, align 128
  %size = call <32 x i32> @llvm.hexagon.V6.vabsw.128B(<32 x i32> %x)
  %y = call <32 x i32> @llvm.hexagon.V6.vnot.128B(<32 x i32> %size)
  %to = getelementptr <32 x i32>, ptr %out, i32 %i
  store <32 x i32> %y, ptr %to, align 128
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @calls
; CHECK-NOT: asm
; CHECK: call void @consume
; CHECK: br i1 %more, label %loop
define void @calls(ptr %in) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %x = load <32 x i32>, ptr %in, align 128
  call void @consume(<32 x i32> %x)
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

declare void @consume(<32 x i32>)

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}
