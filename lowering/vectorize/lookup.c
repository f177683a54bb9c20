/* Lookups: loads whose lanes all read one small window of a tile in scratch. The window is loaded
 * into registers, which are then permuted. */
#include "lowering/target/lookups.h"
#include "lowering/vectorize/emitter.h"

/* An address as a part that all lanes share, and an offset from it that is not negative. */
struct window {
    struct node *base, *offset;
    int64_t bytes;
};

static struct window window_of(struct ptr_analysis *strides, const struct node *load)
{
    struct graph *graph = stride_graph(strides);
    struct affine form = affine_form(graph, operand(load, 0));
    struct window window = {graph_constant(graph, TYPE_I32, form.constant),
                            graph_constant(graph, TYPE_I32, 0), 0};
    for (int i = 0; i < form.count; i++) {
        struct node **part =
            stride_is_zero(strides, form.terms[i].atom) ? &window.base : &window.offset;
        *part = graph_binary(graph, OP_ADD, *part, affine_term_value(graph, form.terms[i]));
    }
    struct value_range range = window.offset->range;
    struct node *min = graph_constant(graph, TYPE_I32, range.min);
    return (struct window){graph_binary(graph, OP_ADD, window.base, min),
                           graph_binary(graph, OP_SUB, window.offset, min),
                           range.min < 0 ? INT32_MAX
                                         : range.max - range.min + type_bytes(load->type)};
}

struct lookup lookup_of(struct ptr_analysis *strides, const struct node *load)
{
    /* Only scratch has room to read a whole window from. */
    struct window window = is_scratch_read(load) ? window_of(strides, load) : (struct window){0};
    if (!window.base || window.bytes > WIDEST_LOOKUP)
        return (struct lookup){0};
    int bytes = MAX(MIN(type_bytes(load->type), 4), window.bytes > 256 ? 2 : 1);
    return (struct lookup){
        window.base,
        graph_cast(stride_graph(strides), OP_TRUNCATE, type_integer(8 * bytes), window.offset),
        (int)window.bytes};
}

/* The window as a vector of bytes, loaded as far out as its address allows. */
static struct scoped load_window(struct emitter *e, const struct node *load, struct node *base,
                                 int bytes)
{
    struct scoped pointer = place_pointer(e, base);
    struct scope *scope = scope_deeper(pointer.scope, e->scope->memory_limit);
    struct builder *builder = scope_builder(scope, load);
    bool is_aligned = node_equals(bytes_past_alignment(e, base, VECTOR_BYTES, NULL), 0);
    int lanes = (int)MAX(power_of_two_above(bytes), VECTOR_BYTES);
    e->scratch_overhang = MAX(e->scratch_overhang, lanes + VECTOR_BYTES);
    MlirOperation table =
        IR_OP(builder, "hvx.load", .operands = VALUES(pointer.value, ir_i32(builder, 1)),
              .results = TYPES(ir_vector_type(builder, TYPE_I8, lanes)),
              .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(builder, is_aligned)}));
    return (struct scoped){ir_result(table, 0), scope};
}

struct scoped emit_lookup(struct emitter *e, struct node *load)
{
    struct lookup lookup = lookup_of(e->lanes.strides, load);
    struct scoped table = load_window(e, load, lookup.base, lookup.window);
    struct scoped offsets = place_vector(e, lookup.offsets);
    struct scope *scope = scope_deeper(table.scope, offsets.scope);
    struct builder *builder = scope_builder(scope, load);
    MlirAttribute window = ir_int_attribute(builder, TYPE_I32, lookup.window);
    MlirOperation op = IR_OP(builder, "hvx.lookup", .operands = VALUES(table.value, offsets.value),
                             .results = TYPES(step_type(e, load->type)),
                             .attributes = ATTRIBUTES({"window", window}));
    return (struct scoped){ir_result(op, 0), scope};
}
