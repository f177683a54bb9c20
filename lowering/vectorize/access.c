/* Loads and stores, in the form that the stride of their address and mask allows. */
#include "lowering/graph/affine.h"
#include "lowering/vectorize/emitter.h"

enum { WIDEST_LOOKUP = 512 };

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
    struct interval_mask stretch;
    if (!stride_is_zero(strides, mask) && is_shuffled(stride_of(strides, address), load->type) &&
        stride_interval(strides, mask, &stretch))
        return ACCESS_BOUNDED;
    return access_kind(strides, address, mask, load->type);
}

enum access_kind write_kind(struct ptr_analysis *strides, const struct write *write)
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

static struct placed advance(struct placed pointer, struct placed bytes)
{
    struct frame *frame = pointer.frame ? frame_deeper(pointer.frame, bytes.frame) : bytes.frame;
    struct builder *builder = &frame->builder;
    if (pointer.frame)
        return (struct placed){offset_pointer(builder, pointer.value, bytes.value), frame};
    return (struct placed){
        ir_value(builder, "llvm.inttoptr", ir_pointer_type(builder), VALUES(bytes.value)), frame};
}

static int by_depth(const void *a, const void *b)
{
    return ((const struct placed *)a)->frame->depth - ((const struct placed *)b)->frame->depth;
}

/* Each loop adds its own terms to the pointer of the loop around it, which is the form that LLVM
 * turns into post-increments. */
struct placed place_pointer(struct emitter *e, struct node *address)
{
    struct affine form = affine_form(e->graph, address);
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(struct placed));
    for (int i = 0; i < form.count; i++) {
        struct placed term = place_scalar(e, affine_term_value(e->graph, form.terms[i]));
        g_array_append_val(terms, term);
    }
    g_array_sort(terms, by_depth);
    struct placed pointer = {0};
    for (guint i = 0; i < terms->len;) {
        struct placed sum = g_array_index(terms, struct placed, i++);
        for (; i < terms->len && g_array_index(terms, struct placed, i).frame == sum.frame; i++)
            sum.value = ir_value(&sum.frame->builder, "arith.addi", mlirValueGetType(sum.value),
                                 VALUES(sum.value, g_array_index(terms, struct placed, i).value));
        pointer = advance(pointer, sum);
    }
    return form.constant || !form.count
               ? advance(pointer, place_scalar(e, number(e, form.constant)))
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

static struct placed choose(struct placed condition, struct placed yes, struct placed no)
{
    struct frame *frame = frame_deeper(condition.frame, frame_deeper(yes.frame, no.frame));
    return (struct placed){ir_value(&frame->builder, "arith.select", mlirValueGetType(yes.value),
                                    VALUES(condition.value, yes.value, no.value)),
                           frame};
}

/* A masked-off load reads scratch instead, which keeps branches out of the loop. */
static struct placed harmless_unless(struct emitter *e, struct node *mask, struct placed pointer,
                                     int64_t bytes)
{
    if (node_equals(mask, 1))
        return pointer;
    e->least_scratch = MAX(e->least_scratch, round_up(bytes, VECTOR_BYTES));
    return choose(place_scalar(e, mask), pointer, place_pointer(e, e->scratch->base));
}

struct placed scalar_load(struct emitter *e, struct node *load)
{
    struct node *mask = operand(load, 1);
    struct placed pointer =
        harmless_unless(e, mask, place_pointer(e, operand(load, 0)), type_bytes(load->type));
    struct frame *frame = frame_deeper(pointer.frame, e->frame->memory_floor);
    struct placed value = {load_element(frame_builder(frame, load), pointer.value, load->type),
                           frame};
    if (node_equals(mask, 1))
        return value;
    return choose(place_scalar(e, mask), value, place_scalar(e, operand(load, 2)));
}

static bool is_lane_iota(const struct emitter *e, const struct node *node)
{
    return node->op == OP_IOTA && node->axis == e->lanes.axis;
}

