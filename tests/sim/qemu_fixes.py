# What QEMU 10.0 gets wrong without our patches.
# RUN: %python %s %t
from support import program, trihex

SIGBUS, SIGSEGV = 128 + 7, 128 + 11

for name, jump in ("direct", "jump:nt exit_with"), ("register", "jumpr:nt r2"):
    even = f"r0 = #9\nr1 = #0xfe\nr2 = ##exit_with\n{{ p0 = r1\nif (p0.new) {jump} }}"
    trihex("sim", program(name, even))
    trihex("sim", program(name, even.replace("0xfe", "0x01")), status=9)

# { r1 = memw(r29+#0); r2 = r3 }, with the load encoded first.
trihex("sim", program("slots", ".word 0x919d4001, 0x7063c002"))

for access in (
    "r0 = memw(r1)",
    "r0 = memh(r1)",
    "r1:0 = memd(r1)",
    "memw(r1) = r0",
    "r0 = memw(r1++#4)",
):
    trihex("sim", program("misaligned", f"r1 = add(r29, #-63)\n{access}"), status=SIGBUS)

EMPTY_STORE = "v0 = #0\nq0 = vcmp.gt(v0.w, v0.w)\nif (q0) vmem(r1) = v0"
trihex("sim", program("mapped", "r1 = add(r29, #-512)\n" + EMPTY_STORE))
trihex("sim", program("unmapped", "r1 = ##0x10000000\n" + EMPTY_STORE), status=SIGSEGV)

# The load sees the store beside it, though the packet before cancelled its own stores.
ORDERED = """{ r29 = add(r29, #-16); r1:0 = combine(#0, #7) }
    memd(r29+#0) = r1:0
    { r1:0 = combine(#0, #42); p0 = cmp.eq(r0, #0) }
    { if (p0) memw(r29+#8) = r0; if (p0) memw(r29+#12) = r0 }
    { memd(r29+#0) = r1:0; r1:0 = memd(r29+#0) } :mem_noshuf
    jump exit_with"""
trihex("sim", program("ordered", ORDERED), status=42)
