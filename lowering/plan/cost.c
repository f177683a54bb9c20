#include "lowering/plan/cost.h"

struct cost {
    int scalar, vector; /* a vector cost of 0 means a lane at a time */
};

static struct cost math_cost(const char *name)
{
    static const struct {
        const char *names;
        struct cost cost;
    } families[] = {
        {" absf absi copysign isnan isinf isfinite ctlz ", {1, 1}},
        {" floor ceil trunc round roundeven fma ", {30, 8}},
        {" sqrt rsqrt ", {50, 24}},
        {" exp exp2 expm1 log log2 log1p tanh erf sin cos ", {100, 32}},
        {" powf ", {200, 80}},
    };
    g_autofree char *word = g_strdup_printf(" %s ", strchr(name, '.') + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (strstr(families[i].names, word))
            return families[i].cost;
    return (struct cost){200, 0};
}

static struct cost op_cost(const struct node *node)
{
    switch (node->op) {
    case OP_MUL:
    case OP_MULHI_U:
        return (struct cost){1, 2};
    case OP_DIV_S:
    case OP_DIV_U:
    case OP_REM_S:
    case OP_REM_U:
        return operand(node, 1)->op == OP_CONSTANT ? (struct cost){4, 6} : (struct cost){30, 50};
    case OP_FADD:
    case OP_FSUB:
    case OP_FMUL:
        return (struct cost){2, node->value ? 2 : 4};
    case OP_BITCAST:
        return (struct cost){0, 0};
    case OP_FDIV:
        return (struct cost){16, axes_equal(operand(node, 1)->axes, node->axes) ? 20 : 4};
    case OP_FEXTEND:
    case OP_FTRUNCATE:
        return (struct cost){16, 3};
    case OP_S_TO_F:
    case OP_U_TO_F:
    case OP_F_TO_S:
    case OP_F_TO_U:
    case OP_FCOMPARE:
    case OP_FMINIMUM:
    case OP_FMAXIMUM:
        return (struct cost){2, 2};
    case OP_MATH:
        return math_cost(node->text);
    case OP_FREM:
    case OP_EXTERN:
        return (struct cost){200, 0};
    default:
        return node_is(node, IS_ELEMENTWISE) ? (struct cost){1, 1} : (struct cost){0, 0};
    }
}

bool is_shuffled(const struct node *stride, enum type type)
{
    int64_t size = type_bytes(type);
    return stride && stride->op == OP_CONSTANT && stride->value > 0 && stride->value % size == 0 &&
           stride->value <= LARGEST_SHUFFLED_STRIDE * size;
}

int access_cost(const struct node *stride, enum type type, int64_t length, bool is_store)
{
    int64_t lanes = MIN(length, WORD_LANES), size = type_bytes(type);
    bool is_constant = stride && stride->op == OP_CONSTANT;
    if (is_constant && (stride->value == size || (stride->value == 0 && !is_store)))
        return COST_ACCESS;
    if (is_constant && stride->value == -size)
        return 3 * COST_ACCESS;
    if (is_constant && !is_store && ABS(stride->value) <= LARGEST_SHUFFLED_STRIDE * size)
        return COST_ACCESS + 5 * (int)divide_up(lanes * ABS(stride->value), VECTOR_BYTES);
    return stride ? COST_LANE_CALL + 2 * (int)lanes : COST_GATHER;
}

static bool touches(const struct node *node, enum type type)
{
    return node->type == type || (node->operands.count > 0 && operand(node, 0)->type == type);
}

int scalar_cost(const struct node *node)
{
    return op_cost(node).scalar * (touches(node, TYPE_F64) ? 3 : 1);
}

bool has_vector_floats(const struct options *options)
{
    return plans_for_hvx(options) && options->arch >= 68;
}

bool has_qfloat_arithmetic(const struct options *options)
{
    return has_vector_floats(options) && options->math != MATH_STRICT;
}

bool is_qfloat_arithmetic(const struct node *node)
{
    if (node->type != TYPE_F32 || node->is_ieee)
        return false;
    if (node->op == OP_MATH)
        return op_cost(node).vector > 1;
    return node->op == OP_FADD || node->op == OP_FSUB || node->op == OP_FMUL || node->op == OP_FDIV;
}

/* Of an f32 op that must give IEEE's or libm's result; 0 if only the scalar unit can. */
static int ieee_cost(const struct options *options, const struct node *node, int otherwise)
{
    bool is_strict = options->math == MATH_STRICT;
    if (node->op == OP_FADD || node->op == OP_FSUB || node->op == OP_FMUL)
        return is_strict || (options->arch < 73 && node->op != OP_FMUL) ? 56 : 12;
    if (node->op == OP_FDIV || g_str_equal(node->text, "math.sqrt"))
        return 60;
    if (g_str_equal(node->text, "math.fma"))
        return is_strict ? 0 : 24;
    return otherwise <= 8 ? otherwise : 0; /* the rounding functions are exact as they are */
}

int vector_cost(const struct options *options, const struct node *node)
{
    struct cost cost = op_cost(node);
    if (cost.scalar == 0)
        return 0;
    bool is_arithmetic = node->type == TYPE_F32 && cost.vector >= 4;
    bool is_long_division = node->op >= OP_DIV_S && node->op <= OP_REM_U &&
                            node->type == TYPE_I64 &&
                            !(operand(node, 1)->op == OP_CONSTANT && operand(node, 1)->value >= 2);
    if (is_arithmetic && (node->is_ieee || options->math == MATH_STRICT))
        cost.vector = ieee_cost(options, node, cost.vector);
    if (!cost.vector || is_long_division || (is_arithmetic && !has_vector_floats(options)) ||
        (touches(node, TYPE_F64) && node->op != OP_SELECT))
        return WORD_LANES * (scalar_cost(node) + 5);
    return cost.vector * (touches(node, TYPE_I64) ? 3 : 1);
}
