; A qfloat stays one only on its way to a qfloat instruction, and only from v79 on.
; RUN: trihex compile --run-pass=qfloat-moves --board=v79 %s | FileCheck %s
; RUN: trihex compile --run-pass=qfloat-moves --board=v73 %s | FileCheck %s --check-prefix=V73
; V73: vror.128B(<32 x i32> %sum,

; CHECK-LABEL: @shuffled
; CHECK: [[IEEE:%.*]] = call {{.*}}vconv.sf.qf32.128B(<32 x i32> %sum)
; CHECK: vror.128B(<32 x i32> [[IEEE]],
; CHECK: vadd.qf32.mix.128B(<32 x i32> %sum, <32 x i32> %moved)
define <32 x i32> @shuffled(<32 x i32> %a) {
  %sum = call <32 x i32> @llvm.hexagon.V6.vadd.sf.128B(<32 x i32> %a, <32 x i32> %a)
  %moved = call <32 x i32> @llvm.hexagon.V6.vror.128B(<32 x i32> %sum, i32 64)
  %total = call <32 x i32> @llvm.hexagon.V6.vadd.qf32.128B(<32 x i32> %moved, <32 x i32> %sum)
  %result = call <32 x i32> @llvm.hexagon.V6.vconv.sf.qf32.128B(<32 x i32> %total)
  ret <32 x i32> %result
}

; CHECK-LABEL: @across_a_call
; CHECK: [[IEEE:%.*]] = call {{.*}}vconv.sf.qf32
; CHECK-NEXT: call void @other
; CHECK-NEXT: ret <32 x i32> [[IEEE]]
declare void @other()
define <32 x i32> @across_a_call(<32 x i32> %a) {
  %sum = call <32 x i32> @llvm.hexagon.V6.vadd.sf.128B(<32 x i32> %a, <32 x i32> %a)
  call void @other()
  %result = call <32 x i32> @llvm.hexagon.V6.vconv.sf.qf32.128B(<32 x i32> %sum)
  ret <32 x i32> %result
}

; A running sum starts from a true zero, and is converted after its loop.
; CHECK-LABEL: @carried
; CHECK: asm sideeffect "{ $0.qf32 = vadd
; CHECK: {{^}}loop:
; CHECK-NOT: vconv
; CHECK: {{^}}done:
; CHECK: vconv.sf.qf32
define void @carried(ptr %at, <32 x i32> %term, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <32 x i32> [ zeroinitializer, %entry ], [ %more, %loop ]
  %more = call <32 x i32> @llvm.hexagon.V6.vadd.qf32.mix.128B(<32 x i32> %sum, <32 x i32> %term)
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  store <32 x i32> %more, ptr %at
  ret void
}
