/* Checks the folder, value ranges, strides and bounds against brute force, on seeded random index
 * expressions. Each is built twice: as written, and through graph_pure.
 *
 * usage: brute_force FIRST_SEED COUNT */
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/flow.h"
#include "lowering/regrid/extents.h"

#include <inttypes.h>
#include <stdio.h>

enum { AXES = 2, SCALARS = 4, STEPS = 14, POOL = AXES + SCALARS + 8 * STEPS, LAUNCHES = 4 };

struct twin {
    struct node *written, *folded;
};

struct trial {
    uint32_t seed;
    GRand *random;
    struct graph *graph;
    struct axis *axes[AXES];
    struct node *scalars[SCALARS];
    struct twin pool[POOL];
    int count;
    int64_t positions[AXES], arguments[SCALARS];
    GHashTable *values; /* node -> int64_t, at those positions */
    bool is_undefined;  /* some division was by zero, or some shift too far */
};

static struct {
    int64_t values, folded, strides, cuts, bounds;
} checked;

/* The reference */

static uint64_t low_bits(enum type type, int64_t value)
{
    return (uint64_t)value & UINT64_MAX >> (64 - type_bits(type));
}

static bool holds(enum int_predicate predicate, wide a, wide b)
{
    const bool answers[] = {[I_EQ] = a == b,  [I_NE] = a != b,   [I_SLT] = (a < b),
                            [I_SLE] = a <= b, [I_SGT] = (a > b), [I_SGE] = a >= b};
    return answers[predicate < I_ULT ? predicate : predicate - I_ULT + I_SLT];
}

static wide apply(struct trial *t, const struct node *node, const int64_t *in)
{
    enum type type = operand(node, 0)->type;
    wide a = type == TYPE_I1 ? -(wide)in[0] : in[0], b = type == TYPE_I1 ? -(wide)in[1] : in[1];
    wide ua = low_bits(type, in[0]), ub = low_bits(type, in[1]);
    bool divides = node->op >= OP_DIV_S && node->op <= OP_REM_U;
    bool shifts = node->op >= OP_SHL && node->op <= OP_SHR_U;
    if ((divides && b == 0) || (shifts && ub >= type_bits(type))) {
        t->is_undefined = true;
        return 0;
    }
    switch (node->op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV_S:
        return a / b;
    case OP_DIV_U:
        return ua / ub;
    case OP_REM_S:
        return a % b;
    case OP_REM_U:
        return ua % ub;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return ua << ub;
    case OP_SHR_S:
        return a >> ub;
    case OP_SHR_U:
        return ua >> ub;
    case OP_MIN_S:
        return MIN(a, b);
    case OP_MIN_U:
        return MIN(ua, ub);
    case OP_MAX_S:
        return MAX(a, b);
    case OP_MAX_U:
        return MAX(ua, ub);
    case OP_COMPARE:
        return node->value < I_ULT ? holds(node->value, a, b) : holds(node->value, ua, ub);
    case OP_SELECT:
        return in[0] ? in[1] : in[2];
    case OP_EXTEND_U:
        return ua;
    default:
        return a;
    }
}

static void print_node(const struct node *node)
{
    bool is_first_axis = node->op != OP_IOTA || node->axis->id == 0;
    printf("(%s:%s %" PRId64, op_table[node->op].name, type_name(node->type),
           is_first_axis ? node->value : 1);
    for (int i = 0; i < node->operands.count; i++)
        print_node(operand(node, i));
    printf(")");
}

static void require(const struct trial *t, bool is_right, const char *what, const struct node *node)
{
    if (is_right || t->is_undefined)
        return;
    printf("seed %u: wrong %s at (%" PRId64 ", %" PRId64 ") of ", t->seed, what, t->positions[0],
           t->positions[1]);
    print_node(node);
    printf("\n");
    exit(1);
}

static int64_t evaluate(struct trial *t, const struct node *node)
{
    const int64_t *known = g_hash_table_lookup(t->values, node);
    if (known)
        return *known;
    int64_t in[3] = {0}, value;
    for (int i = 0; i < node->operands.count; i++)
        in[i] = evaluate(t, operand(node, i));
    if (node->op == OP_CONSTANT)
        value = node->value;
    else if (node->op == OP_IOTA)
        value = t->positions[node->axis->id];
    else if (node->op == OP_ARGUMENT)
        value = t->arguments[node->value];
    else
        value = wrap_integer(node->type, (uint64_t)apply(t, node, in));
    struct value_range range = node->range;
    require(t,
            value >= range.min && value <= range.max &&
                (value == 0 || __builtin_ctzll((uint64_t)value) >= range.trailing_zeros),
            "facts", node);
    g_hash_table_insert(t->values, (void *)node, g_memdup2(&value, sizeof value));
    return value;
}

static void move_to(struct trial *t, int64_t first, int64_t second)
{
    t->positions[0] = first;
    t->positions[1] = second;
    t->is_undefined = false;
    g_hash_table_remove_all(t->values);
}

/* Random expressions */

static int below(struct trial *t, int64_t limit)
{
    return g_rand_int_range(t->random, 0, (int)limit);
}

