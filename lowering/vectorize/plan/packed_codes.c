/* Finds whether the codes of a quantized dot already lie as its routine reads them: in a word for
 * each column, which holds 8 nibbles or 4 bytes of consecutive k. Both of these do:
 *
 *     load_i32(q + k / 8 * 4096 + n * 4) >> k % 8 * 4 & 15                       as GPTQ packs them
 *     load_u8(q + n / 32 * 9216 + k / 4 * 128 + n % 32 * 4 + k % 4)              in panels
 *
 * It puts k = 8 * line + j and n = 32 * panel + lane, and checks the place of the code for each j.
 */
#include "kernels-rt/tile/tile.h"
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/graph/flow.h"
#include "lowering/graph/fold.h"
#include "lowering/vectorize/plan/quantized_dots.h"

enum { STEP_ZERO_BITS = 5 };

/* load >> shift, cut to so many bits and unsigned. */
struct bit_field {
    struct node *load, *shift;
    int bits;
};

/* Casts between integers of a byte or more keep the low 8 bits. */
static struct node *low_byte_source(struct node *value)
{
    while ((value->op == OP_EXTEND_S || value->op == OP_EXTEND_U || value->op == OP_TRUNCATE) &&
           operand(value, 0)->type != TYPE_I1 && value->type != TYPE_I1)
        value = operand(value, 0);
    return value;
}

static struct bit_field bit_field_of(struct graph *graph, struct node *codes)
{
    struct bit_field field = {.shift = graph_constant(graph, TYPE_I32, 0)};
    bool is_extended = codes->op == OP_EXTEND_U;
    struct node *value = is_extended ? operand(codes, 0) : codes;
    int64_t modulus = remainder_divisor(value);
    if (modulus == 16 || modulus == 256) {
        field.bits = modulus == 16 ? 4 : 8;
        value = operand(value, 0);
    } else if (is_extended && value->type == TYPE_I8) {
        field.bits = 8;
    }
    value = low_byte_source(value);
    if (value->op == OP_SHR_U || value->op == OP_SHR_S) {
        field.shift = operand(value, 1);
        value = operand(value, 0);
        if (value->op == OP_EXTEND_S || value->op == OP_EXTEND_U)
            value = operand(value, 0);
    }
    field.load = value->op == OP_LOAD && field.bits ? value : NULL;
    return field;
}

struct code_axes {
    struct axis *k, *n, *line, *panel, *lane;
};

static struct node *position(struct graph *graph, struct axis *outer, int64_t size,
                             struct node *inner)
{
    struct affine_term start = {size, graph_iota(graph, outer)};
    return graph_binary(graph, OP_ADD, affine_term_value(graph, start), inner);
}

/* A loop's counter is written as a multiple of 32 if it is one, so that quotients of it fold. */
static void expose_multiples(struct graph *graph, struct node *value, GHashTable *replacements)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(value));
    EACH_NODE (node, nodes)
        if (node->op == OP_PARAMETER && node->type == TYPE_I32 && !node->axes.count &&
            node->range.min >= 0 && node->range.trailing_zeros >= STEP_ZERO_BITS)
            g_hash_table_insert(replacements, node,
                                affine_term_value(graph, (struct affine_term){
                                                             32, graph_quotient(graph, node, 32)}));
}

static struct node *at_field(struct graph *graph, struct node *value, struct code_axes axes,
                             int fields, int j)
{
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    expose_multiples(graph, value, replacements);
    g_hash_table_insert(replacements, graph_iota(graph, axes.k),
                        position(graph, axes.line, fields, graph_constant(graph, TYPE_I32, j)));
    g_hash_table_insert(replacements, graph_iota(graph, axes.n),
                        position(graph, axes.panel, WORD_LANES, graph_iota(graph, axes.lane)));
    return graph_substitute(graph, value, replacements);
}

/* The address of the word, if each of its fields holds the next k; else NULL. */
static struct node *word_address(struct graph *graph, struct bit_field field, struct code_axes axes)
{
    int fields = 32 / field.bits;
    struct node *first = at_field(graph, operand(field.load, 0), axes, fields, 0);
    for (int j = 0; j < fields; j++) {
        struct node *shift = at_field(graph, field.shift, axes, fields, j);
        struct node *bytes = graph_binary(
            graph, OP_SUB, at_field(graph, operand(field.load, 0), axes, fields, j), first);
        if (shift->op != OP_CONSTANT || bytes->op != OP_CONSTANT || shift->value < 0 ||
            shift->value > type_bits(field.load->type) - field.bits ||
            8 * bytes->value + shift->value != j * field.bits)
            return NULL;
    }
    return first;
}

static struct node *scalar_stride(struct graph *graph, struct node *address, struct axis *axis)
{
    struct node *stride = stride_throughout(graph, address, axis);
    return stride && !stride->axes.count ? stride : NULL;
}

bool can_sink(const struct node *load, const struct node *dot)
{
    const struct node *next = load;
    while (next && next != dot && (!has_effect(next) || next->op == OP_ASSERT) &&
           !is_control_flow(next))
        next = next->next;
    return next == dot;
}

static struct node *is_multiple(struct graph *graph, struct node *value, int64_t unit)
{
    return graph_compare(graph, I_EQ, graph_remainder(graph, value, unit),
                         graph_constant(graph, TYPE_I32, 0));
}

static struct node *are_whole_lines(struct graph *graph, struct packed_codes packed,
                                    const struct axis *k)
{
    struct node *holds = is_multiple(graph, k->extent, TRIHEX_QUANTIZED_STEP);
    struct node *offsets[] = {packed.base, packed.line_stride, packed.panel_stride};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        holds = graph_binary(graph, OP_AND, holds, is_multiple(graph, offsets[i], VECTOR_BYTES));
    return holds;
}

struct packed_codes find_packed_codes(struct graph *graph, const struct node *dot,
                                      struct node *codes, struct axis *columns)
{
    struct packed_codes none = {.holds = graph_constant(graph, TYPE_I1, false)};
    struct bit_field field = bit_field_of(graph, codes);
    if (!field.load || operand(field.load, 0)->is_tile_data || field.shift->is_tile_data ||
        !node_equals(operand(field.load, 1), 1) || !can_sink(field.load, dot))
        return none;
    struct code_axes axes = {
        dot->axis, columns,
        graph_axis(graph, divide_up(dot->axis->capacity, 32 / field.bits), NULL),
        graph_axis(graph, divide_up(columns->capacity, WORD_LANES), NULL),
        graph_axis(graph, WORD_LANES, NULL)};
    struct node *address = word_address(graph, field, axes);
    struct node *lane_stride = address ? scalar_stride(graph, address, axes.lane) : NULL;
    if (!lane_stride || !node_equals(lane_stride, 4))
        return none;
    struct packed_codes packed = {.load = field.load,
                                  .base = address,
                                  .line_stride = scalar_stride(graph, address, axes.line),
                                  .panel_stride = scalar_stride(graph, address, axes.panel),
                                  .bits = field.bits};
    struct axis *all[] = {axes.line, axes.panel, axes.lane};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        packed.base = value_at_origin(graph, packed.base, all[i]);
    if (!packed.line_stride || !packed.panel_stride || packed.base->axes.count)
        return none;
    packed.holds = are_whole_lines(graph, packed, dot->axis);
    return node_equals(packed.holds, 0) ? none : packed;
}
