/* Loads and stores, in the form that the stride of their address and mask allows. */
#include "lowering/analysis/span.h"
#include "lowering/vectorize/emitter.h"

static enum access_kind access_kind(struct ptr_analysis *strides, struct node *address,
                                    struct node *mask, enum type type)
{
    struct node *stride = stride_of(strides, address);
    bool is_contiguous = is_unit_stride(stride, type);
    if (!stride_is_zero(strides, mask))
        return is_contiguous ? ACCESS_MASKED : ACCESS_SCATTERED;
    if (!stride)
        return ACCESS_SCATTERED;
    return is_contiguous            ? ACCESS_CONTIGUOUS
           : node_equals(stride, 0) ? ACCESS_UNIFORM
                                    : ACCESS_STRIDED;
}

enum access_kind load_kind(struct ptr_analysis *strides, const struct node *load)
{
    struct node *address = operand(load, 0), *mask = operand(load, 1);
    struct interval_mask interval;
    if (!stride_is_zero(strides, mask) && is_shuffled(stride_of(strides, address), load->type) &&
        stride_interval(strides, mask, &interval))
        return ACCESS_BOUNDED;
    enum access_kind kind = access_kind(strides, address, mask, load->type);
    if (kind != ACCESS_SCATTERED)
        return kind;
    if (repetition_of(stride_graph(strides), load, stride_axis(strides)).times)
        return ACCESS_REPEATED;
    return lookup_of(strides, load).window ? ACCESS_LOOKUP : kind;
}

enum access_kind write_kind(struct ptr_analysis *strides, const struct nest_write *write)
{
    return access_kind(strides, write->address, write->mask, write->value->type);
}

MlirValue offset_pointer(struct builder *builder, MlirValue pointer, MlirValue bytes)
{
    const int32_t dynamic_index = INT32_MIN;
    MlirAttribute indices = mlirDenseI32ArrayGet(builder->context, 1, &dynamic_index);
    MlirAttribute element = mlirTypeAttrGet(ir_scalar_type(builder, TYPE_I8));
    return ir_result(
        IR_OP(builder, "llvm.getelementptr", .operands = VALUES(pointer, bytes),
              .results = TYPES(ir_pointer_type(builder)),
              .attributes = ATTRIBUTES({"rawConstantIndices", indices}, {"elem_type", element})),
        0);
}

static struct scoped advance_pointer(struct scoped pointer, struct scoped bytes)
{
    struct scope *scope = pointer.scope ? scope_deeper(pointer.scope, bytes.scope) : bytes.scope;
    struct builder *builder = &scope->builder;
    if (pointer.scope)
        return (struct scoped){offset_pointer(builder, pointer.value, bytes.value), scope};
    return (struct scoped){
        ir_value(builder, "llvm.inttoptr", ir_pointer_type(builder), VALUES(bytes.value)), scope};
}

static int by_depth(const void *a, const void *b)
{
    return ((const struct scoped *)a)->scope->depth - ((const struct scoped *)b)->scope->depth;
}

/* Each loop adds its own terms to the pointer of the loop around it, which is the form that LLVM
 * turns into post-increments. */
struct scoped place_pointer(struct emitter *e, struct node *address)
{
    struct affine form = affine_form(e->graph, address);
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(struct scoped));
    for (int i = 0; i < form.count; i++) {
        struct scoped term = place_scalar(e, affine_term_value(e->graph, form.terms[i]));
        g_array_append_val(terms, term);
    }
    g_array_sort(terms, by_depth);
    struct scoped pointer = {0};
    for (guint i = 0; i < terms->len;) {
        struct scoped sum = g_array_index(terms, struct scoped, i++);
        for (; i < terms->len && g_array_index(terms, struct scoped, i).scope == sum.scope; i++)
            sum.value = ir_value(&sum.scope->builder, "arith.addi", mlirValueGetType(sum.value),
                                 VALUES(sum.value, g_array_index(terms, struct scoped, i).value));
        pointer = advance_pointer(pointer, sum);
    }
    return form.constant || !form.count
               ? advance_pointer(pointer, place_scalar(e, i32_node(e, form.constant)))
               : pointer;
}

