/* Only the code from KERNEL_ADDRESS (plan.h) on is counted, so the harness goes below it. */
ENTRY(_start)
SECTIONS
{
    . = 0x20000;
    .harness : { *trihex/harness.o(.text .text.*) }
    . = 0x40000;
    .bss : { *(.data .data.* .bss .bss.*) }
    . = 0x100000;
    .text : { *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
}
