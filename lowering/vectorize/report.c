/* Says, for --report, how each nest and each access to the caller's memory was lowered. */
#include "lowering/vectorize/nest.h"

#include <inttypes.h>

static const char *describe_access(struct emitter *e, struct ptr_analysis *strides,
                                   enum access_kind kind, struct node *address, enum type type,
                                   const char *irregular)
{
    const struct node *stride = stride_of(strides, address);
    switch (kind) {
    case ACCESS_BOUNDED:
        if (stride->value == type_bytes(type))
            return "contiguous vectors, between the bounds of its mask";
        return compilation_format(e->compilation,
                                  "strided, by %" PRId64 " bytes, between the bounds of its mask",
                                  stride->value);
    case ACCESS_UNIFORM:
        return "one element for all lanes";
    case ACCESS_CONTIGUOUS:
        return "contiguous vectors";
    case ACCESS_MASKED:
        return "contiguous vectors, under a mask that varies from lane to lane";
    case ACCESS_STRIDED:
        if (stride->op != OP_CONSTANT)
            return "strided, by an amount known only at run time";
        return compilation_format(e->compilation, "strided, by %" PRId64 " bytes", stride->value);
    case ACCESS_REPEATED:
        return "contiguous elements, each spread over several lanes";
    case ACCESS_LOOKUP:
        return "a permutation of registers";
    case ACCESS_SCATTERED:
        break;
    }
    return compilation_format(e->compilation, "%s, since its %s has no stride that is worth using",
                              irregular, stride ? "mask" : "address");
}

static const char *describe_loop(struct emitter *e, const struct nest *nest,
                                 const struct loop_schedule *sched)
{
    if (!sched)
        return compilation_format(e->compilation, "scalar loop, since %s", nest->why_scalar);
    return compilation_format(
        e->compilation, "HVX loop, %d lanes at a time along an axis of up to %" PRId64 "%s%s",
        MAX(sched->unrolled_vf, sched->vf), nest->lanes->capacity,
        sched->breakpoints->len ? ", split into segments where a quotient or a mask changes" : "",
        nest->is_speculative ? ", with a slow path for infinity and NaN" : "");
}

void nest_report(struct emitter *e, const struct nest *nest, const struct loop_schedule *sched)
{
    if (!nest->purpose || !nest->lanes)
        return;
    MlirLocation location = nest->source->location;
    report(e->compilation, location, "%s: %s", nest->purpose, describe_loop(e, nest, sched));
    g_auto(NestCost) summary =
        nest_cost_of(e, nest, sched ? sched->strides : plan_strides(e->plan, nest->lanes));
    note_nest_work(e, nest, &summary);
    for (guint i = 0; i < summary.loads->len; i++) {
        struct node *load = summary.loads->pdata[i];
        if (!is_scratch_read(load))
            report(e->compilation, load->location, "load: %s",
                   sched ? describe_access(e, sched->strides, load_kind(sched->strides, load),
                                           operand(load, 0), load->type, "gather")
                         : "scalar");
    }
    for (guint i = 0; i < nest->writes->len; i++) {
        const struct nest_write *write = &g_array_index(nest->writes, struct nest_write, i);
        if (write->store)
            report(e->compilation, write->store->location, "store: %s",
                   sched ? describe_access(e, sched->strides, write_kind(sched->strides, write),
                                           write->address, write->value->type, "scatter")
                         : "scalar");
    }
}
