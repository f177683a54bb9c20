/* hvx.sum_products, by vrmpy, which adds up the four products of bytes within each word. Shuffles
 * first bring each lane's bytes into one word. Register j of the result has every fourth lane from
 * j on, which is the order that narrowing to bytes wants. */
#include "lowering/hvx/select/registers.h"

enum { GROUP = 4 };

/* Word i of words[j] is byte 4 * i + j of each of four vectors. */
static void gather_four(const struct select_site *site, const MlirValue *bytes, MlirValue *words)
{
    MlirValue first = PAIR(site, "vshufoeb", bytes[1], bytes[0]);
    MlirValue last = PAIR(site, "vshufoeb", bytes[3], bytes[2]);
    for (int odd = 0; odd < 2; odd++) {
        const char *half = odd ? "hi" : "lo";
        MlirValue both =
            PAIR(site, "vshufoeh", VECTOR(site, half, last), VECTOR(site, half, first));
        words[odd] = VECTOR(site, "lo", both);
        words[odd + 2] = VECTOR(site, "hi", both);
    }
}

/* One or two vectors need fewer shuffles, and leave other lanes' bytes in each word. The `other`
 * factor gets zeros in those places. */
static void gather(const struct select_site *site, MlirValue *bytes, int count, bool is_other,
                   MlirValue *words)
{
    if (count > 2) {
        if (count < GROUP)
            bytes[count] = is_other ? splat_word(site, 0) : bytes[0];
        gather_four(site, bytes, words);
        return;
    }
    MlirValue both = count == 2 ? PAIR(site, "vshufoeb", bytes[1], bytes[0]) : KEEP;
    for (int j = 0; j < GROUP; j++) {
        words[j] = both.ptr ? VECTOR(site, j % 2 ? "hi" : "lo", both) : bytes[0];
        uint32_t own = both.ptr ? 0xffffU << (j / 2 * 16) : 0xffU << (j * 8);
        if (is_other)
            words[j] = VECTOR(site, "vand", words[j], splat_word(site, own));
    }
}

static MlirValue multiply(const struct select_site *site, MlirValue a, MlirValue b, MlirValue sum)
{
    static const char *const names[][2] = {
        {"vrmpyubv", "vrmpyubv.acc"}, {"vrmpybusv", "vrmpybusv.acc"}, {"vrmpybv", "vrmpybv.acc"}};
    bool is_signed_a = ir_has(site->op, "signed_a");
    const char *name = names[is_signed_a + ir_has(site->op, "signed_b")][sum.ptr != NULL];
    MlirValue first = is_signed_a ? b : a, second = is_signed_a ? a : b;
    return sum.ptr ? VECTOR(site, name, sum, first, second) : VECTOR(site, name, first, second);
}

struct registers select_sum_products(const struct select_site *site)
{
    const struct layout layout = {4, 1, false};
    int count = operand_count(site->op) / 2;
    struct registers out = new_registers(site, register_count(lane_count(site->result), 4));
    struct registers sums = {0};
    if (operand_count(site->op) % 2)
        sums = registers_of(site, ir_operand(site->op, 2 * count), layout);
    for (int index = 0; index < out.count; index += GROUP) {
        MlirValue words[2][GROUP];
        for (int side = 0; side < 2; side++) {
            MlirValue bytes[GROUP];
            for (int i = 0; i < count; i++)
                bytes[i] =
                    natural_registers(site, ir_operand(site->op, 2 * i + side)).at[index / GROUP];
            gather(site, bytes, count, side, words[side]);
        }
        for (int j = 0; j < GROUP; j++)
            out.at[index + j] =
                multiply(site, words[0][j], words[1][j], sums.count ? sums.at[index + j] : KEEP);
    }
    return convert_layout(site, site->result, out, layout, site->layout);
}
