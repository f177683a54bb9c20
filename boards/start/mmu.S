/* The MMU and caches of a boot image. Every address maps to itself, with the memory type that
 * `ranges` gives. Pages of at most 16 MiB, the limit before v73, cannot cover 4 GiB in one TLB, so
 * a miss loads the page. All of this file lies in the image's first page, which entry 0 holds.
 *
 * Each NAME_RANGE that is defined is a first and a last address. */

#define SYSCFG_MMU (1 << 0)
#define SYSCFG_L1_CACHES (3 << 1)
#define SYSCFG_L2_SIZE_SHIFT 16 /* n in three bits means 32 << n KiB, and 0 none */
#define SYSCFG_L2_WRITE_BACK (1 << 23)
#define LARGEST_L2_SIZE 6

/* Offsets in the core's configuration table. */
#define CONFIG_TCM_BASE 0x00 /* in units of 64 KiB */
#define CONFIG_TLB_ENTRIES 0x2c
#define CONFIG_L2_CACHE_KIB 0x40
#define CONFIG_L2_ARRAY_KIB 0x44

/* The low word of a TLB entry: permissions, memory type, and the physical page above a bit whose
 * place n gives the size, 4 KiB << 2n. The high word has the virtual page. */
#define READ_WRITE (7 << 28) /* in user mode too, as QEMU checks some loads for that */
#define EXECUTE (1 << 31)
#define DEVICE (READ_WRITE | 4 << 24)
#define UNCACHED (READ_WRITE | EXECUTE | 6 << 24)
#define WRITE_BACK (READ_WRITE | EXECUTE | 7 << 24) /* in L1 and L2 */
#define LARGEST_PAGE 6
#define VALID_AND_GLOBAL (3 << 30)

#define CAUSE_FETCH 0x60
#define CAUSE_FETCH_NEXT_PAGE 0x61 /* the packet runs on into the page that missed */

#define RANGE_BYTES 16

    .section .text.mmu,"awx",@progbits
    .p2align 3

    .macro range first, last, type
    .word \first, \last, (\type), 0
    .endm

/* Where two share a page, the earlier one decides its type. */
ranges:
#ifdef UART_RANGE
    range UART_RANGE, DEVICE
#endif
#ifdef VTCM_RANGE
    range VTCM_RANGE, UNCACHED /* as the HVX manual asks, under "Memory type" */
#endif
    range RAM_RANGE, WRITE_BACK
#ifdef BUFFER_RANGE
    range BUFFER_RANGE, WRITE_BACK
#endif
all_other_addresses:
    range 0, 0xffffffff, DEVICE

/* The TLB lock guards these. */
saved_registers:
    .space 48
next_entry:
    .word 0
entry_count:
    .word 0

/* Finds the first range that meets the addresses r2 to r3. Returns its bounds in r4 and r5, its
 * type in r6, and its place in r7. */
find_range:
    r7 = ##ranges - RANGE_BYTES
