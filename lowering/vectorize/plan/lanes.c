/* Chooses the lane axis for each set of axes, from everything in the kernel that runs over that
 * set, so that the nests which write a tile and those which read it agree on its layout. */
#include "kernels-rt/tile/tile.h"
#include "lowering/analysis/span.h"
#include "lowering/vectorize/plan/cost.h"
#include "lowering/vectorize/plan/plan.h"

enum { LIKELY_TRIPS = 4, SHORTEST_GATHER = 16 };

struct lane_choice {
    struct axes axes;
    GPtrArray *nodes; /* those that run over just these axes */
    struct axis *lanes;
};

struct ptr_analysis *plan_strides(struct nest_plan *plan, struct axis *axis)
{
    GPtrArray *all = plan->axis_strides;
    if ((guint)axis->id >= all->len)
        g_ptr_array_set_size(all, axis->id + 1);
    if (!all->pdata[axis->id])
        all->pdata[axis->id] = ptr_analysis_create(
            plan->graph, axis, (struct breakpoint_policy){.min_period = PLAN_MIN_PERIOD});
    return all->pdata[axis->id];
}

static double vectors_in(struct axes axes, const struct axis *lanes)
{
    return axes_usual(axes) / (double)lanes->usual * (double)divide_up(lanes->usual, WORD_LANES);
}

bool plan_is_contiguous(struct nest_plan *plan, const struct node *access, struct axis *axis)
{
    return is_unit_stride(stride_of(plan_strides(plan, axis), operand(access, 0)),
                          accessed_type(access));
}

static double segments_in_row(struct nest_plan *plan, struct node *value, struct axis *axis)
{
    g_autoptr(GPtrArray) breakpoints = g_ptr_array_new();
    stride_breakpoints(plan_strides(plan, axis), value, breakpoints);
    double segments = 0;
    for (guint i = 0; i < breakpoints->len; i++) {
        const struct breakpoint *breakpoint = breakpoints->pdata[i];
        segments = MAX(segments,
                       breakpoint->period ? (double)axis->usual / (double)breakpoint->period : 1);
    }
    return segments;
}

static double direct_cost(struct nest_plan *plan, const struct node *access, struct axis *lanes)
{
    struct node *stride = stride_of(plan_strides(plan, lanes), operand(access, 0));
    enum type type = accessed_type(access);
    double rows = axes_usual(access->axes) / (double)lanes->usual;
    double vectors = (double)divide_up(lanes->usual, WORD_LANES);
    if (repetition_of(plan->graph, access, lanes).times)
        return rows * vectors * COST_REPEAT;
    double masking = segments_in_row(plan, operand(access, 1), lanes) * COST_RUN;
    if (access->op == OP_LOAD && is_shuffled(stride, type))
        masking = MIN(masking, vectors * COST_BOUNDS);
    double tail = lanes->capacity % WORD_LANES ? COST_PART_ACCESS : 0;
    return rows * (vectors * access_cost(stride, type, lanes->usual, access->op == OP_STORE) +
                   tail + masking + segments_in_row(plan, operand(access, 0), lanes) * COST_RUN);
}

static double transpose_cost(const struct axis *from, const struct axis *to)
{
    return COST_CALL + (double)divide_up(from->usual, WORD_LANES) *
                           (double)divide_up(to->usual, WORD_LANES) * COST_TRANSPOSE;
}

bool transpose_pays(struct axis *from, struct axis *to, enum type type)
{
    double elements = (double)from->usual * (double)to->usual;
    return type_bytes(type) <= 4 && transpose_cost(from, to) < elements * COST_GATHER / WORD_LANES;
}

/* The cost of an access in a nest with `lanes`. Sets `*transposed` to the axis along which memory
 * is then accessed, or to NULL if no transpose pays. */