/* LLVM loads and stores words of these types only. */
static enum type memory_type(enum type type)
{
    return type == TYPE_F32 || type == TYPE_F64 ? type : type_integer(8 * type_bytes(type));
}

MlirValue load_element(struct builder *builder, MlirValue pointer, enum type type)
{
    enum type stored = memory_type(type);
    MlirValue value =
        ir_value(builder, "llvm.load", ir_scalar_type(builder, stored), VALUES(pointer));
    if (stored == type)
        return value;
    return ir_value(builder, type == TYPE_I1 ? "arith.trunci" : "arith.bitcast",
                    ir_scalar_type(builder, type), VALUES(value));
}

static void store_element(struct builder *builder, MlirValue pointer, MlirValue value,
                          enum type type)
{
    if (memory_type(type) != type)
        value = ir_value(builder, "arith.bitcast", ir_scalar_type(builder, memory_type(type)),
                         VALUES(value));
    IR_OP(builder, "llvm.store", .operands = VALUES(value, pointer));
}

static struct scoped select_scoped(struct scoped condition, struct scoped yes, struct scoped no)
{
    struct scope *scope = scope_deeper(condition.scope, scope_deeper(yes.scope, no.scope));
    return (struct scoped){ir_value(&scope->builder, "arith.select", mlirValueGetType(yes.value),
                                    VALUES(condition.value, yes.value, no.value)),
                           scope};
}

/* A masked-off load reads scratch instead, which keeps branches out of the loop. */
static struct scoped scratch_unless(struct emitter *e, struct node *mask, struct scoped pointer,
                                    int64_t bytes)
{
    if (node_equals(mask, 1))
        return pointer;
    e->min_scratch = MAX(e->min_scratch, round_up(bytes, VECTOR_BYTES));
    return select_scoped(place_scalar(e, mask), pointer, place_pointer(e, e->scratch->base));
}

struct scoped scalar_load(struct emitter *e, struct node *load)
{
    struct node *mask = operand(load, 1);
    struct scoped pointer =
        scratch_unless(e, mask, place_pointer(e, operand(load, 0)), type_bytes(load->type));
    struct scope *scope = scope_deeper(pointer.scope, e->scope->memory_limit);
    struct scoped value = {load_element(scope_builder(scope, load), pointer.value, load->type),
                           scope};
    if (node_equals(mask, 1))
        return value;
    return select_scoped(place_scalar(e, mask), value, place_scalar(e, operand(load, 2)));
}

static bool is_lane_iota(const struct emitter *e, const struct node *node)
{
    return node->op == OP_IOTA && node->axis == e->lanes.axis;
}

struct node *bytes_past_alignment(struct emitter *e, struct node *address, int bytes,
                                  struct axis *inner)
{
    struct affine form = affine_form(e->graph, address);
    struct node *sum = i32_node(e, form.constant & (bytes - 1)), *strides = i32_node(e, 0);
    for (int i = 0; i < form.count; i++) {
        struct affine_term addend = form.terms[i];
        int trailing_zeros = !is_lane_iota(e, addend.atom) ? addend.atom->range.trailing_zeros
                             : e->lanes.is_segmented       ? e->lanes.alignment_log
                                                           : 32;
        if (trailing_zeros + __builtin_ctzll((uint64_t)addend.factor) >=
            __builtin_ctz((unsigned)bytes))
            continue;
        struct node *term = affine_term_value(e->graph, addend);
        if (inner && axes_have(term->axes, inner)) {
            struct node *stride = stride_throughout(e->graph, term, inner);
            if (!stride || stride->op == OP_CONSTANT || axes_have(stride->axes, inner))
                return NULL;
            strides = op_node(e, OP_OR, strides, stride);
            term = value_at_origin(e->graph, term, inner);
        }
        sum = op_node(e, OP_ADD, sum, term);
    }
    return op_node(e, OP_OR, sum, strides);
}

