/* The sections of a boot image. `trihex image` puts the board's memory map ahead of this: the
 * regions RAM and SCRATCH, and STACK_BYTES for the first thread. */
ENTRY(_start)

/* Unlike a weak definition, this gives way to one in an archive. */
PROVIDE(trihex_board_power_on = trihex_default_power_on);

SECTIONS
{
    .text : {
        KEEP(*(.text.reset))
        *(.text.mmu)
        ASSERT(. - _start <= 4096, "the TLB miss handlers must lie in the first page");
        *(.text .text.*)
    } > RAM
    .rodata : { *(.rodata .rodata.*) } > RAM
    .init_array : {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        __init_array_end = .;
    } > RAM
    .data : { *(.data .data.* .sdata .sdata.*) *(.got .got.plt) } > RAM
    .scratch (NOLOAD) : { *(.bss.trihex_scratch) } > SCRATCH
    .bss (NOLOAD) : {
        trihex_bss_start = .;
        *(.bss .bss.* .sbss .sbss.* .scommon* COMMON)
        trihex_bss_end = .;
    } > RAM
    .stack (NOLOAD) : ALIGN(128) {
        . += STACK_BYTES;
        trihex_stack_end = .;
        . += 512;
        trihex_fault_stack_end = .;
        trihex_ram_end = .;
    } > RAM
    /DISCARD/ : { *(.eh_frame) }
}