#define PICK(t, ...)                                                                               \
    ((const int64_t[]){__VA_ARGS__}[below(t, G_N_ELEMENTS(((int64_t[]){__VA_ARGS__})))])

static struct twin make(struct trial *t, enum op op, enum type type, int64_t value, int count,
                        const struct twin *inputs)
{
    struct node *written[3], *folded[3];
    for (int i = 0; i < count; i++) {
        written[i] = inputs[i].written;
        folded[i] = inputs[i].folded;
    }
    struct node pattern = {.op = op, .type = type, .value = value, .operands = {count, written}};
    struct twin twin = {graph_intern(t->graph, &pattern), NULL};
    pattern.operands.at = folded;
    twin.folded = graph_pure(t->graph, &pattern);
    return t->count < POOL ? t->pool[t->count++] = twin : twin;
}

static struct twin binary(struct trial *t, enum op op, struct twin a, struct twin b)
{
    return make(t, op, a.written->type, 0, 2, (struct twin[]){a, b});
}

static struct twin with(struct trial *t, enum op op, struct twin a, int64_t value)
{
    struct node *constant = graph_constant(t->graph, a.written->type, value);
    return binary(t, op, a, (struct twin){constant, constant});
}

static struct twin cast(struct trial *t, struct twin a, enum type type)
{
    if (a.written->type == type)
        return a;
    bool narrows = type_bits(type) < type_bits(a.written->type);
    return make(t, narrows ? OP_TRUNCATE : PICK(t, OP_EXTEND_S, OP_EXTEND_S, OP_EXTEND_U), type, 0,
                1, &a);
}

/* Mostly a recent value, so that expressions grow deep. */
static struct twin any(struct trial *t)
{
    struct twin a = t->pool[below(t, 2) ? t->count - 1 - below(t, 4) : below(t, t->count)];
    return a.written->type == TYPE_I1 ? cast(t, a, TYPE_I32) : a;
}

static struct twin like(struct trial *t, struct twin model)
{
    if (below(t, 3))
        return cast(t, any(t), model.written->type);
    int64_t value = PICK(t, 0, 1, -1, 2, 3, 7, 8, 15, 24, 31, 100, -128, INT32_MAX, INT32_MIN);
    struct node *constant = graph_constant(t->graph, model.written->type, value);
    return (struct twin){constant, constant};
}

static int64_t divisor(struct trial *t)
{
    return PICK(t, 2, 3, 4, 4, 6, 8, 8, 12, 16, 24, 32, 48, 64);
}

/* Splits an index into digits, and merges them again, with the right strides or others. */
static void split_and_merge(struct trial *t, struct twin index)
{
    int64_t low = divisor(t), middle = divisor(t);
    bool is_signed = below(t, 2);
    enum op divide = is_signed ? OP_DIV_S : OP_DIV_U, remainder = is_signed ? OP_REM_S : OP_REM_U;
    struct twin upper = below(t, 2) ? with(t, divide, index, low)
                                    : with(t, divide, with(t, remainder, index, low * middle), low);
    if (below(t, 2))
        upper = with(t, remainder, upper, middle);
    upper = with(t, OP_MUL, upper, below(t, 4) ? low : divisor(t));
    binary(t, OP_ADD, upper, with(t, remainder, index, low));
}

static struct twin comparison(struct trial *t, struct twin a)
{
    return make(t, OP_COMPARE, TYPE_I1, below(t, 2) ? I_SLT : below(t, I_UGE + 1), 2,
                (struct twin[]){a, like(t, a)});
}

static void grow(struct trial *t)
{
    struct twin a = any(t);
    switch (below(t, 10)) {
    case 0:
    case 1:
        binary(t, PICK(t, OP_ADD, OP_ADD, OP_SUB), with(t, OP_MUL, a, divisor(t)), like(t, a));
        break;
    case 2:
        with(t, PICK(t, OP_DIV_S, OP_DIV_U, OP_REM_S, OP_REM_U), a, divisor(t));
        break;
    case 3:
        split_and_merge(t, a);
        break;
    case 4:
        with(t, PICK(t, OP_SHL, OP_SHR_S, OP_SHR_U, OP_AND, OP_OR), a, PICK(t, 1, 2, 3, 5, 7));
        break;
    case 5:
        cast(t, a, PICK(t, TYPE_I8, TYPE_I16, TYPE_I32, TYPE_I32, TYPE_I64, TYPE_I64));
        break;
    case 6:
        make(t, OP_SELECT, a.written->type, 0, 3,
             (struct twin[]){comparison(t, any(t)), a, like(t, a)});
        break;
    case 7:
        binary(t, PICK(t, OP_AND, OP_OR, OP_XOR), comparison(t, a), comparison(t, any(t)));
        break;
    default:
        binary(t,
               PICK(t, OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_MUL, OP_DIV_S, OP_REM_S, OP_DIV_U,
                    OP_REM_U, OP_AND, OP_OR, OP_XOR, OP_MIN_S, OP_MIN_U, OP_MAX_S, OP_MAX_U),
               a, like(t, a));
    }
}