1:  r7 = add(r7, #RANGE_BYTES)
    r5:4 = memd(r7 + #0)
    p0 = cmp.gtu(r4, r3)
    if (p0) jump 1b
    p0 = cmp.gtu(r2, r5)
    if (p0) jump 1b
    r6 = memw(r7 + #8)
    jumpr r31

/* Maps the largest page of one type that holds the address r0, so no two pages overlap. Returns
 * the page's last address in r3. Changes r1 to r9 and p0. */
map_page:
    r9 = r31
    r1 = #1 << LARGEST_PAGE
    r8 = ##(4096 << (2 * LARGEST_PAGE)) - 1
.Ltry_size:
    r2 = and(r0, ~r8)
    r3 = or(r0, r8)
    call find_range
    p0 = cmp.eq(r1, #1)
    if (p0) jump .Lwrite_entry
    r1 = lsr(r1, #1)
    r8 = lsr(r8, #2)
    p0 = cmp.gtu(r4, r2)
    if (p0) jump .Ltry_size
    p0 = cmp.gtu(r3, r5)
    if (p0) jump .Ltry_size
    r1 = asl(r1, #1)

.Lwrite_entry:
    /* Another thread may have missed on the same page. */
    r5 = lsr(r2, #12)
    r4 = tlbp(r5)
    p0 = cmp.gt(r4, #-1)
    if (p0) jumpr r9
    r4 = or(r6, r1)
    r4 |= lsr(r2, #11)
    r5 = or(r5, ##VALID_AND_GLOBAL)
    r6 = memw(##next_entry)
    r7 = memw(##entry_count)
    p0 = cmp.eq(r6, r7)
    if (p0) r6 = #1
    tlbw(r5:4, r6)
    isync
    r6 = add(r6, #1)
    memw(##next_entry) = r6
    jumpr r9

    .macro enter_miss
    tlblock
    memd(##saved_registers) = r1:0
    memd(##saved_registers + 8) = r3:2
    .endm

    .globl trihex_fetch_miss
trihex_fetch_miss:
    enter_miss
    r2 = p3:0
    r1 = ssr
    r1 = zxtb(r1)
    r3 = elr
    r0 = badva
    p0 = cmp.eq(r1, #CAUSE_FETCH)
    if (p0) r0 = r3
    p0 = cmp.eq(r1, #CAUSE_FETCH_NEXT_PAGE)
    if (p0) r0 = add(r3, #12)
    jump .Lmap_and_return

    .globl trihex_data_miss
trihex_data_miss:
    enter_miss
    r2 = p3:0
    r0 = badva
.Lmap_and_return:
    r3 = r31
    memd(##saved_registers + 16) = r5:4
    memd(##saved_registers + 24) = r7:6
    memd(##saved_registers + 32) = r9:8
    memd(##saved_registers + 40) = r3:2
    call map_page
    r3:2 = memd(##saved_registers + 40)
    p3:0 = r2
    r31 = r3
    r9:8 = memd(##saved_registers + 32)
    r7:6 = memd(##saved_registers + 24)
    r5:4 = memd(##saved_registers + 16)
    r3:2 = memd(##saved_registers + 8)
    r1:0 = memd(##saved_registers)
    tlbunlock
    rte

    .macro read_config to, offset
    r14 = cfgbase
    r14 = asl(r14, #5) /* from units of 64 KiB to those of 2 KiB */
    \to = #\offset
    \to = memw_phys(\to, r14)
    .endm

clear_tlb:
    read_config r2, CONFIG_TLB_ENTRIES
    memw(##entry_count) = r2
    r1:0 = #0
    memw(##next_entry) = r0
1:  r2 = add(r2, #-1)
    tlbw(r1:0, r2)
    p0 = cmp.eq(r2, #0)
    if (!p0) jump 1b
    isync
    jumpr r31

/* Maps the image's first page, then as much of the board's ranges as the TLB holds. */
fill_tlb:
    r10 = r31
    r0 = ##_start
    call map_page
    r11 = ##ranges
.Lfill_range:
    r0 = memw(r11 + #0)
.Lfill_page:
    r1 = memw(##next_entry)
    r2 = memw(##entry_count)
    p0 = cmp.eq(r1, r2)
    if (p0) jumpr r10
    call map_page
    r0 = add(r3, #1)
    r1 = memw(r11 + #4)
    p0 = cmp.gtu(r1, r3)
    if (p0) jump .Lfill_page
    r11 = add(r11, #RANGE_BYTES)
    p0 = cmp.eq(r11, ##all_other_addresses)
    if (!p0) jump .Lfill_range
    jumpr r10

/* Returns SYSCFG's L2 size in r0. The cache takes its lines from the array that is also the TCM,
 * so it stays off if the board has memory there. */
choose_l2_size:
    r10 = r31
    read_config r2, CONFIG_TCM_BASE
    read_config r3, CONFIG_L2_ARRAY_KIB
    r2 = asl(r2, #16)
    r3 = asl(r3, #10)
    r3 += add(r2, #-1)
    call find_range
    r0 = #0
    p0 = cmp.eq(r7, ##all_other_addresses)
    if (!p0) jumpr r10
    read_config r1, CONFIG_L2_CACHE_KIB
    r2 = #32
1:  p0 = cmp.gtu(r1, r2)
    if (!p0) jumpr r10
    r2 = asl(r2, #1)
    r0 = add(r0, #1)
    p0 = cmp.eq(r0, #LARGEST_L2_SIZE)
    if (!p0) jump 1b
    jumpr r10

/* For the first thread, before it has a stack. */
    .globl trihex_enable_mmu
trihex_enable_mmu:
    r12 = r31
    r13 = syscfg
    r13 = and(r13, ##~(SYSCFG_L1_CACHES | 7 << SYSCFG_L2_SIZE_SHIFT))
    syscfg = r13
    isync
    ickill
    dckill
    l2kill
    isync
    call clear_tlb
    call fill_tlb
    call choose_l2_size
    r13 |= asl(r0, #SYSCFG_L2_SIZE_SHIFT)
    r13 = or(r13, ##SYSCFG_MMU | SYSCFG_L1_CACHES | SYSCFG_L2_WRITE_BACK)
    syncht
    /* The write and its isync must share a line of the instruction cache. */
    .p2align 3
    syscfg = r13
    isync
    jumpr r12

    .section .note.GNU-stack,"",@progbits
