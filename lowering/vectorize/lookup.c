/* Lookups: loads from scratch whose lanes lie close together. A window of bytes is loaded, and
 * its registers are permuted.
 *
 * The window is fixed if the offsets have a small range, as a table's have. Otherwise it slides:
 * each register's starts from the offset of its first lane, which the scalar unit works out. */
#include "lowering/analysis/span.h"
#include "lowering/target/lookups.h"
#include "lowering/vectorize/emitter.h"

static int register_lanes(enum type type)
{
    return MAX(VECTOR_BYTES / type_bytes(type), WORD_LANES);
}

/* Whether an address is the start of scratch, its one term of unknown range, or lies after it. */
static bool is_within_scratch(struct graph *graph, struct node *address)
{
    struct affine form = affine_form(graph, address);
    int unknown = 0;
    for (int i = 0; i < form.count; i++) {
        if (form.terms[i].factor < 0)
            return false;
        unknown += form.terms[i].atom->range.min < 0;
    }
    return unknown == 1 && form.constant >= 0;
}

/* Splits the address into the part that all lanes share, and an offset whose range starts at 0. */
static struct lookup split_address(struct ptr_analysis *strides, const struct node *load)
{
    struct graph *graph = stride_graph(strides);
    struct affine form = affine_form(graph, operand(load, 0));
    struct lookup lookup = {.base = graph_constant(graph, TYPE_I32, form.constant),
                            .offset = graph_constant(graph, TYPE_I32, 0)};
    int moving = 0;
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        bool is_shared = stride_is_zero(strides, term.atom);
        struct node **part = is_shared ? &lookup.base : &lookup.offset;
        *part = graph_binary(graph, OP_ADD, *part, affine_term_value(graph, term));
        if (!is_shared)
            lookup.butterfly = !moving++ && term.factor == type_bytes(load->type)
                                   ? butterfly_bits(term.atom, stride_axis(strides))
                                   : 0;
    }
    struct node *min = graph_constant(graph, TYPE_I32, lookup.offset->range.min);
    lookup.base = graph_binary(graph, OP_ADD, lookup.base, min);
    lookup.offset = min->value >= 0 || is_within_scratch(graph, lookup.base)
                        ? graph_binary(graph, OP_SUB, lookup.offset, min)
                        : NULL;
    return lookup;
}

/* Whether the scalar unit may work out the offset at any position, dead ones too. */
static bool is_index_math(struct node *offset, const struct axis *lanes)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(offset));
    EACH_NODE (node, nodes)
        if (node->op == OP_LOAD && axes_have(node->axes, lanes) && !node->held)
            return false;
    return true;
}

struct lookup lookup_of(struct ptr_analysis *strides, const struct node *load)
{
    /* Only scratch has room to read a whole window from. */
    struct lookup lookup =
        is_scratch_read(load) ? split_address(strides, load) : (struct lookup){0};
    if (!lookup.offset)
        return (struct lookup){0};
    struct index_span span =
        span_of(lookup.offset, stride_axis(strides), register_lanes(load->type));
    double fixed = (double)lookup.offset->range.max + type_bytes(load->type);
    /* Unless the first lane has the lowest offset, the window must reach to both sides of it. */
    double sliding = span.most * (span.may_rise && span.may_fall ? 2 : 1) + type_bytes(load->type);
    lookup.slides =
        sliding + LOOKUP_SEGMENT < fixed && is_index_math(lookup.offset, stride_axis(strides));
    double window = lookup.slides ? sliding : fixed;
    if (window > WIDEST_LOOKUP && !lookup.butterfly)
        return (struct lookup){0};
    lookup.window = (int)MIN(window, WIDEST_LOOKUP + 1);
    lookup.reach_back = lookup.slides && span.may_fall ? (int)span.most : 0;
    int bytes = MAX(MIN(type_bytes(load->type), 4), window > 256 ? 2 : 1);
    lookup.narrow_offset =
        graph_cast(stride_graph(strides), OP_TRUNCATE, type_integer(8 * bytes), lookup.offset);
    return lookup;
}

/* A whole vector from scratch, loaded as far out as its address allows. */
static struct scoped load_window(struct emitter *e, const struct node *load, struct node *address,
                                 enum type type, int lanes)
{
    struct scoped pointer = place_pointer(e, address);
    struct scope *scope = scope_deeper(pointer.scope, e->scope->memory_limit);
    struct builder *builder = scope_builder(scope, load);
    bool is_aligned = node_equals(bytes_past_alignment(e, address, VECTOR_BYTES, NULL), 0);
    e->scratch_overhang = MAX(e->scratch_overhang, lanes * type_bytes(type) + VECTOR_BYTES);
    MlirOperation window = IR_OP(
        builder, "hvx.load", .operands = VALUES(pointer.value, ir_i32(builder, type_bytes(type))),
        .results = TYPES(ir_vector_type(builder, type, lanes)),
        .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(builder, is_aligned)}));
    return (struct scoped){ir_result(window, 0), scope};
}

/* Where the window starts for the register at `lane` of the step. Dead lanes have any offset, so
 * both the position and the result are kept in range. */