/* One step's access, as its first address and its stride. */
struct strided_access {
    struct scoped pointer;
    struct tuple operands; /* pointer, stride and perhaps count, after room for a stored value */
    bool is_aligned;
};

static struct scoped step_pointer(struct emitter *e, struct node *address)
{
    struct node *stride = stride_of(e->lanes.strides, address);
    struct scoped pointer = place_pointer(e, address);
    if (!node_equals(e->lanes.step.offset, 0))
        pointer = advance_pointer(
            pointer, place_scalar(e, op_node(e, OP_MUL, e->lanes.step.offset, stride)));
    pointer.scope = scope_deeper(pointer.scope, e->lanes.step.scope);
    return pointer;
}

static struct strided_access open_access(struct emitter *e, struct node *address, enum type type,
                                         int64_t row_length)
{
    const struct vector_step *step = &e->lanes.step;
    struct node *stride = stride_of(e->lanes.strides, address);
    bool is_contiguous = node_equals(stride, type_bytes(type));
    bool has_room = is_contiguous && !e->lanes.is_segmented &&
                    round_up(e->lanes.axis->capacity, step->lanes) <= row_length;
    struct strided_access access = {step_pointer(e, address),
                                    tuple_create(e, step->count && !has_room ? 4 : 3), false};
    struct scoped bytes = place_scalar(e, stride);
    access.pointer.scope = scope_deeper(access.pointer.scope, bytes.scope);
    access.operands.at[1] = access.pointer.value;
    access.operands.at[2] = bytes.value;
    if (access.operands.count == 4)
        access.operands.at[3] = emit_scalar(e, step->count);
    int alignment = MIN(step->lanes * type_bytes(type), VECTOR_BYTES);
    access.is_aligned = is_contiguous && !step->repeated &&
                        ((step->aligned && g_hash_table_contains(step->aligned, address)) ||
                         node_equals(bytes_past_alignment(e, address, alignment, NULL), 0));
    return access;
}

/* The attribute that tells instruction selection of a row that is shorter than a step. */
static struct attribute max_lanes(struct emitter *e, const struct builder *builder)
{
    int64_t max = e->lanes.step.count ? e->lanes.axis->capacity : e->lanes.step.lanes;
    if (e->lanes.step.count && e->lanes.step.offset->op == OP_CONSTANT)
        max -= e->lanes.step.offset->value;
    return (struct attribute){"most", max < e->lanes.step.lanes
                                          ? ir_int_attribute(builder, TYPE_I32, max)
                                          : mlirAttributeGetNull()};
}

static MlirValue emit_load(struct emitter *e, struct builder *builder, struct strided_access access,
                           enum type type)
{
    MlirAttribute aligned = ir_flag_attribute(builder, access.is_aligned);
    return ir_result(IR_OP(builder, "hvx.load",
                           .operands = {access.operands.count - 1, access.operands.at + 1},
                           .results = TYPES(step_type(e, type)),
                           .attributes = ATTRIBUTES({"aligned", aligned}, max_lanes(e, builder))),
                     0);
}

int64_t row_length_of(const struct emitter *e, const struct node *load)
{
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(e->tile_rows, load));
}

