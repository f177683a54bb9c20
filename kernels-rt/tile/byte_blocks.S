/* The inner loops of the byte dots: blocks of four rows by one to four panels. They are written in
 * packets, since LLVM leaves one of every nine without a vrmpy.
 *
 * A step multiplies eight bytes of each row by two vectors of each panel: first the low words, and
 * then the high ones. It loads each operand of the next step in the packet that last reads it. */
#include "kernels-rt/tile/byte_blocks.h"

#define LEFT r0       /* taps after this one */
#define NEXT r1       /* the next block's place in the table */
#define AT r2         /* this tap's */
#define OFFSETS r3
#define EVEN_OUT r20  /* of rows 0 and 2 */
#define ODD_OUT r21
#define STEPS r22
#define STEPS_LESS_1 r23
#define TAPS_LESS_1 r26
#define TAP_BYTES r27
#define LAST r28      /* the last block's place in the table */
/* r4 to r7 point into the rows, r8 to r15 hold their bytes, and r16 to r19 point into the panels.
 * v24 to v27 hold what the next block's sums start from. */

/* Expands `op` for each panel: with whether it is the last, its pointer, its two vectors, and the
 * numbers of its four sums. */
.macro each_panel op
    \op (WIDTH == 1), r16, v16, v20, 0, 1, 2, 3
.if WIDTH > 1
    \op (WIDTH == 2), r17, v17, v21, 4, 5, 6, 7
.endif
.if WIDTH > 2
    \op (WIDTH == 3), r18, v18, v22, 8, 9, 10, 11
.endif
.if WIDTH > 3
    \op 1, r19, v19, v23, 12, 13, 14, 15
.endif
.endm

.macro multiply sum, columns, word
.if IS_SIGNED
    v\sum\().w += vrmpy(\columns\().ub, \word\().b)
.else
    v\sum\().uw += vrmpy(\columns\().ub, \word\().ub)
.endif
.endm

