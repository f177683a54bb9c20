/* Keeps a filter's window in registers, which GCC calls predictive commoning. Where a load reads
 * what another read one trip before, the loop carries that value:
 *
 *     for r                              a = x[0]; b = x[1]
 *       y[r] = f(x[r], x[r + 1],   =>    for r
 *                x[r + 2])                 c = x[r + 2]; y[r] = f(a, b, c); a = b; b = c */
#include "lowering/vectorize/nest.h"

enum { MOST_CARRIED = 12 }; /* vectors */

static bool is_plain_load(const struct nest_walk *w, struct node *load, const struct axis *inner)
{
    return axes_have(load->axes, inner) && node_equals(operand(load, 1), 1) &&
           load_kind(w->sched->strides, load) == ACCESS_CONTIGUOUS;
}

struct window find_window(const struct nest_walk *w, struct axis *inner,
                          const struct step_group *steps)
{
    struct emitter *e = w->e;
    const struct nest *nest = w->nest;
    if (!w->sched || w->is_slow_path || nest->effort != EFFORT_FULL || nest->is_ordered ||
        nest->is_in_place || steps->count > 1)
        return (struct window){0};
    g_auto(NestCost) summary = nest_cost_of(e, nest, w->sched->strides);
    /* vrmpy's shuffles, not its loads, take the time, and its weights leave no registers. */
    if (summary.byte_products > 1)
        return (struct window){0};
    g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
    EACH_NODE (load, summary.loads)
        if (is_plain_load(w, load, inner))
            g_hash_table_insert(by_address, operand(load, 0), load);
    g_autoptr(GHashTable) one_on = g_hash_table_new(NULL, NULL);
    struct node *position = graph_iota(e->graph, inner);
    g_hash_table_insert(one_on, position, op_node(e, OP_ADD, position, i32_node(e, 1)));
    struct window window = {0, NEW(e->compilation, struct node *, summary.loads->len + 1),
                            NEW(e->compilation, struct node *, summary.loads->len + 1)};
    int64_t bytes = 0;
    EACH_NODE (load, summary.loads) {
        if (g_hash_table_size(by_address) < 2 || !is_plain_load(w, load, inner))
            continue;
        struct node *next =
            g_hash_table_lookup(by_address, graph_substitute(e->graph, operand(load, 0), one_on));
        if (!next || next == load || next->type != load->type)
            continue;
        window.carried[window.count] = load;
        window.next[window.count++] = next;
        bytes += MAX(steps->at[0].lanes * type_bytes(load->type), VECTOR_BYTES);
    }
    return bytes <= (int64_t)MOST_CARRIED * VECTOR_BYTES ? window : (struct window){0};
}

struct tuple window_at_start(struct emitter *e, const struct window *window, struct axis *inner)
{
    scope_open_inline(e, BARRIER_NONE);
    scope_bind(e->scope, graph_iota(e->graph, inner), 0, emit_scalar(e, i32_node(e, 0)));
    struct tuple values = step_values(e, window->carried, window->count);
    scope_close(e);
    return values;
}

void bind_window(struct emitter *e, const struct window *window, const MlirValue *values)
{
    for (int i = 0; i < window->count; i++)
        scope_bind(e->scope, window->carried[i], step_key(e, window->carried[i]), values[i]);
}
