/* Adds up the estimated work of a kernel's nests, and warns if most of it is the scalar unit's. */
#include "lowering/vectorize/nest.h"

#include <string.h>

enum {
    LIKELY_TRIPS = 8,      /* of a loop inside the grid's */
    LEAST_TO_WARN = 20000, /* cycles for a tile, below which no one need care */
};

static double likely_runs(const struct node *node)
{
    double runs = 1;
    for (const struct block *block = node->block; block && block->owner; block = block->parent)
        runs *= block->owner->op != OP_IF ? LIKELY_TRIPS : 1;
    return runs / LIKELY_TRIPS;
}

void note_vector_work(struct emitter *e, const struct node *source, double cycles)
{
    e->work.vector += e->is_rare ? 0 : cycles * likely_runs(source);
}

void note_scalar_work(struct emitter *e, const struct node *culprit, double cycles, const char *why)
{
    cycles *= e->is_rare ? 0 : likely_runs(culprit);
    e->work.scalar += cycles;
    if (cycles > e->work.worst) {
        e->work.worst = cycles;
        e->work.culprit = culprit;
        e->work.why = why;
    }
}

void note_nest_work(struct emitter *e, const struct nest *nest, const struct nest_cost *summary)
{
    double elements = axes_usual(nest->axes);
    const struct node *culprit = summary->slowest ? summary->slowest : nest->source;
    const char *why = !summary->slowest    ? nest->why_scalar
                      : is_access(culprit) ? "its elements are scattered"
                                           : "HVX has no form of it for this type";
    /* A fused expression belongs to no block, but the nest's statement does. */
    double runs = likely_runs(nest->source) / likely_runs(culprit);
    if (nest->is_vector)
        note_vector_work(e, nest->source,
                         elements / WORD_LANES * (summary->vector_cost - summary->by_lanes_cost));
    double each =
        nest->is_vector ? (double)summary->by_lanes_cost / WORD_LANES : summary->scalar_cost;
    note_scalar_work(e, culprit, runs * elements * each, why);
}

void warn_of_scalar_work(const struct emitter *e)
{
    const struct node *culprit = e->work.culprit;
    /* Strict mode, --no-hvx and a core without vector floats all ask for scalar code. */
    if (!has_qfloat_arithmetic(&e->compilation->options) ||
        e->work.scalar < MAX(e->work.vector, LEAST_TO_WARN))
        return;
    bool is_function = culprit->op == OP_MATH || culprit->op == OP_EXTERN;
    const char *name = is_function ? culprit->text : op_table[culprit->op].name;
    warn_at(e->compilation, culprit->location,
            "most of the kernel's time goes to the scalar unit, above all for this %s: %s",
            g_str_has_prefix(name, "tile.") ? name + strlen("tile.") : name, e->work.why);
}