/* A block's last step goes back to the panel's start, by m0. */
.macro low_words is_last, panel, first, second, s0, s1, s2, s3
    {
    multiply \s0, \first, r8
    multiply \s1, \first, r10
.if ENDS_BLOCK
    \second = vmem(\panel++m0)
.else
    \second = vmem(\panel++#1)
.endif
    }{
    multiply \s2, \first, r12
    multiply \s3, \first, r14
    \first = vmem(\panel++#1)
    }
.endm

/* The last panel moves on by two rows, by m1. */
.macro store is_last, out, value
.if \is_last
    vmem(\out++m1) = \value
.else
    vmem(\out++#1) = \value
.endif
.endm

.macro high_words_01 is_last, panel, first, second, s0, s1, s2, s3
    {
    multiply \s0, \second, r9
    multiply \s1, \second, r11
.if ENDS_BLOCK
    store \is_last, EVEN_OUT, v\s0\().new
.elseif \is_last
    r11:10 = memd(r5++#8)
.endif
.if \is_last
    r9:8 = memd(r4++#8)
.endif
    }
.endm

.macro high_words_23 is_last, panel, first, second, s0, s1, s2, s3
    {
    multiply \s2, \second, r13
    multiply \s3, \second, r15
.if \is_last
    r13:12 = memd(r6++#8)
.endif
.if ENDS_BLOCK
    store \is_last, EVEN_OUT, v\s2\().new
    }
.elseif \is_last
    r15:14 = memd(r7++#8)
    }:endloop0
.else
    }
.endif
.endm

.macro step ends_block
.set ENDS_BLOCK, \ends_block
    each_panel low_words
    each_panel high_words_01
    each_panel high_words_23
.endm

/* A packet holds one store, so the odd rows follow, while the sums start again. */
.macro finish_01 is_last, panel, first, second, s0, s1, s2, s3
    {
    store \is_last, ODD_OUT, v\s1
    v\s1:\s0 = vcombine(v25, v24)
.if \is_last
    r11:10 = memd(r5++#8)
    NEXT = add(NEXT, #16)
.endif
    }
.endm

.macro finish_23 is_last, panel, first, second, s0, s1, s2, s3
    {
    store \is_last, ODD_OUT, v\s3
    v\s3:\s2 = vcombine(v27, v26)
.if \is_last
    r15:14 = memd(r7++#8)
    NEXT = minu(NEXT, LAST)
    }:endloop1
.else
    }
.endif
.endm

/* r24 is where the panel starts, and r25 how far the next one is. */
.macro start_panel is_last, panel, first, second, s0, s1, s2, s3
    { \first = vmem(r24+#0); \panel = add(r24, #128); r24 = add(r24, r25); v\s1:\s0 = vcombine(v25, v24) }
    { v\s3:\s2 = vcombine(v27, v26) }
.endm

.macro start_blocks
    { r17:16 = memd(r0+#BLOCKS_STARTS); r19:18 = memd(r0+#BLOCKS_COUNT) }
    { r9:8 = memd(r17+#0); r11:10 = memd(r17+#8); AT = r16; OFFSETS = add(r17, #16) }
    { v24 = vsplat(r8); v25 = vsplat(r9); r5:4 = memd(AT+#0); r7:6 = memd(AT+#8) }
    { v26 = vsplat(r10); v27 = vsplat(r11); r21:20 = memd(r0+#BLOCKS_OUT); r27:26 = memd(r0+#BLOCKS_TAPS) }
    { r16 = mpyi(r19, r26); LAST = addasl(AT, r18, #4); r25:24 = memd(r0+#BLOCKS_B); STEPS = r19 }
    { loop1(1f, r18); r17 = add(r21, r21); r9:8 = memd(r4++#8); r11:10 = memd(r5++#8) }
    { r16 = asl(r16, #8); r17 = add(r17, #-128 * (WIDTH - 1)); r13:12 = memd(r6++#8); r15:14 = memd(r7++#8) }
    { m1 = r17; r16 = sub(#128, r16); ODD_OUT = add(EVEN_OUT, r21); LAST = add(LAST, #-16) }
    { m0 = r16; NEXT = add(AT, #16); STEPS_LESS_1 = add(STEPS, #-1); TAPS_LESS_1 = add(r26, #-1) }
    { NEXT = minu(NEXT, LAST); p0 = cmp.eq(STEPS, #1) }
    each_panel start_panel
.endm

.macro routine name, width, is_signed
.set WIDTH, \width
.set IS_SIGNED, \is_signed
    .section .text.\name, "ax", @progbits
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    { allocframe(#48); memd(r29+#-16) = r17:16 }
    { memd(r29+#32) = r19:18; memd(r29+#24) = r21:20 }
    { memd(r29+#16) = r23:22; memd(r29+#8) = r25:24 }
    { memd(r29+#0) = r27:26 }
    start_blocks
1:  /* The last step of a tap loads from the next tap, so the pointers change before it. */
    { loop0(2f, STEPS_LESS_1); if (p0) jump:nt 3f; LEFT = TAPS_LESS_1; r25:24 = memd(OFFSETS++#8) }
2:  step 0
3:  { p1 = cmp.eq(LEFT, #0); if (p1.new) AT = NEXT; if (!p1.new) AT = add(AT, TAP_BYTES); LEFT = add(LEFT, #-1) }
    { loop0(2b, STEPS); if (!p1) jump:t 2b; r5:4 = memd(AT+#0); r7:6 = memd(AT+#8) }
    { v24 = vsplat(r24); v25 = vsplat(r25); r25:24 = memd(OFFSETS++#8) }
    { v26 = vsplat(r24); v27 = vsplat(r25) }
    step 1
    each_panel finish_01
    each_panel finish_23
    { r17:16 = memd(r29+#40); r19:18 = memd(r29+#32) }
    { r21:20 = memd(r29+#24); r23:22 = memd(r29+#16) }
    { r25:24 = memd(r29+#8); r27:26 = memd(r29+#0) }
    { dealloc_return }
    .size \name, . - \name
.endm

.irp width, 1, 2, 3, 4
    routine trihex_blocks_u8_\width, \width, 0
    routine trihex_blocks_i8_\width, \width, 1
.endr
