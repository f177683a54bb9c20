/* Finds sums of products of bytes, as a filter has them, and takes the products four at a time:
 *
 *     ext(a0) * ext(b0) + ... + ext(a8) * ext(b8) + c
 *  => sum_products(a8, b8, sum_products(a4, b4, ..., sum_products(a0, b0, ..., a3, b3))) + c */
#include "lowering/hvx/hvx.h"

enum { GROUP = 4 };

struct byte_product {
    MlirValue a, b; /* b is the one that may be invariant in a loop */
    int signs;      /* 1 if a is signed, plus 2 if b is */
};

static MlirValue extended_bytes(MlirValue x, bool *is_signed)
{
    MlirOperation op = ir_definition(x);
    if (!IS_ANY(op, "arith.extsi", "arith.extui") || element_type(ir_operand(op, 0)) != TYPE_I8)
        return KEEP;
    *is_signed = ir_is(op, "arith.extsi");
    return ir_operand(op, 0);
}

/* A constant that fits a signed byte counts as one. */
static MlirValue factor_bytes(const struct builder *b, MlirValue x, bool *is_signed)
{
    MlirValue scalar = uniform_scalar(x),
              bytes = extended_bytes(scalar.ptr ? scalar : x, is_signed);
    int64_t number;
    if (bytes.ptr)
        return scalar.ptr ? ir_broadcast(b, bytes, lane_count(x)) : bytes;
    *is_signed = true;
    bool fits = constant_integer(x, &number) && number == (int8_t)number;
    return fits ? ir_constant(b, retyped(x, TYPE_I8), (uint64_t)number) : KEEP;
}

static bool is_local(const struct builder *b, MlirValue x)
{
    MlirOperation op = ir_definition(x);
    return op.ptr && mlirBlockEqual(mlirOperationGetBlock(op), b->block);
}

static bool match_product(const struct builder *b, MlirValue x, struct byte_product *product)
{
    MlirOperation op = defined_by(x, "arith.muli");
    if (!op.ptr || !is_local(b, x))
        return false;
    int first = !is_local(b, ir_operand(op, 0));
    bool is_signed[2] = {false, false};
    product->a = factor_bytes(b, ir_operand(op, first), &is_signed[0]);
    product->b = factor_bytes(b, ir_operand(op, !first), &is_signed[1]);
    product->signs = is_signed[0] + 2 * is_signed[1];
    return product->a.ptr && product->b.ptr;
}

static bool is_partial_sum(MlirOperation op)
{
    if (!ir_is(op, "arith.addi") || !has_one_use(ir_result(op, 0)))
        return false;
    MlirOperation user = first_user(op);
    return ir_is(user, "arith.addi") &&
           mlirBlockEqual(mlirOperationGetBlock(op), mlirOperationGetBlock(user));
}

static void split_sum(const struct builder *b, MlirOperation sum, GArray *products, GArray *others)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(MlirOperation));
    g_array_append_val(pending, sum);
    for (guint next = 0; next < pending->len; next++)
        for (int i = 0; i < 2; i++) {
            MlirValue term = ir_operand(g_array_index(pending, MlirOperation, next), i);
            MlirOperation op = ir_definition(term);
            struct byte_product product;
            if (is_partial_sum(op))
                g_array_append_val(pending, op);
            else if (match_product(b, term, &product))
                g_array_append_val(products, product);
            else
                g_array_append_val(others, term);
        }
}

/* Adds up the products with those signs. `total` may be null. */
static MlirValue sum_products(const struct builder *b, MlirType type, const GArray *products,
                              int signs, MlirValue total)
{
    MlirValue operands[2 * GROUP + 1];
    int count = 0;
    for (guint i = 0; i <= products->len; i++) {
        const struct byte_product *product = &g_array_index(products, struct byte_product, i);
        if (i < products->len && product->signs == signs) {
            operands[count++] = product->a;
            operands[count++] = product->b;
        }
        if (count < 2 * GROUP && (count == 0 || i < products->len))
            continue;
        operands[count] = total;
        total = ir_result(
            IR_OP(b, HVX_SUM_PRODUCTS, .operands = {count + (total.ptr != NULL), operands},
                  .results = TYPES(type),
                  .attributes = ATTRIBUTES({"signed_a", ir_flag_attribute(b, signs & 1)},
                                           {"signed_b", ir_flag_attribute(b, signs & 2)})),
            0);
        count = 0;
    }
    return total;
}

static void group_products(struct compilation *compilation, MlirOperation op)
{
    if (!ir_is(op, "arith.addi") || is_partial_sum(op))
        return;
    MlirValue sum = ir_result(op, 0), total = KEEP;
    if (!lane_count(sum) || lane_count(sum) % VECTOR_BYTES || element_type(sum) != TYPE_I32)
        return;
    struct builder b = ir_before(op);
    g_autoptr(GArray) products = g_array_new(false, false, sizeof(struct byte_product));
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(MlirValue));
    split_sum(&b, op, products, others);
    if (products->len < 2)
        return;
    for (int signs = 0; signs < 4; signs++)
        total = sum_products(&b, mlirValueGetType(sum), products, signs, total);
    for (guint i = 0; i < others->len; i++)
        total = ir_binary(&b, "arith.addi", total, g_array_index(others, MlirValue, i));
    ir_replace(op, VALUES(total));
}

void group_byte_products(struct compilation *compilation, MlirOperation function)
{
    visit_ops(compilation, function, group_products);
    remove_dead_vectors(compilation, function);
}