static struct node *window_start(struct emitter *e, const struct lookup *lookup, int lane)
{
    struct node *iota = graph_iota(e->graph, e->lanes.axis);
    struct node *position =
        op_node(e, OP_ADD, op_node(e, OP_ADD, iota, e->lanes.step.offset), i32_node(e, lane));
    position = op_node(e, OP_MIN_U, position, i32_node(e, e->lanes.axis->capacity - 1));
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, iota, position);
    struct node *first = graph_substitute(e->graph, lookup->offset, replacements);
    first = op_node(e, OP_MAX_S, op_node(e, OP_SUB, first, i32_node(e, lookup->reach_back)),
                    i32_node(e, 0));
    struct scoped start = place_scalar(e, first);
    struct scope *scope = scope_deeper(start.scope, e->lanes.step.scope);
    struct node *leaf = new_leaf(e, TYPE_I32, (struct axes){0});
    scope_bind(scope, leaf, 0,
               ir_value(&scope->builder, "arith.minui", mlirValueGetType(start.value),
                        VALUES(start.value, ir_i32(&scope->builder, lookup->offset->range.max))));
    return leaf;
}

static struct scoped look_up(struct emitter *e, const struct node *load,
                             const struct lookup *lookup, struct node *base, struct scoped offsets,
                             int lanes)
{
    int bytes = (int)MAX(power_of_two_above(lookup->window), VECTOR_BYTES);
    struct scoped table = load_window(e, load, base, TYPE_I8, bytes);
    struct scope *scope = scope_deeper(table.scope, offsets.scope);
    struct builder *builder = scope_builder(scope, load);
    MlirAttribute window = ir_int_attribute(builder, TYPE_I32, lookup->window);
    MlirOperation op = IR_OP(builder, "hvx.lookup", .operands = VALUES(table.value, offsets.value),
                             .results = TYPES(ir_vector_type(builder, load->type, lanes)),
                             .attributes = ATTRIBUTES({"window", window}));
    return (struct scoped){ir_result(op, 0), scope};
}

/* The `lanes` lanes from `first` on, with a window for each register. */
static struct scoped slide(struct emitter *e, const struct node *load, const struct lookup *lookup,
                           struct scoped offsets, int first, int lanes)
{
    enum type narrow = lookup->narrow_offset->type;
    if (lanes <= register_lanes(load->type)) {
        struct node *start = window_start(e, lookup, first);
        struct scoped low = place_scalar(e, graph_cast(e->graph, OP_TRUNCATE, narrow, start));
        offsets.scope = scope_deeper(offsets.scope, low.scope);
        struct builder *builder = &offsets.scope->builder;
        MlirType type = mlirValueGetType(offsets.value);
        MlirValue lows = ir_value(builder, "vector.broadcast", type, VALUES(low.value));
        offsets.value = ir_value(builder, "arith.subi", type, VALUES(offsets.value, lows));
        return look_up(e, load, lookup, op_node(e, OP_ADD, lookup->base, start), offsets, lanes);
    }
    MlirType half = ir_vector_type(cursor(e), narrow, lanes / 2);
    MlirOperation halves = IR_OP(&offsets.scope->builder, "hvx.halves",
                                 .operands = VALUES(offsets.value), .results = TYPES(half, half));
    struct scoped parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] = slide(e, load, lookup, (struct scoped){ir_result(halves, i), offsets.scope},
                         first + (i * lanes / 2), lanes / 2);
    struct scope *scope = scope_deeper(parts[0].scope, parts[1].scope);
    return (struct scoped){ir_value(&scope->builder, "hvx.concatenate",
                                    ir_vector_type(cursor(e), load->type, lanes),
                                    VALUES(parts[0].value, parts[1].value)),
                           scope};
}

/* The high bits of the exchange pick another step's elements, and the low ones permute them. */
static struct scoped butterfly(struct emitter *e, const struct node *load,
                               const struct lookup *lookup)
{
    int lanes = e->lanes.step.lanes;
    struct node *partner =
        op_node(e, OP_XOR, e->lanes.step.offset, i32_node(e, lookup->butterfly & -lanes));
    struct node *address = op_node(
        e, OP_ADD, lookup->base, op_node(e, OP_MUL, partner, i32_node(e, type_bytes(load->type))));
    struct scoped x = load_window(e, load, address, load->type, lanes);
    if (lookup->butterfly % lanes == 0)
        return x;
    struct builder *builder = &x.scope->builder;
    MlirAttribute bits = ir_int_attribute(builder, TYPE_I32, lookup->butterfly % lanes);
    MlirOperation op =
        IR_OP(builder, "hvx.butterfly", .operands = VALUES(x.value),
              .results = TYPES(mlirValueGetType(x.value)), .attributes = ATTRIBUTES({"by", bits}));
    return (struct scoped){ir_result(op, 0), x.scope};
}

struct scoped emit_lookup(struct emitter *e, struct node *load)
{
    struct lookup lookup = lookup_of(e->lanes.strides, load);
    const struct vector_step *step = &e->lanes.step;
    if (lookup.butterfly && !e->lanes.is_segmented &&
        step->offset->range.trailing_zeros >= __builtin_ctz((unsigned)step->lanes))
        return butterfly(e, load, &lookup);
    if (lookup.window > WIDEST_LOOKUP)
        return (struct scoped){0};
    struct scoped offsets = place_vector(e, lookup.narrow_offset);
    return lookup.slides ? slide(e, load, &lookup, offsets, 0, step->lanes)
                         : look_up(e, load, &lookup, lookup.base, offsets, step->lanes);
}
