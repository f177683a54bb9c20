/* Loads that read each element for several lanes in a row, as x[i / 2] does. They take fewer
 * elements, and spread those by one permutation. */
#include "lowering/analysis/span.h"
#include "lowering/vectorize/emitter.h"

/* The address at the step's first lane, as a scalar. */
static struct node *first_address(struct emitter *e, struct node *address)
{
    struct node *iota = graph_iota(e->graph, e->lanes.axis);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, iota, op_node(e, OP_ADD, iota, e->lanes.step.offset));
    return graph_substitute(e->graph, address, replacements);
}

struct scoped emit_repeated_load(struct emitter *e, struct node *load)
{
    const struct vector_step *step = &e->lanes.step;
    struct repetition repetition = repetition_of(e->graph, load, e->lanes.axis);
    int times = (int)MIN(repetition.times, step->lanes), log = __builtin_ctz((unsigned)times);
    /* A step must start where a run of equal elements does. */
    if (step->offset->range.trailing_zeros < log ||
        (e->lanes.is_segmented && (e->lanes.alignment_log < log || times < repetition.times)))
        return (struct scoped){0};
    struct node *live = step->count ? step->count : i32_node(e, step->lanes);
    struct node *count =
        op_node(e, OP_SHR_U, op_node(e, OP_ADD, live, i32_node(e, times - 1)), i32_node(e, log));
    struct scoped pointer = place_pointer(e, first_address(e, operand(load, 0)));
    struct scoped elements = place_scalar(e, count);
    struct scope *scope = scope_deeper(scope_deeper(pointer.scope, elements.scope), step->scope);
    struct builder *builder = scope_builder(scope, load);
    MlirType type = step_type(e, load->type);
    MlirAttribute most = ir_int_attribute(builder, TYPE_I32, step->lanes / times);
    MlirOperation few = IR_OP(
        builder, "hvx.load", .results = TYPES(type), .attributes = ATTRIBUTES({"most", most}),
        .operands = VALUES(pointer.value, ir_i32(builder, repetition.stride), elements.value));
    MlirOperation all =
        IR_OP(builder, "hvx.repeat", .operands = VALUES(ir_result(few, 0)), .results = TYPES(type),
              .attributes = ATTRIBUTES({"times", ir_int_attribute(builder, TYPE_I32, times)}));
    return (struct scoped){ir_result(all, 0), scope};
}
