/* Only the code from KERNEL_ADDRESS (plan.h) on is counted, so the harness goes below it. Sections
 * must not share one of QEMU's 64 KiB pages. */
ENTRY(_start)
SECTIONS
{
    .harness 0x20000 : { *trihex/harness.o(.text .text.*) }
    .data 0x30000 : { *(.got .got.plt .data .data.*) }
    .bss 0x40000 : { *(.bss .bss.*) }
    .text 0x100000 : { *(.text .text.* .rodata .rodata.*) }
}