struct node *misalignment(struct emitter *e, struct node *address, int bytes, struct axis *inner)
{
    struct affine form = affine_form(e->graph, address);
    struct node *sum = number(e, form.constant & (bytes - 1)), *strides = number(e, 0);
    for (int i = 0; i < form.count; i++) {
        struct affine_term addend = form.terms[i];
        int trailing_zeros = !is_lane_iota(e, addend.atom) ? addend.atom->range.trailing_zeros
                             : e->lanes.has_runs           ? e->lanes.alignment_log
                                                           : 32;
        if (trailing_zeros + __builtin_ctzll((uint64_t)addend.factor) >=
            __builtin_ctz((unsigned)bytes))
            continue;
        struct node *term = affine_term_value(e->graph, addend);
        if (inner && axes_have(term->axes, inner)) {
            struct node *stride = stride_throughout(e->graph, term, inner);
            if (!stride || stride->op == OP_CONSTANT || axes_have(stride->axes, inner))
                return NULL;
            strides = compute(e, OP_OR, strides, stride);
            term = value_at_origin(e->graph, term, inner);
        }
        sum = compute(e, OP_ADD, sum, term);
    }
    return compute(e, OP_OR, sum, strides);
}

/* A step's access by its first address and its stride. */
struct stream {
    struct placed pointer;
    struct state operands; /* pointer, stride and perhaps count, after room for a stored value */
    bool is_aligned;
};

static struct placed step_pointer(struct emitter *e, struct node *address)
{
    struct node *stride = stride_of(e->lanes.strides, address);
    struct placed pointer = place_pointer(e, address);
    if (!node_equals(e->lanes.step.offset, 0))
        pointer =
            advance(pointer, place_scalar(e, compute(e, OP_MUL, e->lanes.step.offset, stride)));
    pointer.frame = frame_deeper(pointer.frame, e->lanes.step.frame);
    return pointer;
}

static struct stream open_stream(struct emitter *e, struct node *address, enum type type,
                                 int64_t row_length)
{
    const struct step *step = &e->lanes.step;
    struct node *stride = stride_of(e->lanes.strides, address);
    bool is_contiguous = node_equals(stride, type_bytes(type));
    bool has_room = is_contiguous && !e->lanes.has_runs &&
                    round_up(e->lanes.axis->capacity, step->lanes) <= row_length;
    struct stream stream = {step_pointer(e, address),
                            state_create(e, step->count && !has_room ? 4 : 3), false};
    struct placed bytes = place_scalar(e, stride);
    stream.pointer.frame = frame_deeper(stream.pointer.frame, bytes.frame);
    stream.operands.at[1] = stream.pointer.value;
    stream.operands.at[2] = bytes.value;
    if (stream.operands.count == 4)
        stream.operands.at[3] = scalar(e, step->count);
    int alignment = MIN(step->lanes * type_bytes(type), VECTOR_BYTES);
    stream.is_aligned = is_contiguous && !step->repeated &&
                        ((step->aligned && g_hash_table_contains(step->aligned, address)) ||
                         node_equals(misalignment(e, address, alignment, NULL), 0));
    return stream;
}

/* Tells selection of a row that is shorter than a step. */
static struct attribute most_lanes(struct emitter *e, const struct builder *builder)
{
    int64_t max = e->lanes.step.count ? e->lanes.axis->capacity : e->lanes.step.lanes;
    if (e->lanes.step.count && e->lanes.step.offset->op == OP_CONSTANT)
        max -= e->lanes.step.offset->value;
    return (struct attribute){"most", max < e->lanes.step.lanes
                                          ? ir_int_attribute(builder, TYPE_I32, max)
                                          : mlirAttributeGetNull()};
}

static MlirValue read_stream(struct emitter *e, struct builder *builder, struct stream stream,
                             enum type type)
{
    MlirAttribute aligned = ir_flag_attribute(builder, stream.is_aligned);
    return ir_result(IR_OP(builder, "hvx.load",
                           .operands = {stream.operands.count - 1, stream.operands.at + 1},
                           .results = TYPES(step_type(e, type)),
                           .attributes = ATTRIBUTES({"aligned", aligned}, most_lanes(e, builder))),
                     0);
}

int64_t row_length_of(const struct emitter *e, const struct node *load)
{
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(e->tile_rows, load));
}

