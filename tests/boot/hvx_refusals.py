# The patched QEMU refuses HVX where a chip does, so an image that boots on it has set HVX up.
# RUN: %python %s %t
from machine import boot_c

NO_HVX, BAD_VECTOR_ACCESS, SHORT_VECTORS = 0x16, 0x26, 0x02
DEVICE = "r1 = ##0x10000000"
RAM = "r1 = ##0x7000000"


def clear(register, bit):
    return f"r0 = {register}; r0 = clrbit(r0, #{bit}); {register} = r0; isync"


def run(*lines, cause=None):
    assembly = "\\n".join(lines)
    text = f'int main(void) {{ __asm__ volatile("{assembly}" ::: "r0", "r1"); puts("ran"); }}'
    console = boot_c(text, status=139 if cause else 0)
    assert console.startswith(f"fault: cause 0x{cause:08x}" if cause else "ran"), (lines, console)


ACCESSES = "v0 = vmem(r1)", "vmem(r1) = v0", "v0 = vmemu(r1)", "if (q0) vmem(r1) = v0"
run(RAM, *ACCESSES)
for access in ACCESSES:
    run(clear("syscfg", 0), RAM, access, cause=BAD_VECTOR_ACCESS)
    run(DEVICE, access, cause=BAD_VECTOR_ACCESS)
run(clear("syscfg", 0), RAM, "v0 = v1", "r0 = memw(r1)")
run(
    clear("syscfg", 0),
    "r1 = ##0xd8400000",
    "vscatter(r1, m0, v0.w).w = v1",
    cause=BAD_VECTOR_ACCESS,
)

# The last byte is past RAM, in a page that only a miss maps.
run("r1 = ##0x8000000 - 128", "v0 = vmemu(r1)")
run("r1 = ##0x8000000 - 127", "v0 = vmemu(r1)", cause=BAD_VECTOR_ACCESS)

run(clear("ssr", 31), "v0 = v1", cause=NO_HVX)
run(clear("syscfg", 7), "v0 = v1", cause=SHORT_VECTORS)