static struct scoped regular_load(struct emitter *e, struct node *load, enum access_kind kind)
{
    struct node *mask = operand(load, 1), *other = operand(load, 2);
    /* The padding past a row's end could hold a NaN, and fail the speculation's guard. */
    int64_t row_length =
        e->lanes.is_speculative && type_is_float(load->type) ? 0 : row_length_of(e, load);
    struct strided_access access = open_access(e, operand(load, 0), load->type, row_length);
    if (kind != ACCESS_CONTIGUOUS && !node_equals(mask, 1)) {
        MlirValue absent = place_vector(e, other).value;
        struct if_branch branch = branch_open(e, emit_scalar(e, mask), BARRIER_ALL);
        MlirValue loaded = emit_load(e, scope_builder(e->scope, load), access, load->type);
        branch_otherwise(e, &branch, (struct tuple){1, &loaded});
        return (struct scoped){branch_close(e, &branch, (struct tuple){1, &absent}).at[0],
                               e->scope};
    }
    access.pointer = scratch_unless(e, mask, access.pointer,
                                    (int64_t)e->lanes.step.lanes * type_bytes(load->type));
    access.operands.at[1] = access.pointer.value;
    struct scope *scope = access.pointer.scope;
    struct scoped value = {emit_load(e, scope_builder(scope, load), access, load->type), scope};
    return node_equals(mask, 1)
               ? value
               : select_scoped(place_scalar(e, mask), value, place_vector(e, other));
}

static struct scoped make_load(struct emitter *e, const struct node *load, const char *name,
                               const struct scoped operands[3])
{
    struct scope *scope = e->lanes.step.scope;
    for (int i = 0; i < 3; i++)
        scope = scope_deeper(scope, operands[i].scope);
    MlirOperation op =
        IR_OP(scope_builder(scope, load), name,
              .operands = VALUES(operands[0].value, operands[1].value, operands[2].value),
              .results = TYPES(step_type(e, load->type)));
    return (struct scoped){ir_result(op, 0), scope};
}

/* Reads only the 128-byte lines from the segment's first live element to its last. */
static struct scoped bounded_load(struct emitter *e, struct node *load)
{
    struct graph *graph = e->graph;
    struct node *address = operand(load, 0), *stride = stride_of(e->lanes.strides, address);
    struct interval_mask interval;
    stride_interval(e->lanes.strides, operand(load, 1), &interval);
    struct node *end = op_node(e, OP_MIN_S, interval.end, e->lanes.length);
    struct node *is_live =
        op_node(e, OP_AND, interval.uniform, graph_compare(graph, I_SLT, interval.first, end));
    struct node *ends[] = {op_node(e, OP_MUL, interval.first, stride),
                           op_node(e, OP_ADD, op_node(e, OP_MUL, end, stride),
                                   i32_node(e, type_bytes(load->type) - 1 - stride->value))};
    e->min_scratch = MAX(e->min_scratch, VECTOR_BYTES);
    struct scoped pointer = step_pointer(e, address), bounds[2];
    struct scope *scope = pointer.scope;
    for (int i = 0; i < 2; i++) {
        bounds[i] =
            place_scalar(e, graph_select(graph, is_live, op_node(e, OP_ADD, address, ends[i]),
                                         e->scratch->base));
        scope = scope_deeper(scope, bounds[i].scope);
    }
    struct builder *builder = scope_builder(scope, load);
    MlirOperation op = IR_OP(builder, "hvx.load_within",
                             .operands = VALUES(pointer.value, ir_i32(builder, stride->value),
                                                bounds[0].value, bounds[1].value),
                             .results = TYPES(step_type(e, load->type)),
                             .attributes = ATTRIBUTES(max_lanes(e, builder)));
    struct scoped other = place_vector(e, operand(load, 2));
    struct scoped value = select_scoped(live_mask(e, interval.varying),
                                        (struct scoped){ir_result(op, 0), scope}, other);
    return node_equals(interval.uniform, 1)
               ? value
               : select_scoped(place_scalar(e, interval.uniform), value, other);
}

