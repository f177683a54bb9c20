; A splat of a constant, and a half of a pair just combined, fold. A splat of a variable stays.
; RUN: trihex compile --run-pass=fold-intrinsics %s | FileCheck %s

define void @kernel(ptr %out, i32 %n, <32 x i32> %high, <32 x i32> %low) {
  ; CHECK: store <32 x i32> splat (i32 65537), ptr %out
  %ones = call <32 x i32> @llvm.hexagon.V6.lvsplath.128B(i32 1)
  store <32 x i32> %ones, ptr %out

  ; CHECK: store <32 x i32> %low, ptr %out
  %pair = call <64 x i32> @llvm.hexagon.V6.vcombine.128B(<32 x i32> %high, <32 x i32> %low)
  %half = call <32 x i32> @llvm.hexagon.V6.lo.128B(<64 x i32> %pair)
  store <32 x i32> %half, ptr %out

  ; CHECK: store <32 x i32> %variable, ptr %out
  %variable = call <32 x i32> @llvm.hexagon.V6.lvsplatw.128B(i32 %n)
  store <32 x i32> %variable, ptr %out
  ret void
}
