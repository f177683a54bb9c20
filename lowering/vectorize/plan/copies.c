/* Decides which operands of dot kernels are read in place, and which are copied to scratch. */
#include "lowering/vectorize/plan/plan.h"

static struct operand_copy copy_of(struct nest_plan *plan, struct node *value, enum type type,
                                   struct axis *inner, int of_base, int of_rows)
{
    struct operand_copy copy = {value, type, inner, .view = view_of(plan, value, inner)};
    view_require(plan, &copy.view, graph_constant(plan->graph, TYPE_I1, value->type == type));
    view_require_alignment(plan, &copy.view, of_base, of_rows);
    return copy;
}

static struct operand_copy *quantized_copies(struct nest_plan *plan, const struct node *dot)
{
    const struct quantized_dot_plan *product = plan_info(plan, dot)->quantized;
    struct operand_copy *copies = NEW(plan->graph->compilation, struct operand_copy, 3);
    struct node *values[] = {product->left, product->scales, product->biases};
    for (int i = 0; i < 3 && values[i]; i++)
        copies[i] = copy_of(plan, values[i], TYPE_F32, i ? product->columns : dot->axis,
                            VECTOR_BYTES, VECTOR_BYTES);
    return copies;
}

void plan_copies(struct nest_plan *plan)
{
    for (int id = 0; id < plan->node_count; id++) {
        const struct node *dot = plan->nodes[id];
        if (dot && plan_info(plan, dot)->quantized) {
            plan_info(plan, dot)->copies = quantized_copies(plan, dot);
            continue;
        }
        struct dot_plan product =
            dot && dot->op == OP_DOT ? plan_dot(plan, dot) : (struct dot_plan){0};
        const struct dot_kernel *kernel = product.kernel;
        if (!kernel)
            continue;
        struct operand_copy *copies = NEW(plan->graph->compilation, struct operand_copy, 2);
        enum type left = kernel->form >= DOT_WIDENING ? TYPE_F32 : kernel->type;
        copies[0] = copy_of(plan, product.left, left, dot->axis, kernel->left_alignment,
                            kernel->left_row_alignment);
        copies[1] = copy_of(plan, product.right, kernel->type, right_inner(dot, product),
                            kernel->right_alignment, kernel->right_alignment);
        if (kernel->type == TYPE_I8 && !plan_info(plan, product.left)->is_materialized)
            copies[0].table = plan_row_table(plan, dot, product);
        if (kernel->type == TYPE_I8 && !plan_info(plan, product.right)->is_materialized)
            copies[1].packed = plan_packed_view(plan, dot, product);
        plan_info(plan, dot)->copies = copies;
    }
}
