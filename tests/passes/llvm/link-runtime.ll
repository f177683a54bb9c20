; The launch becomes the only global function. With no HVX float, any core is accepted.
; RUN: trihex compile --run-pass=link-runtime %s | FileCheck %s

; CHECK-DAG: define internal i32 @trihex_row(
; CHECK-DAG: define dso_local i32 @trihex_run(
; CHECK-DAG: define internal {{.*}}i32 @trihex_rows(
; CHECK-DAG: define internal i32 @trihex_is_wrong_core() {{.*}}{{[[:space:]]+}}ret i32 0
define i32 @trihex_row(ptr %args, ptr %launch, i32 %begin, i32 %end, i32 %y, i32 %z) {
  ret i32 0
}