static double cheapest_access(struct nest_plan *plan, const struct node *access, struct axis *lanes,
                              struct axis **transposed)
{
    double best = direct_cost(plan, access, lanes);
    *transposed = NULL;
    for (int i = 0; i < access->axes.count && type_bytes(accessed_type(access)) <= 4; i++) {
        struct axis *axis = access->axes.at[i];
        if (axis == lanes || !plan_is_contiguous(plan, access, axis))
            continue;
        double planes = axes_usual(access->axes) / (double)axis->usual / (double)lanes->usual;
        double cost = direct_cost(plan, access, axis) + planes * transpose_cost(axis, lanes);
        if (cost < best) {
            best = cost;
            *transposed = axis;
        }
    }
    return best;
}

struct axis *plan_transposed_axis(struct nest_plan *plan, const struct node *access,
                                  struct axis *lanes)
{
    struct axis *transposed = NULL;
    if (axes_have(access->axes, lanes))
        cheapest_access(plan, access, lanes, &transposed);
    return transposed;
}

/* The nests before and after a gather both compute its mask, and qfloat could round differently in
 * each. */
static bool is_repeatable(struct node *mask)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(mask));
    EACH_NODE (node, nodes)
        if (is_qfloat_arithmetic(node))
            return false;
    return true;
}

bool plan_splits_gather(struct nest_plan *plan, const struct node *load, struct axis *lanes)
{
    return load->op == OP_LOAD && plans_for_hvx(&plan->graph->compilation->options) && lanes &&
           lanes->usual >= SHORTEST_GATHER && type_bytes(load->type) <= 4 &&
           !stride_of(plan_strides(plan, lanes), operand(load, 0)) &&
           !repetition_of(plan->graph, load, lanes).times && is_repeatable(operand(load, 1));
}

static struct lane_choice *choice_for(struct nest_plan *plan, struct axes axes)
{
    for (guint i = 0; i < plan->lane_choices->len; i++) {
        struct lane_choice *choice = plan->lane_choices->pdata[i];
        if (axes_equal(choice->axes, axes))
            return choice;
    }
    struct lane_choice *choice = NEW(plan->graph->compilation, struct lane_choice, 1);
    *choice = (struct lane_choice){axes, g_ptr_array_new(), NULL};
    g_ptr_array_add(plan->lane_choices, choice);
    return choice;
}

static void free_choice(void *choice)
{
    g_ptr_array_unref(((struct lane_choice *)choice)->nodes);
}

static void sort_nodes_by_axes(struct nest_plan *plan)
{
    plan->lane_choices = g_ptr_array_new_with_free_func(free_choice);
    for (int id = 0; id < plan->node_count; id++) {
        struct node *node = plan->nodes[id];
        if (node && node->axes.count > 1)
            g_ptr_array_add(choice_for(plan, node->axes)->nodes, node);
    }
}

static double set_cost(struct nest_plan *plan, struct axes axes, struct axis *lanes,
                       bool with_dots);

static bool is_column_axis(const struct node *dot, const struct axis *axis)
{
    return axes_have(operand(dot, 0)->axes, axis) != axes_have(operand(dot, 1)->axes, axis);
}

static double dot_cost(struct nest_plan *plan, const struct node *dot, struct axis *lanes)
{
    double products = vectors_in(dot->axes, lanes) * (double)dot->axis->usual;
    if (!is_column_axis(dot, lanes))
        return products * COST_GATHER;
    int right = axes_have(operand(dot, 1)->axes, lanes);
    struct axes left_axes = operand(dot, !right)->axes;
    double left = axes_have(left_axes, dot->axis) ? set_cost(plan, left_axes, dot->axis, false) : 0;
    struct dot_plan bytes = {.left = operand(dot, !right), .right = operand(dot, right)};
    plan_bytes(&bytes);
    double each = dot->type != TYPE_I32 ? 2 : bytes.kernel ? 1 : COST_GATHER;
    return products * each + left + set_cost(plan, operand(dot, right)->axes, lanes, false);
}