static struct placed regular_load(struct emitter *e, struct node *load, enum access_kind kind)
{
    struct node *mask = operand(load, 1), *other = operand(load, 2);
    /* What lies past a row's end could set off the watch on special values. */
    int64_t row_length =
        e->lanes.is_speculative && type_is_float(load->type) ? 0 : row_length_of(e, load);
    struct stream stream = open_stream(e, operand(load, 0), load->type, row_length);
    if (kind != ACCESS_CONTIGUOUS && !node_equals(mask, 1)) {
        MlirValue absent = place_vector(e, other).value;
        struct branch branch = branch_open(e, scalar(e, mask), FENCE_ALL);
        MlirValue loaded = read_stream(e, frame_builder(e->frame, load), stream, load->type);
        branch_otherwise(e, &branch, (struct state){1, &loaded});
        return (struct placed){branch_close(e, &branch, (struct state){1, &absent}).at[0],
                               e->frame};
    }
    stream.pointer = harmless_unless(e, mask, stream.pointer,
                                     (int64_t)e->lanes.step.lanes * type_bytes(load->type));
    stream.operands.at[1] = stream.pointer.value;
    struct frame *frame = stream.pointer.frame;
    struct placed value = {read_stream(e, frame_builder(frame, load), stream, load->type), frame};
    return node_equals(mask, 1) ? value
                                : choose(place_scalar(e, mask), value, place_vector(e, other));
}

static struct placed make_load(struct emitter *e, const struct node *load, const char *name,
                               const struct placed operands[3], struct attributes attributes)
{
    struct frame *frame = e->lanes.step.frame;
    for (int i = 0; i < 3; i++)
        frame = frame_deeper(frame, operands[i].frame);
    MlirOperation op =
        IR_OP(frame_builder(frame, load), name,
              .operands = VALUES(operands[0].value, operands[1].value, operands[2].value),
              .results = TYPES(step_type(e, load->type)), .attributes = attributes);
    return (struct placed){ir_result(op, 0), frame};
}

/* A permutation of a few registers, for lanes that all read one small part of a tile in scratch. */
static struct placed lookup_load(struct emitter *e, struct node *load)
{
    struct affine form = affine_form(e->graph, operand(load, 0));
    struct node *base = number(e, form.constant), *offset = number(e, 0);
    for (int i = 0; i < form.count; i++) {
        struct node **part = stride_is_zero(e->lanes.strides, form.terms[i].atom) ? &base : &offset;
        *part = compute(e, OP_ADD, *part, affine_term_value(e->graph, form.terms[i]));
    }
    int64_t window = offset->range.max - offset->range.min + type_bytes(load->type);
    if (window > WIDEST_LOOKUP || !g_hash_table_contains(e->tile_rows, load))
        return (struct placed){0};
    e->scratch_overhang = WIDEST_LOOKUP;
    struct node *min = number(e, offset->range.min);
    if (offset->range.min < 0)
        return (struct placed){0};
    struct placed operands[] = {place_pointer(e, compute(e, OP_ADD, base, min)),
                                place_scalar(e, number(e, window)),
                                place_vector(e, compute(e, OP_SUB, offset, min))};
    return make_load(e, load, "hvx.lookup", operands,
                     ATTRIBUTES({"window", ir_int_attribute(here(e), TYPE_I32, window)}));
}

/* Reads only the lines from the first live element of the run to its last. */
static struct placed bounded_load(struct emitter *e, struct node *load)
{
    struct graph *graph = e->graph;
    struct node *address = operand(load, 0), *stride = stride_of(e->lanes.strides, address);
    struct interval_mask stretch;
    stride_interval(e->lanes.strides, operand(load, 1), &stretch);
    struct node *end = compute(e, OP_MIN_S, stretch.end, e->lanes.length);
    struct node *is_live =
        compute(e, OP_AND, stretch.uniform, graph_compare(graph, I_SLT, stretch.first, end));
    struct node *ends[] = {compute(e, OP_MUL, stretch.first, stride),
                           compute(e, OP_ADD, compute(e, OP_MUL, end, stride),
                                   number(e, type_bytes(load->type) - 1 - stride->value))};
    e->least_scratch = MAX(e->least_scratch, VECTOR_BYTES);
    struct placed pointer = step_pointer(e, address), bounds[2];
    struct frame *frame = pointer.frame;
    for (int i = 0; i < 2; i++) {
        bounds[i] =
            place_scalar(e, graph_select(graph, is_live, compute(e, OP_ADD, address, ends[i]),
                                         e->scratch->base));
        frame = frame_deeper(frame, bounds[i].frame);
    }
    struct builder *builder = frame_builder(frame, load);
    MlirOperation op = IR_OP(builder, "hvx.load_within",
                             .operands = VALUES(pointer.value, ir_i32(builder, stride->value),
                                                bounds[0].value, bounds[1].value),
                             .results = TYPES(step_type(e, load->type)),
                             .attributes = ATTRIBUTES(most_lanes(e, builder)));
    struct placed other = place_vector(e, operand(load, 2));
    struct placed value =
        choose(live_mask(e, stretch.varying), (struct placed){ir_result(op, 0), frame}, other);
    return node_equals(stretch.uniform, 1) ? value
                                           : choose(place_scalar(e, stretch.uniform), value, other);
}

