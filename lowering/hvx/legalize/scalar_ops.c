/* Scalar ops that MLIR's conversion to LLVM lacks, or gives another meaning than the vector
 * stage's: library calls, constant data, narrow floats as bits, and ops that LLVM leaves undefined.
 */
#include "lowering/hvx/hvx.h"

#include <string.h>

static MlirValue call_libm(struct compilation *compilation, const struct builder *b,
                           const char *stem, struct values operands)
{
    const char *suffix = element_type(operands.at[0]) == TYPE_F32 ? "f" : "";
    return call_function(compilation, b, compilation_format(compilation, "%s%s", stem, suffix),
                         mlirValueGetType(operands.at[0]), operands);
}

static MlirValue lower_to_namesake(struct compilation *compilation, const struct builder *b,
                                   MlirOperation op)
{
    return call_libm(compilation, b, op_name(op) + strlen("math."), operands_of(compilation, op));
}

static MlirValue lower_pow(struct compilation *compilation, const struct builder *b,
                           MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue y = ir_cast(b, "arith.sitofp", ir_operand(op, 1), element_type(x));
    return call_libm(compilation, b, "pow", VALUES(x, y));
}

static MlirValue lower_roundeven(struct compilation *compilation, const struct builder *b,
                                 MlirOperation op)
{
    return call_libm(compilation, b, "rint", VALUES(ir_operand(op, 0)));
}

static MlirValue lower_rsqrt(struct compilation *compilation, const struct builder *b,
                             MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    MlirValue one = constant_like(b, x, element_type(x) == TYPE_F32 ? F32_ONE : 0x3ffULL << 52);
    return ir_binary(b, "arith.divf", one, call_libm(compilation, b, "sqrt", VALUES(x)));
}

static MlirValue lower_extern(struct compilation *compilation, const struct builder *b,
                              MlirOperation op)
{
    return call_function(compilation, b, attribute_text(op, "symbol"), result_type(op, 0),
                         operands_of(compilation, op));
}

static MlirAttribute parse_attribute(const struct builder *b, const char *text)
{
    return mlirAttributeParseGet(b->context, mlirStringRefCreateFromCString(text));
}

static void define_data(struct compilation *compilation, const struct builder *b, const char *name,
                        MlirStringRef bytes)
{
    char *copy = compilation_copy(compilation, bytes);
    MlirAttribute value =
        mlirStringAttrGet(b->context, mlirStringRefCreate(copy, bytes.length + 1));
    const char *type = compilation_format(compilation, "!llvm.array<%zu x i8>", bytes.length + 1);
    /* Data the size of a register may be a table that aligned loads read. */
    int alignment = bytes.length >= 32 ? 128 : 8;
    struct builder top = ir_inside(b, mlirModuleGetBody(compilation->module));
    IR_OP(&top, "llvm.mlir.global", .bodies = BODIES({NULL}),
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(b, name)}, {"value", value},
                                   {"global_type", parse_attribute(b, type)},
                                   {"linkage", parse_attribute(b, "#llvm.linkage<private>")},
                                   {"alignment", ir_int_attribute(b, TYPE_I64, alignment)},
                                   {"constant", ir_flag_attribute(b, true)}));
}

static MlirValue lower_data(struct compilation *compilation, const struct builder *b,
                            MlirOperation op)
{
    MlirStringRef bytes = mlirStringAttrGetValue(ir_attribute(op, "bytes"));
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes.data, bytes.length);
    const char *name = compilation_format(compilation, "data_%.20s", digest);
    if (!is_declared(compilation->module, ir_text_attribute(b, name)))
        define_data(compilation, b, name, bytes);
    MlirAttribute symbol =
        mlirFlatSymbolRefAttrGet(b->context, mlirStringRefCreateFromCString(name));
    return ir_result(IR_OP(b, "llvm.mlir.addressof", .results = TYPES(ir_pointer_type(b)),
                           .attributes = ATTRIBUTES({"global_name", symbol})),
                     0);
}

/* The instructions saturate, where LLVM's casts give poison. Narrow integers wrap from i32. */
static MlirValue lower_float_to_integer(struct compilation *compilation, const struct builder *b,
                                        MlirOperation op)
{
    MlirValue x = ir_operand(op, 0);
    enum type type = element_type(ir_result(op, 0));
    bool is_unsigned = ir_is(op, "arith.fptoui") && type_bits(type) >= 32;
    const char *name = compilation_format(compilation, "llvm.hexagon.F2.conv.%s2%s%s.chop",
                                          element_type(x) == TYPE_F32 ? "sf" : "df",
                                          is_unsigned ? "u" : "", type == TYPE_I64 ? "d" : "w");
    MlirType wide = ir_scalar_type(b, type == TYPE_I64 ? TYPE_I64 : TYPE_I32);
    return ir_resize(b, call_intrinsic(b, name, wide, VALUES(x)), type, true);
}

static MlirValue frozen(const struct builder *b, MlirOperation op, MlirValue second)
{
    MlirValue result = ir_binary(b, op_name(op), ir_operand(op, 0), second);
    return ir_unary(b, "llvm.freeze", result);
}