static double combining_cost(struct nest_plan *plan, const struct node *node, struct axis *lanes)
{
    double combiner = 1;
    for (int i = 0; i < node->bodies[0]->yields.count; i++)
        combiner += 4 + MIN(plan->infos[node->bodies[0]->yields.at[i]->id].cost, 60);
    double vectors = vectors_in(node->axes, lanes);
    if (node->axis != lanes)
        return vectors * combiner;
    if (node->op == OP_SCAN)
        return vectors * combiner * 4;
    double rows = axes_usual(node->axes) / (double)lanes->usual;
    return (vectors + rows) * combiner + rows * 2 + 2 * COST_CALL;
}

/* The cost of one vector of an extract. An index that varies with the lane is cheap only if it runs
 * along the source's innermost axis. */
static double extracting_cost(struct nest_plan *plan, const struct node *extract,
                              struct axis *lanes)
{
    struct axes source = operand(extract, 0)->axes;
    const struct axis *inner = axes_equal(source, extract->axes) ? lanes : plan_lanes(plan, source);
    double cost = COST_ACCESS;
    for (int i = 0; i < source.count; i++) {
        struct node *index = operand(extract, 1 + i);
        if (!axes_have(index->axes, lanes))
            continue;
        struct node *stride = stride_of(plan_strides(plan, lanes), index);
        if (source.at[i] != inner)
            cost = COST_GATHER;
        else if (butterfly_bits(index, lanes))
            cost = MAX(cost, 2 * COST_ACCESS);
        else
            cost = MAX(cost, stride && is_shuffled(stride, TYPE_I8)
                                 ? (double)stride->value * COST_ACCESS
                                 : COST_GATHER / 4.0);
    }
    return cost;
}

static double node_cost(struct nest_plan *plan, const struct node *node, struct axis *lanes,
                        bool with_dots)
{
    struct axis *transposed;
    switch (node->op) {
    case OP_LOAD:
    case OP_STORE:
        return cheapest_access(plan, node, lanes, &transposed);
    case OP_REDUCE:
    case OP_SCAN:
        return combining_cost(plan, node, lanes);
    case OP_EXTRACT:
        return vectors_in(node->axes, lanes) * extracting_cost(plan, node, lanes);
    case OP_DOT:
        return with_dots ? dot_cost(plan, node, lanes) : 0;
    default:
        if (!type_is_float(node->type) && stride_of(plan_strides(plan, lanes), (struct node *)node))
            return 0;
        return vectors_in(node->axes, lanes) *
               MIN(vector_cost(&plan->graph->compilation->options, node), 100);
    }
}

static double frequency(const struct block *block)
{
    double trips = 1;
    for (; block && block->owner; block = block->parent)
        if (block->owner->op != OP_IF && trips < 1e6)
            trips *= LIKELY_TRIPS;
    return trips;
}

static double set_cost(struct nest_plan *plan, struct axes axes, struct axis *lanes, bool with_dots)
{
    const GPtrArray *nodes = choice_for(plan, axes)->nodes;
    double cost = vectors_in(axes, lanes);
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        cost += node_cost(plan, node, lanes, with_dots) * (with_dots ? frequency(node->block) : 1);
    }
    return cost;
}

struct axis *plan_lanes(struct nest_plan *plan, struct axes axes)
{
    if (axes.count <= 1)
        return axes.count ? axes.at[0] : NULL;
    if (!plan->lane_choices)
        sort_nodes_by_axes(plan);
    struct lane_choice *choice = choice_for(plan, axes);
    if (choice->lanes)
        return choice->lanes;
    /* Sets that are extracted from each other ask for this one's choice while it is being made. */
    struct axis *best = choice->lanes = axes.at[axes.count - 1];
    double min = set_cost(plan, axes, best, true);
    for (int i = axes.count - 2; i >= 0; i--) {
        double cost = set_cost(plan, axes, axes.at[i], true);
        if (cost < min) {
            min = cost;
            best = axes.at[i];
        }
    }
    return choice->lanes = best;
}

