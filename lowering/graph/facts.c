/* The range and the low zero bits of each integer value. */
#include "lowering/graph/fold.h"

struct facts facts_unknown(enum type type)
{
    if (type == TYPE_NONE || type_is_float(type))
        return (struct facts){INT64_MIN, INT64_MAX, 0, false};
    if (type == TYPE_I1)
        return (struct facts){0, 1, 0, false};
    int64_t most = (int64_t)(UINT64_MAX >> (65 - type_bits(type)));
    return (struct facts){~most, most, 0, false};
}

static struct range range_of(const struct node *node)
{
    return (struct range){node->facts.least, node->facts.most};
}

static struct range unsigned_range(const struct node *node)
{
    wide modulus = (wide)1 << type_bits(node->type);
    if (node->facts.least >= 0)
        return range_of(node);
    if (node->facts.most < 0)
        return (struct range){node->facts.least + modulus, node->facts.most + modulus};
    return (struct range){0, modulus - 1};
}

static struct range hull(struct range a, struct range b)
{
    return (struct range){MIN(a.least, b.least), MAX(a.most, b.most)};
}

static struct range product(struct range a, struct range b)
{
    wide corners[] = {a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most};
    struct range range = {corners[0], corners[0]};
    for (int i = 1; i < 4; i++)
        range = hull(range, (struct range){corners[i], corners[i]});
    return range;
}

/* A divisor of zero gives some value, which no one may rely on, so it is left out. */
static struct range quotient(struct range a, struct range b)
{
    if (b.least < 0) {
        wide size = MAX(-a.least, a.most);
        return (struct range){-size, size};
    }
    wide small = MAX(b.least, 1), large = MAX(b.most, 1);
    return (struct range){a.least / (a.least < 0 ? small : large),
                          a.most / (a.most < 0 ? large : small)};
}

static struct range remainder_range(struct range a, struct range b)
{
    wide most = MAX(MAX(-b.least, b.most) - 1, 0);
    return (struct range){MAX(MIN(a.least, 0), -most), MIN(MAX(a.most, 0), most)};
}

static struct range bitwise(enum op op, struct range a, struct range b)
{
    if (op == OP_AND && (a.least >= 0 || b.least >= 0))
        return (struct range){0, a.least < 0 ? b.most : b.least < 0 ? a.most : MIN(a.most, b.most)};
    struct range both = hull(a, b);
    wide bound = 1;
    while (bound <= both.most || -bound > both.least)
        bound *= 2;
    return (struct range){both.least < 0 ? -bound : 0, bound - 1};
}

static struct range shifted(const struct node *node, struct range a, struct range amount)
{
    if (amount.least < 0 || amount.most >= MIN(type_bits(node->type), 63))
        return (struct range){(wide)INT64_MIN * 2, (wide)INT64_MAX * 2};
    if (node->op == OP_SHL)
        return product(a, (struct range){(wide)1 << amount.least, (wide)1 << amount.most});
    return hull((struct range){a.least >> amount.least, a.most >> amount.least},
                (struct range){a.least >> amount.most, a.most >> amount.most});
}

static struct range binary_range(const struct node *node)
{
    struct range a = range_of(operand(node, 0)), b = range_of(operand(node, 1));
    struct range ua = unsigned_range(operand(node, 0)), ub = unsigned_range(operand(node, 1));
    switch (node->op) {
    case OP_ADD:
        return (struct range){a.least + b.least, a.most + b.most};
    case OP_SUB:
        return (struct range){a.least - b.most, a.most - b.least};
    case OP_MUL:
        return product(a, b);
    case OP_DIV_S:
        return quotient(a, b);
    case OP_DIV_U:
        return quotient(ua, ub);
    case OP_REM_S:
        return remainder_range(a, b);
    case OP_REM_U:
        return remainder_range(ua, ub);
    case OP_SHL:
    case OP_SHR_S:
        return shifted(node, a, b);
    case OP_SHR_U:
        return shifted(node, ua, b);
    case OP_MIN_S:
        return (struct range){MIN(a.least, b.least), MIN(a.most, b.most)};
    case OP_MAX_S:
        return (struct range){MAX(a.least, b.least), MAX(a.most, b.most)};
    case OP_MIN_U:
        return (struct range){MIN(ua.least, ub.least), MIN(ua.most, ub.most)};
    case OP_MAX_U:
        return (struct range){MAX(ua.least, ub.least), MAX(ua.most, ub.most)};
    case OP_MULHI_U:
        return (struct range){0, MIN(ua.most, ub.most)};
    default:
        return bitwise(node->op, a, b);
    }
}

static struct range exact_range(const struct node *node)
{
    if (node->op >= OP_ADD && node->op <= OP_MAX_U)
        return binary_range(node);
    switch (node->op) {
    case OP_CONSTANT:
        return (struct range){node->value, node->value};
    case OP_IOTA:
        return (struct range){0, node->axis->capacity - 1};
    case OP_ROW_BEGIN:
    case OP_PROGRAM_ID:
        return (struct range){0, INT32_MAX - 1};
    case OP_ROW_END:
    case OP_NUM_PROGRAMS:
        return (struct range){1, INT32_MAX};
    case OP_SELECT:
        return hull(range_of(operand(node, 1)), range_of(operand(node, 2)));
    case OP_EXTEND_S:
        return operand(node, 0)->type == TYPE_I1 ? (struct range){-1, 0}
                                                 : range_of(operand(node, 0));
    case OP_EXTEND_U:
        return unsigned_range(operand(node, 0));
    case OP_F_TO_S:
        return truncated_range(operand(node, 0));
    case OP_TRUNCATE:
    case OP_EXTRACT:
        return range_of(operand(node, 0));
    default:
        return (struct range){(wide)INT64_MIN * 2, (wide)INT64_MAX * 2};
    }
}

static int zero_bits(const struct node *node)
{
    int count = node->operands.count;
    int a = count > 0 ? operand(node, 0)->facts.zero_bits : 0;
    int b = count > 1 ? operand(node, 1)->facts.zero_bits : 0;
    switch (node->op) {
    case OP_CONSTANT:
        return node->value ? __builtin_ctzll((uint64_t)node->value) : 64;
    case OP_MUL:
        return a + b;
    case OP_SHL:
        return operand(node, 1)->op == OP_CONSTANT ? a + (int)(operand(node, 1)->value & 63) : a;
    case OP_AND:
        return MAX(a, b);
    case OP_SELECT:
        return MIN(b, operand(node, 2)->facts.zero_bits);
    case OP_EXTEND_S:
    case OP_EXTEND_U:
    case OP_TRUNCATE:
    case OP_EXTRACT:
        return a;
    case OP_ADD:
    case OP_SUB:
    case OP_OR:
    case OP_XOR:
    case OP_REM_S:
    case OP_REM_U:
    case OP_MIN_S:
    case OP_MIN_U:
    case OP_MAX_S:
    case OP_MAX_U:
        return MIN(a, b);
    default:
        return 0;
    }
}

void facts_compute(struct node *node)
{
    if (node->op == OP_ASSUME)
        return;
    node->facts = facts_unknown(node->type);
    if (node->type == TYPE_NONE || type_is_float(node->type))
        return;
    /* Signed ops read an i1 as 0 or -1, which its facts do not. */
    if (node->type == TYPE_I1 && node->op != OP_CONSTANT)
        return;
    struct range range = exact_range(node);
    if (range.least >= node->facts.least && range.most <= node->facts.most)
        node->facts = (struct facts){(int64_t)range.least, (int64_t)range.most, 0, true};
    node->facts.zero_bits = MIN(zero_bits(node), type_bits(node->type));
}