static MlirValue lower_division(struct compilation *compilation, const struct builder *b,
                                MlirOperation op)
{
    MlirValue divisor = ir_operand(op, 1);
    uint64_t bits;
    if (ir_constant_bits(divisor, &bits) && bits != 0)
        return KEEP;
    MlirValue is_zero = ir_compare_with(b, I_EQ, divisor, 0);
    return frozen(b, op, ir_select(b, is_zero, constant_like(b, divisor, 1), divisor));
}

static MlirValue lower_shift(struct compilation *compilation, const struct builder *b,
                             MlirOperation op)
{
    MlirValue amount = ir_operand(op, 1);
    uint64_t bits;
    if (ir_constant_bits(amount, &bits) && bits < (uint64_t)type_bits(element_type(amount)))
        return KEEP;
    return frozen(b, op, amount);
}

static MlirValue lower_max_bytes(struct compilation *compilation, const struct builder *b,
                                 MlirOperation op)
{
    MlirValue x = ir_resize(b, ir_operand(op, 0), TYPE_I64, false);
    MlirValue y = ir_resize(b, ir_operand(op, 1), TYPE_I64, false);
    MlirValue larger =
        call_intrinsic(b, "llvm.hexagon.A2.vmaxub", mlirValueGetType(x), VALUES(x, y));
    return ir_resize(b, larger, TYPE_I32, false);
}

static MlirValue lower_round_product(struct compilation *compilation, const struct builder *b,
                                     MlirOperation op)
{
    return call_function(compilation, b, "trihex_round_product", result_type(op, 0),
                         operands_of(compilation, op));
}

static MlirValue lower_prefetch(struct compilation *compilation, const struct builder *b,
                                MlirOperation op)
{
    MlirValue width = ir_binary_with(b, "arith.shli", ir_operand(op, 1), 16);
    MlirValue size =
        ir_resize(b, ir_binary(b, "arith.ori", width, ir_operand(op, 2)), TYPE_I64, false);
    MlirValue stride = ir_resize(b, ir_operand(op, 3), TYPE_I64, false);
    MlirValue box = ir_binary(b, "arith.ori", ir_binary_with(b, "arith.shli", stride, 32), size);
    call_intrinsic(b, "llvm.hexagon.Y5.l2fetch", (MlirType){NULL}, VALUES(ir_operand(op, 0), box));
    mlirOperationDestroy(op);
    return KEEP;
}

static const struct {
    const char *name;
    op_rule *lower;
} rules[] = {
    {"arith.divsi", lower_division},
    {"arith.divui", lower_division},
    {"arith.remsi", lower_division},
    {"arith.remui", lower_division},
    {"arith.shli", lower_shift},
    {"arith.shrsi", lower_shift},
    {"arith.shrui", lower_shift},
    {"arith.fptosi", lower_float_to_integer},
    {"arith.fptoui", lower_float_to_integer},
    {HVX_MAX_BYTES, lower_max_bytes},
    {HVX_ROUND_PRODUCT, lower_round_product},
    {HVX_PREFETCH, lower_prefetch},
    {"math.absf", NULL},
    {"math.absi", NULL},
    {"math.copysign", NULL},
    {"math.ctlz", NULL},
    {"math.ctpop", NULL},
    {"math.cttz", NULL},
    {"math.fma", NULL},
    {"math.fpowi", lower_pow},
    {"math.powf", lower_pow},
    {"math.roundeven", lower_roundeven},
    {"math.rsqrt", lower_rsqrt},
    {RT_DATA, lower_data},
    {RT_EXTERN, lower_extern},
};

static op_rule *rule_for(MlirOperation op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (ir_is(op, rules[i].name))
            return rules[i].lower;
    return g_str_has_prefix(op_name(op), "math.") ? lower_to_namesake : NULL;
}

static void lower_scalar(struct compilation *compilation, MlirOperation op)
{
    op_rule *lower = rule_for(op);
    if (!lower)
        return;
    struct builder b = ir_before(op);
    MlirValue result = lower(compilation, &b, op);
    if (result.ptr)
        ir_replace(op, VALUES(result));
}

static bool retype_as_bits(const struct builder *b, MlirValue value)
{
    enum type type = element_type(value);
    if (!is_narrow_float(type))
        return false;
    mlirValueSetType(value, ir_scalar_type(b, type_integer(type_bits(type))));
    return true;
}

/* By now narrow floats are only moved, so they can be integers throughout. */
static void store_narrow_floats_as_bits(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    for (int i = 0; i < mlirOperationGetNumRegions(op); i++) {
        MlirBlock body = ir_body(op, i);
        for (int j = 0; body.ptr && j < mlirBlockGetNumArguments(body); j++)
            retype_as_bits(&b, mlirBlockGetArgument(body, j));
    }
    uint64_t bits;
    bool is_constant = ir_is(op, "arith.constant") && ir_constant_bits(ir_result(op, 0), &bits);
    for (int i = 0; i < result_count(op); i++)
        if (retype_as_bits(&b, ir_result(op, i)) && is_constant) {
            ir_replace(op, VALUES(constant_like(&b, ir_result(op, 0), bits)));
            return;
        }
}

void lower_scalars(struct compilation *compilation, MlirOperation function)
{
    visit_ops(compilation, function, store_narrow_floats_as_bits);
    visit_ops(compilation, function, lower_scalar);
}