/* The type in which a float dot kernel takes the operands, or TYPE_NONE if there is no such kernel.
 */
static enum type routine_type(const struct options *options, const struct node *dot,
                              const struct axis *columns)
{
    enum type left = operand(dot, 0)->type, right = operand(dot, 1)->type;
    if (!has_qfloat_arithmetic(options) || dot->type != TYPE_F32 || dot->is_ieee ||
        left == TYPE_F64 || right == TYPE_F64)
        return TYPE_NONE;
    /* A widening multiply of f16 takes as long for 32 columns as for 64. */
    return left == TYPE_F16 && right == TYPE_F16 && columns->capacity > WORD_LANES ? TYPE_F16
                                                                                   : TYPE_F32;
}

/* Extended qfloat is exact on integers and knows infinity, so only products that overflow f32 need
 * care, and those of f16 cannot. */
static enum dot_form form_of(const struct options *options, const struct node *dot, enum type type)
{
    if (options->math == MATH_FAST)
        return DOT_FAST;
    if (features_of(options->arch)->has_extended_qfloat)
        return type == TYPE_F16 ? DOT_FAST : DOT_PLAIN;
    return dot->value ? DOT_CHECKED : DOT_PLAIN;
}

/* With few rows, the time goes into the right operand, which is best read once and left narrow. */
static void plan_few_rows(struct nest_plan *plan, const struct node *dot, struct dot_plan *product)
{
    if (product->kernel->form == DOT_CHECKED) {
        product->kernel = dot_kernel_for(product->kernel->type, DOT_CHECKED_ROWS);
        return;
    }
    struct node *right = product->right;
    if (right->op == OP_FEXTEND && type_bits(operand(right, 0)->type) == 16)
        right = operand(right, 0);
    bool is_alike = right->type == product->left->type && right->type != TYPE_BF16;
    bool is_transposed = right->op == OP_LOAD && dot->axis->usual >= WORD_LANES &&
                         plan_is_contiguous(plan, right, dot->axis);
    const struct dot_kernel *kernel =
        dot_kernel_for(right->type, is_transposed                         ? DOT_TRANSPOSED
                                    : is_alike || right->type == TYPE_F32 ? DOT_FEW_ROWS
                                                                          : DOT_WIDENING);
    if (kernel) {
        product->kernel = kernel;
        product->right = right;
    }
}

struct axis *right_inner(const struct node *dot, struct dot_plan product)
{
    return product.kernel && product.kernel->form == DOT_TRANSPOSED ? dot->axis : product.columns;
}

struct dot_plan plan_dot(struct nest_plan *plan, const struct node *dot)
{
    struct dot_plan product = {.columns = plan_lanes(plan, dot->axes)};
    int right = axes_have(operand(dot, 1)->axes, product.columns);
    product.left = operand(dot, !right);
    product.right = operand(dot, right);
    if (!product.columns || !is_column_axis(dot, product.columns) ||
        !axes_have(product.left->axes, dot->axis) || !axes_have(product.right->axes, dot->axis))
        return product;
    for (int i = 0; i < product.left->axes.count; i++) {
        struct axis *axis = product.left->axes.at[i];
        if (!axes_have(product.right->axes, axis) &&
            (!product.rows || axis->capacity > product.rows->capacity))
            product.rows = axis;
    }
    const struct options *options = &plan->graph->compilation->options;
    enum type type = routine_type(options, dot, product.columns);
    if (plans_for_hvx(options) && dot->type == TYPE_I32)
        plan_bytes(&product);
    else
        product.kernel = dot_kernel_for(type, form_of(options, dot, type));
    if (product.kernel && dot->type == TYPE_F32 &&
        (!product.rows || product.rows->capacity <= TRIHEX_FEW_ROWS))
        plan_few_rows(plan, dot, &product);
    return product;
}
