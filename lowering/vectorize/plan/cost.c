/* Looks up what ops and accesses cost, and adjusts for types, operands and the math mode. */
#include "lowering/vectorize/plan/cost.h"
#include "lowering/target/lookups.h"

#include "lowering/vectorize/plan/legality.h"

struct op_cost {
    int scalar, vector; /* a vector cost of 0 means a lane at a time */
};

#define OP(op, ...) ROW_##op,
enum {
#include "lowering/target/op_costs.def"
    ROW_COUNT
};
_Static_assert(ROW_COUNT == (int)OP_COUNT, "op_costs.def needs a row for each op");

static const struct math_function *function_of(const struct node *node)
{
    return math_function_named(node->op == OP_FREM ? op_table[OP_FREM].name : node->text);
}

static bool is_function(const struct node *node)
{
    return node->op == OP_MATH || node->op == OP_EXTERN || node->op == OP_FREM;
}

static struct op_cost op_cost(const struct node *node)
{
    static const struct op_cost costs[] = {
#define OP(op, ...) [OP_##op] = {__VA_ARGS__},
#include "lowering/target/op_costs.def"
    };
    if (is_function(node)) {
        const struct math_function *function = function_of(node);
        return (struct op_cost){function->scalar_cost, function->vector_cost};
    }
    if (node_is(node, IS_DIVISION) && operand(node, 1)->op == OP_CONSTANT)
        return (struct op_cost){4, 6};
    struct op_cost cost = costs[node->op];
    if (is_float_add_or_mul(node) && node->value)
        cost.vector /= 2; /* it needs no fix-up for infinity */
    if (node->op == OP_FDIV && !axes_equal(operand(node, 1)->axes, node->axes))
        cost.vector = costs[OP_FMUL].vector; /* the reciprocal is hoisted */
    return cost;
}

int access_cost(const struct node *stride, enum type type, int64_t length, bool is_store)
{
    int64_t lanes = MIN(length, WORD_LANES), size = type_bytes(type);
    bool is_constant = stride && stride->op == OP_CONSTANT;
    if (is_constant && (stride->value == size || (stride->value == 0 && !is_store)))
        return COST_ACCESS;
    if (is_constant && stride->value == -size)
        return 3 * COST_ACCESS;
    if (is_constant && !is_store && ABS(stride->value) <= MAX_SHUFFLED_STRIDE * size)
        return COST_ACCESS + 5 * (int)divide_up(lanes * ABS(stride->value), VECTOR_BYTES);
    if (is_constant && is_store && stride->value > 0 && stride->value <= 8 * size)
        return COST_ACCESS + 7 * (int)divide_up(lanes * stride->value, VECTOR_BYTES);
    return stride ? COST_LANE_CALL + 2 * (int)lanes : COST_GATHER;
}

int lookup_cost(int64_t window, enum type type)
{
    return COST_ACCESS + (int)divide_up(divide_up(window, LOOKUP_SEGMENT) * type_bytes(type), 2);
}

static bool touches(const struct node *node, enum type type)
{
    return node->type == type || (node->operands.count > 0 && operand(node, 0)->type == type);
}

int scalar_cost(const struct node *node)
{
    return op_cost(node).scalar * (touches(node, TYPE_F64) ? 3 : 1);
}

/* The vector cost of an f32 op that must give IEEE's or libm's result; 0 if it has no such form. */
static int ieee_cost(const struct options *options, const struct node *node, int otherwise)
{
    bool is_strict = options->math == MATH_STRICT;
    bool is_extended = features_of(options->arch)->has_extended_qfloat;
    if (is_float_add_or_mul(node) && is_extended)
        return is_strict && node->op == OP_FMUL ? COST_IEEE : otherwise;
    if (is_float_add_or_mul(node))
        return is_strict || (!features_of(options->arch)->has_conversions && node->op != OP_FMUL)
                   ? COST_COMPLETE_IEEE
                   : COST_IEEE;
    if (node->op == OP_FDIV || g_str_equal(node->text, "math.sqrt"))
        return COST_IEEE_DIVISION;
    if (g_str_equal(node->text, "math.fma"))
        return is_strict ? 0 : is_extended ? otherwise : 2 * COST_IEEE;
    return math_function_named(node->text)->kind == MATH_ROUNDS ? otherwise : 0;
}

int vector_cost(const struct options *options, const struct node *node)
{
    struct op_cost cost = op_cost(node);
    if (cost.scalar == 0)
        return 0;
    bool is_arithmetic = is_f32_arithmetic(node) && !(is_float_add_or_mul(node) && node->value);
    bool is_long_division = node_is(node, IS_DIVISION) && node->type == TYPE_I64 &&
                            !(operand(node, 1)->op == OP_CONSTANT && operand(node, 1)->value >= 2);
    if (is_arithmetic && (node->is_ieee || options->math == MATH_STRICT))
        cost.vector = ieee_cost(options, node, cost.vector);
    if (is_function(node) && function_of(node)->kind == MATH_IN_SOFT &&
        (options->math == MATH_STRICT || !has_vector_floats(options)))
        cost.vector = 0;
    if (!cost.vector || is_long_division || (is_arithmetic && !has_vector_floats(options)) ||
        (touches(node, TYPE_F64) && node->op != OP_SELECT))
        return WORD_LANES * (scalar_cost(node) + 5);
    return cost.vector * (touches(node, TYPE_I64) ? 3 : 1);
}
