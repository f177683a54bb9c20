# An access outside a buffer is reported with the argument's name, at either end.
# RUN: %python %s %t
from support import copy_case, expect_messages, trihex

WRITES_IN = [("arith.addi %out, %to", "arith.addi %in, %to")]
expect_messages(
    {
        copy_case("fine"): None,
        copy_case(
            "canary_after", to=4
        ): "the kernel wrote byte 16 of 'out', past the end of its 16",
        copy_case("canary_before", to=-4): "the kernel wrote byte -1 of 'out', before the start",
        copy_case("store_page", to=128): "the kernel accessed byte 128 of 'out', past the end",
        copy_case("load_page", start=116): "the kernel accessed byte 128 of 'in', past the end",
        copy_case("wild", start=1 << 30): "far from every buffer",
        copy_case("misaligned", start=2): "a misaligned access to byte 2 of 'in'",
        copy_case("const", edits=WRITES_IN): "wrote byte 0 of 'in', which it should only read",
        copy_case("empty", target={"size": 0, "expect": None}): "byte 0 of 'out', past the end",
        # The rest of a live line may be read, but it holds garbage.
        copy_case("slack", start=16): "4 of 4 elements differ",
        copy_case("slack_unused", start=112, target={"expect": None}): None,
        # Only the second run, with the start guarded, can see this load.
        copy_case("load_before", start=-16, target={"expect": None}): "byte -16 of 'in', before",
    }
)
trihex("run", "canary_after", "--out", "out", status=1, err="canary_after/case.json: error:")