static void add_leaves(struct trial *t)
{
    for (int i = 0; i < SCALARS; i++) {
        enum type type = i == 0 ? TYPE_I64 : TYPE_I32;
        struct node *argument =
            graph_intern(t->graph, &(struct node){.op = OP_ARGUMENT, .type = type, .value = i});
        if (i > 1 || below(t, 2))
            argument->range = (struct value_range){PICK(t, 0, 0, 0, -64, 64),
                                                   PICK(t, 128, 1024, 1 << 24, INT32_MAX),
                                                   (int)PICK(t, 0, 0, 3, 5), false};
        t->scalars[i] = argument;
        t->pool[t->count++] = (struct twin){argument, argument};
    }
    for (int i = 0; i < AXES; i++) {
        t->axes[i] = graph_axis(t->graph, i == 0 ? PICK(t, 8, 12, 16, 32) : PICK(t, 2, 3, 4), NULL);
        struct node *iota = graph_iota(t->graph, t->axes[i]);
        t->pool[t->count++] = (struct twin){iota, iota};
    }
}

/* Near the ends of its range or near zero, where things go wrong. */
static int64_t random_argument(struct trial *t, struct value_range range)
{
    wide near = PICK(t, range.min, range.max, 0, 0, 0, INT32_MAX, 100);
    wide value = near + below(t, 80) - 40;
    return (int64_t)CLAMP(value, range.min, range.max) & -(INT64_C(1) << range.trailing_zeros);
}

/* Checks */

/* Within the reach of every cut, each step along the first axis adds the stride. */
static void check_stride(struct trial *t, struct ptr_analysis *strides, struct node *value,
                         int64_t start)
{
    struct node *stride = stride_of(strides, value);
    if (!stride || !axes_have(value->axes, t->axes[0]))
        return;
    g_autoptr(GPtrArray) cuts = g_ptr_array_new();
    stride_breakpoints(strides, value, cuts);
    int64_t row = below(t, t->axes[1]->capacity), reach = t->axes[0]->capacity - 1 - start;
    move_to(t, start, row);
    uint64_t expected = (uint64_t)evaluate(t, value), step = (uint64_t)evaluate(t, stride);
    for (guint i = 0; i < cuts->len; i++) {
        int64_t limit = (uint32_t)evaluate(t, ((struct breakpoint *)cuts->pdata[i])->distance);
        reach = MIN(reach, limit);
    }
    for (int64_t k = 1; k <= reach && !t->is_undefined; k++) {
        move_to(t, start + k, row);
        expected += step;
        require(t, evaluate(t, value) == wrap_integer(value->type, expected), "stride", value);
        checked.strides++;
        checked.cuts += cuts->len > 0;
    }
}

static void check_position(struct trial *t, const struct mask_bound *bounds)
{
    for (int i = 0; i < t->count; i++) {
        struct twin twin = t->pool[i];
        int64_t expected = evaluate(t, twin.written);
        if (t->is_undefined)
            return;
        require(t, evaluate(t, twin.folded) == expected, "fold", twin.written);
        checked.values++;
        checked.folded += twin.folded != twin.written;
        if (!bounds[i].limit)
            continue;
        bool is_inside = t->positions[0] < evaluate(t, bounds[i].limit);
        require(t, (is_inside == bounds[i].inside) == expected, "bound", twin.folded);
        checked.bounds++;
    }
}

static void run_trial(struct trial *t)
{
    struct mask_bound bounds[POOL];
    add_leaves(t);
    for (int step = 0; step < STEPS; step++)
        grow(t);
    for (int i = 0; i < t->count; i++)
        bounds[i] = mask_bound_of(t->graph, t->pool[i].folded, graph_iota(t->graph, t->axes[0]), 0);
    struct ptr_analysis *strides =
        ptr_analysis_create(t->graph, t->axes[0], (struct breakpoint_policy){0});
    for (int launch = 0; launch < LAUNCHES; launch++) {
        for (int i = 0; i < SCALARS; i++)
            t->arguments[i] = random_argument(t, t->scalars[i]->range);
        for (int64_t i = 0; i < t->axes[0]->capacity; i++) {
            move_to(t, i, below(t, t->axes[1]->capacity));
            check_position(t, bounds);
        }
        for (int i = 0; i < t->count; i++)
            check_stride(t, strides, t->pool[i].folded, below(t, t->axes[0]->capacity));
    }
    ptr_analysis_destroy(strides);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint32_t first = (uint32_t)g_ascii_strtoull(argv[1], NULL, 10);
    uint32_t count = (uint32_t)g_ascii_strtoull(argv[2], NULL, 10);
    struct compilation *compilation = compilation_create(&(struct options){.path = "random"});
    for (uint32_t seed = first; seed < first + count; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        run_trial(&(struct trial){
            .seed = seed, .random = random, .graph = graph_create(compilation), .values = values});
    }
    compilation_destroy(compilation);
    printf("values %" PRId64 "\nfolded %" PRId64 "\nstrides %" PRId64 "\nwithin segments %" PRId64
           "\nbounds %" PRId64 "\n",
           checked.values, checked.folded, checked.strides, checked.cuts, checked.bounds);
    return 0;
}