struct placed vector_load(struct emitter *e, struct node *load)
{
    struct node *address = operand(load, 0), *mask = operand(load, 1);
    enum access_kind kind = load_kind(e->lanes.strides, load);
    if (kind == ACCESS_BOUNDED)
        return bounded_load(e, load);
    if (kind != ACCESS_MASKED && kind != ACCESS_SCATTERED)
        return regular_load(e, load, kind);
    struct placed looked_up = kind == ACCESS_SCATTERED ? lookup_load(e, load) : (struct placed){0};
    if (looked_up.frame)
        return looked_up;
    struct placed operands[] = {kind == ACCESS_MASKED ? step_pointer(e, address)
                                                      : place_vector(e, address),
                                live_mask(e, mask), place_vector(e, operand(load, 2))};
    return make_load(e, load, kind == ACCESS_MASKED ? "hvx.load_masked" : "hvx.gather", operands,
                     (struct attributes){0});
}

static enum access_kind step_write_kind(struct emitter *e, const struct write *write)
{
    if (!e->lanes.step.lanes)
        return ACCESS_UNIFORM;
    return write_kind(e->lanes.strides, write);
}

void prepare_store(struct emitter *e, const struct write *write)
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

static void regular_store(struct emitter *e, const struct write *write, MlirValue value)
{
    enum type type = write->value->type;
    if (!e->lanes.step.lanes) {
        store_element(here(e), place_pointer(e, write->address).value, value, type);
        return;
    }
    struct stream stream = open_stream(e, write->address, type, write->row_length);
    stream.operands.at[0] = value;
    IR_OP(here(e), "hvx.store", .operands = {stream.operands.count, stream.operands.at},
          .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(here(e), stream.is_aligned)},
                                   most_lanes(e, here(e))));
}

void step_store(struct emitter *e, const struct write *write, MlirValue value)
{
    enum access_kind kind = step_write_kind(e, write);
    if (kind == ACCESS_MASKED || kind == ACCESS_SCATTERED) {
        MlirValue mask = live_mask(e, write->mask).value;
        MlirValue place = kind == ACCESS_MASKED ? step_pointer(e, write->address).value
                                                : place_vector(e, write->address).value;
        IR_OP(here(e), kind == ACCESS_MASKED ? "hvx.store_masked" : "hvx.scatter",
              .operands = VALUES(value, place, mask));
    } else if (node_equals(write->mask, 1)) {
        regular_store(e, write, value);
    } else {
        struct branch branch = branch_open(e, scalar(e, write->mask), FENCE_NONE);
        regular_store(e, write, value);
        branch_close(e, &branch, (struct state){0});
    }
}

MlirOperation store_whole_vector(struct emitter *e, struct node *address, MlirValue vector,
                                 bool is_aligned)
{
    MlirType given = mlirValueGetType(vector);
    enum type type = tile_type(type_from_mlir(given));
    MlirType stored = ir_vector_type(here(e), type, (int)mlirShapedTypeGetDimSize(given, 0));
    if (!mlirTypeEqual(stored, given))
        vector = ir_value(here(e), "arith.extui", stored, VALUES(vector));
    MlirValue pointer = place_pointer(e, address).value;
    return IR_OP(here(e), "hvx.store",
                 .operands = VALUES(vector, pointer, ir_i32(here(e), type_bytes(type))),
                 .attributes = ATTRIBUTES({"aligned", ir_flag_attribute(here(e), is_aligned)}));
}

MlirValue load_whole_vector(struct emitter *e, struct node *address, enum type type)
{
    struct stream stream = {place_pointer(e, address), state_create(e, 3), true};
    stream.operands.at[1] = stream.pointer.value;
    stream.operands.at[2] = ir_i32(here(e), type_bytes(type));
    return read_stream(e, here(e), stream, type);
}
