#include "lowering/vectorize/fetch_box.h"

struct axis_ranges full_ranges(struct emitter *e, struct axes axes)
{
    struct axis_ranges ranges = {axes.count,
                                 NEW(e->compilation, struct axis_range, axes.count + 2)};
    for (int i = 0; i < axes.count; i++)
        ranges.at[i] = (struct axis_range){axes.at[i], i32_node(e, 0), axes.at[i]->extent,
                                           axes.at[i]->capacity};
    return ranges;
}

/* `size`, repeated along `range` at steps of `step`. */
static struct node *extended(struct emitter *e, struct node *size, struct axis_range range,
                             int64_t step)
{
    struct node *more = op_node(e, OP_SUB, range.count, i32_node(e, 1));
    return op_node(e, OP_ADD, size, op_node(e, OP_MUL, more, i32_node(e, step)));
}

static bool add_dimension(struct emitter *e, struct fetch_box *box, struct axis_range range,
                          struct node *stride)
{
    int64_t bytes = stride->op == OP_CONSTANT ? stride->value : -1;
    if (box->max_height == 1 && bytes > 0 && bytes < box->max_width + VECTOR_BYTES) {
        box->width = extended(e, box->width, range, bytes);
        box->max_width += (range.max - 1) * bytes;
    } else if (box->max_height == 1) {
        *box = (struct fetch_box){box->width, range.count, stride, box->max_width, range.max};
        return stride->range.max > 0 && stride->range.min <= FETCH_FIELD_MAX;
    } else if (bytes > 0 && box->stride->op == OP_CONSTANT && bytes % box->stride->value == 0 &&
               bytes / box->stride->value <= box->max_height) {
        box->height = extended(e, box->height, range, bytes / box->stride->value);
        box->max_height += (range.max - 1) * (bytes / box->stride->value);
    } else {
        return false;
    }
    return true;
}

static int64_t stride_order(const struct node *stride)
{
    return stride->op == OP_CONSTANT ? stride->value : INT32_MAX;
}

/* Adds the axes by ascending stride: each widens a row, or gives the rows. */
struct fetch_box box_of(struct emitter *e, struct node *address, enum type type,
                        struct axis_ranges ranges)
{
    struct fetch_box box = {i32_node(e, type_bytes(type)), i32_node(e, 1),
                            i32_node(e, VECTOR_BYTES), type_bytes(type), 1};
    struct node **strides = NEW(e->compilation, struct node *, ranges.count);
    for (int i = 0; i < ranges.count; i++) {
        strides[i] = stride_of(plan_strides(e->plan, ranges.at[i].axis), address);
        if (!strides[i] || strides[i]->axes.count)
            return (struct fetch_box){0};
    }
    for (;;) {
        int next = -1;
        for (int i = 0; i < ranges.count; i++)
            if (strides[i] && !node_equals(strides[i], 0) && ranges.at[i].max > 1 &&
                (next < 0 || stride_order(strides[i]) < stride_order(strides[next])))
                next = i;
        if (next < 0)
            return box;
        if (!add_dimension(e, &box, ranges.at[next], strides[next]))
            return (struct fetch_box){0};
        strides[next] = NULL;
    }
}

int64_t box_bytes(struct fetch_box box)
{
    return round_up(box.max_width, VECTOR_BYTES) * box.max_height;
}
