# Each address has the memory type that the board file gives it, on every thread.
# RUN: %python %s %t
from machine import VIRT, boot, boot_c
from support import CALLER, CALLER_SAYS, COUNT, SCALE, WAVE

DEVICE, UNCACHED, WRITE_BACK = 4, 6, 7
MIB = 1 << 20

PROBE = r"""static const uint32_t addresses[] = {ADDRESSES};
    static uint64_t entry(uint32_t index) {
        uint64_t found;
        __asm__ volatile("%0 = tlbr(%1)" : "=r"(found) : "r"(index));
        return found;
    }
    static uint32_t mask(uint64_t entry) { return (4096u << 2 * __builtin_ctzll(entry)) - 1; }
    int main(void) {
        for (unsigned i = 0; i < sizeof addresses / 4; i++) {
            uint32_t index;
            (void)*(volatile char *)addresses[i];
            __asm__ volatile("%0 = tlbp(%1)" : "=r"(index) : "r"(addresses[i] >> 12) : "memory");
            uint64_t found = entry(index);
            uint32_t physical = (uint32_t)found << 11 & ~mask(found) & ~4095;
            if (physical != (addresses[i] & ~mask(found)) || mask(found) >> 24)
                return 1;
            printf("%d ", (int)(found >> 24 & 15));
        }
        /* QEMU takes the first of two entries that match, but a chip faults. */
        for (int i = 0; i < 128; i++)
            for (int j = 0; j < i; j++) {
                uint64_t a = entry(i), b = entry(j);
                if ((a & b) >> 63 && !((uint32_t)((a ^ b) >> 32 << 12) & ~(mask(a) | mask(b))))
                    return 2;
            }
    }"""


def check_types(types, **changes):
    console = boot_c(PROBE, "-DADDRESSES=" + ",".join(map(hex, types)), **changes)
    assert dict(zip(types, map(int, console.split()))) == types, console


def edges(address, size, inside):
    first, end = address // 4096 * 4096, -(-(address + size) // 4096) * 4096
    return {first - 1: DEVICE, first: inside, end - 1: inside, end: DEVICE}


VTCM = int(VIRT["vtcm_address"], 16)
check_types(
    {**edges(MIB, 127 * MIB, WRITE_BACK), **edges(VTCM, 4 * MIB, UNCACHED), 0x10000004: DEVICE}
)

# Ranges of any alignment and size, and one that is more than the TLB holds with the UART in it.
ODD = {"ram_address": 0x123457, "ram_bytes": 0x5ABCDEF, "vtcm_address": VTCM + 77}
ODD |= {"vtcm_bytes": 333333, "buffer_address": 0x7000800, "buffer_bytes": 0x3000}
check_types(
    edges(0x123457, 0x5ABCDEF, WRITE_BACK)
    | edges(VTCM + 77, 333333, UNCACHED)
    | edges(0x7000800, 0x3000, WRITE_BACK),
    **ODD,
)
HUGE = {"ram_bytes": 0xD0000000}
check_types(
    {0xFFFFFFF: WRITE_BACK, 0x10000004: DEVICE, 0x10001000: WRITE_BACK, 0xD00FFFFF: WRITE_BACK},
    **HUGE,
)
for changes in ODD, HUGE, {"vtcm_address": None}, {"arch": "v66"}, {"hvx_contexts": 0}:
    console = boot(CALLER, SCALE, WAVE, COUNT, "--name=kernels", "--threads=4", **changes)
    assert console == "threads 4, " + CALLER_SAYS, console

# All of QEMU's VTCM is in the board file: it ends where the machine's own table says.
assert boot_c('int main(void) { printf("%u", *(unsigned *)0xde00003c << 10); }') == str(
    VIRT["vtcm_bytes"]
)

# The MMU, both L1 caches, and 1 MiB of write-back L2; but no L2 where it would take the board's TCM.
SYSCFG = r"""static void work(void *all, uint32_t i) {
        __asm__ volatile("%0 = syscfg" : "=r"(((unsigned *)all)[i]));
    }
    int main(void) {
        unsigned all[4];
        trihex_board_threads()->run(trihex_board_threads()->context, work, all, 4);
        for (int i = 0; i < 4; i++)
            printf("%x ", all[i] & 0x870007);
    }"""
assert boot_c(SYSCFG) == "850007 " * 4
assert boot_c(SYSCFG, vtcm_address="0xd80ff000", vtcm_bytes=4096) == "800007 " * 4

# A device that the board file does not name needs no set-up.
CONSOLE = r"""int _write(int file, const char *bytes, int count) {
        for (int i = 0; i < count; i++)
            *(volatile unsigned *)0x10000000 = bytes[i];
        return count;
    }
    int main(void) { puts("mine"); }"""
assert boot_c(CONSOLE, uart_address=None) == "mine\n"

# Threads that sweep the address space evict every page but the first, and lose no register or
# update. The code that runs between the misses lies in other pages, with a packet across two.
SWEEP = r"""static _Atomic unsigned total;
    __asm__(".section .text.far\n.p2align 14\n.space 16384 - 4\n"
            "far: { r0 = add(r0, ##0x10001); jumpr r31 }\n.text");
    unsigned far(unsigned);
    static void work(void *job, uint32_t thread) {
        unsigned sum = 0;
        for (unsigned i = 0; i < 20000; i++) {
            (void)*(volatile char *)(0x20000000 + (i + 40 * thread) % 176 * 0x1000000);
            if (i % 300 == 0)
                sum = far(sum);
            total += i & 3;
        }
        total += sum;
    }
    int main(void) {
        trihex_board_threads()->run(trihex_board_threads()->context, work, 0, 4);
        printf("%u", total);
    }"""
assert boot_c(SWEEP, ram_address=0x103000) == str(4 * (30000 + 67 * 0x10001))