struct scoped vector_load(struct emitter *e, struct node *load)
{
    struct node *address = operand(load, 0), *mask = operand(load, 1);
    enum access_kind kind = load_kind(e->lanes.strides, load);
    if (kind == ACCESS_BOUNDED)
        return bounded_load(e, load);
    if (kind == ACCESS_UNIFORM || kind == ACCESS_CONTIGUOUS || kind == ACCESS_STRIDED)
        return regular_load(e, load, kind);
    struct scoped found = kind == ACCESS_LOOKUP     ? emit_lookup(e, load)
                          : kind == ACCESS_REPEATED ? emit_repeated_load(e, load)
                                                    : (struct scoped){0};
    if (found.scope)
        return found;
    struct scoped operands[] = {kind == ACCESS_MASKED ? step_pointer(e, address)
                                                      : place_vector(e, address),
                                live_mask(e, mask), place_vector(e, operand(load, 2))};
    return make_load(e, load, kind == ACCESS_MASKED ? "hvx.load_masked" : "hvx.gather", operands);
}

static enum access_kind step_write_kind(struct emitter *e, const struct nest_write *write)
{
    if (!e->lanes.step.lanes)
        return ACCESS_UNIFORM;
    return write_kind(e->lanes.strides, write);
}

void prepare_store(struct emitter *e, const struct nest_write *write)
{
    enum access_kind kind = step_write_kind(e, write);
    if (kind == ACCESS_SCATTERED)
        place_vector(e, write->address);
    else
        place_pointer(e, write->address);
    if (kind == ACCESS_SCATTERED || kind == ACCESS_MASKED)
        place_vector(e, write->mask);
    else
        place_scalar(e, write->mask);
}

static void regular_store(struct emitter *e, const struct nest_write *write, MlirValue value)
{
    enum type type = write->value->type;
    if (!e->lanes.step.lanes) {
        store_element(cursor(e), place_pointer(e, write->address).value, value, type);
        return;
    }
    struct strided_access access = open_access(e, write->address, type, write->row_length);
    access.operands.at[0] = value;
    IR_OP(cursor(e), "hvx.store", .operands = {access.operands.count, access.operands.at},
          .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(cursor(e), access.is_aligned)},
                                   max_lanes(e, cursor(e))));
}

void step_store(struct emitter *e, const struct nest_write *write, MlirValue value)
{
    enum access_kind kind = step_write_kind(e, write);
    if (kind == ACCESS_MASKED || kind == ACCESS_SCATTERED) {
        MlirValue mask = live_mask(e, write->mask).value;
        MlirValue place = kind == ACCESS_MASKED ? step_pointer(e, write->address).value
                                                : place_vector(e, write->address).value;
        IR_OP(cursor(e), kind == ACCESS_MASKED ? "hvx.store_masked" : "hvx.scatter",
              .operands = VALUES(value, place, mask));
    } else if (node_equals(write->mask, 1)) {
        regular_store(e, write, value);
    } else {
        struct if_branch branch = branch_open(e, emit_scalar(e, write->mask), BARRIER_NONE);
        regular_store(e, write, value);
        branch_close(e, &branch, NO_VALUES);
    }
}

MlirOperation store_full_vector(struct emitter *e, struct node *address, MlirValue vector,
                                bool is_aligned)
{
    MlirType given = mlirValueGetType(vector);
    enum type type = tile_type(type_from_mlir(given));
    MlirType stored = ir_vector_type(cursor(e), type, (int)mlirShapedTypeGetDimSize(given, 0));
    if (!mlirTypeEqual(stored, given))
        vector = ir_value(cursor(e), "arith.extui", stored, VALUES(vector));
    MlirValue pointer = place_pointer(e, address).value;
    return IR_OP(cursor(e), "hvx.store",
                 .operands = VALUES(vector, pointer, ir_i32(cursor(e), type_bytes(type))),
                 .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(cursor(e), is_aligned)}));
}

MlirValue load_full_vector(struct emitter *e, struct node *address, enum type type)
{
    struct strided_access access = {place_pointer(e, address), tuple_create(e, 3), true};
    access.operands.at[1] = access.pointer.value;
    access.operands.at[2] = ir_i32(cursor(e), type_bytes(type));
    return emit_load(e, cursor(e), access, type);
}
