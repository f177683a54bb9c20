/* The functions of CUDA's libdevice and ROCm's OCML, as ops or as calls of the runtime. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

#include <string.h>

struct extern_call {
    const struct builder *b;
    const struct extern_function *function;
    struct values arguments;
    enum type result;
};

/* `signature` has a letter for each argument, '>', and one for the result. All the f in it are one
 * float type, and all the i one integer type; F is any float, I any integer, w i32 and d f64. */
struct extern_function {
    const char *name; /* with no prefix, and no suffix for its type */
    const char *signature;
    MlirValue (*build)(const struct extern_call *call);
    const char *detail; /* the op or C function that `build` uses */
};

#define ARGUMENT(index) (call->arguments.at[index])

static MlirValue as_op(const struct extern_call *call)
{
    return ir_value(call->b, call->function->detail, retyped(ARGUMENT(0), call->result),
                    call->arguments);
}

static MlirValue call_c(const struct builder *b, const char *name, struct values arguments,
                        enum type result)
{
    MlirValue converted[2];
    enum type wide = TYPE_F32;
    for (int i = 0; i < arguments.count; i++) {
        enum type type = element_type(arguments.at[i]);
        wide = type == TYPE_F64 ? TYPE_F64 : wide;
        converted[i] = type_is_float(type)
                           ? resize_float(b, arguments.at[i], wide, ROUND_TO_NEAREST)
                           : ir_resize(b, arguments.at[i], TYPE_I32, true);
    }
    g_autofree char *symbol = g_strconcat(name, wide == TYPE_F32 ? "f" : "", NULL);
    MlirType type = retyped(converted[0], type_is_float(result) ? wide : TYPE_I32);
    MlirValue value =
        ir_result(IR_OP(b, "tt.extern_elementwise", .operands = {arguments.count, converted},
                        .results = TYPES(type),
                        .attributes = ATTRIBUTES({"symbol", ir_text_attribute(b, symbol)})),
                  0);
    return type_is_float(result) ? resize_float(b, value, result, ROUND_TO_NEAREST)
                                 : ir_resize(b, value, result, true);
}

static MlirValue as_c(const struct extern_call *call)
{
    const struct extern_function *function = call->function;
    return call_c(call->b, function->detail ? function->detail : function->name, call->arguments,
                  call->result);
}

static MlirValue as_test(const struct extern_call *call)
{
    MlirValue answer =
        ir_value(call->b, call->function->detail, retyped(ARGUMENT(0), TYPE_I1), call->arguments);
    return ir_resize(call->b, answer, call->result, false);
}

static MlirValue bits_of(const struct builder *b, MlirValue x)
{
    return ir_cast(b, "arith.bitcast", x, type_integer(type_bits(element_type(x))));
}

static MlirValue sign_bit(const struct extern_call *call)
{
    const struct builder *b = call->b;
    return ir_resize(b, build_is_negative(b, bits_of(b, ARGUMENT(0))), call->result, false);
}

static MlirValue reinterpret(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue bits = bits_of(b, ARGUMENT(0));
    if (call->function->detail)
        bits = ir_binary_with(b, call->function->detail, bits, 32);
    bits = ir_resize(b, bits, type_integer(type_bits(call->result)), false);
    return ir_cast(b, "arith.bitcast", bits, call->result);
}

static MlirValue join_words(const struct builder *b, MlirValue high, MlirValue low)
{
    high = ir_binary_with(b, "arith.shli", ir_resize(b, high, TYPE_I64, false), 32);
    return ir_binary(b, "arith.ori", high, ir_resize(b, low, TYPE_I64, false));
}

static MlirValue double_of_words(const struct extern_call *call)
{
    return ir_cast(call->b, "arith.bitcast", join_words(call->b, ARGUMENT(0), ARGUMENT(1)),
                   TYPE_F64);
}

static MlirValue to_signed(const struct extern_call *call)
{
    return ir_cast(call->b, "arith.fptosi", ir_unary(call->b, call->function->detail, ARGUMENT(0)),
                   call->result);
}

static MlirValue to_unsigned(const struct extern_call *call)
{
    return ir_cast(call->b, "arith.fptoui", ir_unary(call->b, call->function->detail, ARGUMENT(0)),
                   call->result);
}

static MlirValue narrow(const struct extern_call *call)
{
    bool truncates = g_str_has_suffix(call->function->name, "_rz");
    return resize_float(call->b, ARGUMENT(0), call->result,
                        truncates ? ROUND_TOWARD_ZERO : ROUND_TO_NEAREST);
}

static MlirValue invert(const struct builder *b, const char *division, MlirValue x)
{
    return ir_binary(b, division, float_like(b, x, 1), x);
}

static MlirValue reciprocal(const struct extern_call *call)
{
    return invert(call->b, "tt.precise_divf", ARGUMENT(0));
}

static MlirValue inverse_cube_root(const struct extern_call *call)
{
    return invert(call->b, "arith.divf", ir_unary(call->b, "math.cbrt", ARGUMENT(0)));
}

static MlirValue precise_inverse_root(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue wide = resize_float(b, ARGUMENT(0), TYPE_F64, ROUND_TO_NEAREST);
    wide = invert(b, "tt.precise_divf", ir_unary(b, "tt.precise_sqrt", wide));
    return resize_float(b, wide, call->result, ROUND_TO_NEAREST);
}

static MlirValue norm(const struct extern_call *call)
{
    MlirValue length = ARGUMENT(0);
    for (int i = 1; i < call->arguments.count; i++)
        length = call_c(call->b, "hypot", VALUES(length, ARGUMENT(i)), call->result);
    return length;
}

static MlirValue inverse_norm(const struct extern_call *call)
{
    return invert(call->b, "arith.divf", norm(call));
}

static MlirValue saturate(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue raised = ir_binary(b, "arith.maxnumf", ARGUMENT(0), float_like(b, ARGUMENT(0), 0));
    return ir_binary(b, "arith.minnumf", raised, float_like(b, raised, 1));
}

static MlirValue count_bits(const struct extern_call *call)
{
    return ir_resize(call->b, ir_unary(call->b, call->function->detail, ARGUMENT(0)), call->result,
                     false);
}

static MlirValue first_set(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue x = ARGUMENT(0);
    MlirValue position = ir_binary_with(b, "arith.addi", ir_unary(b, "math.cttz", x), 1);
    position = ir_select(b, ir_compare(b, I_EQ, x, constant_like(b, x, 0)), x, position);
    return ir_resize(b, position, call->result, false);
}

static MlirValue reverse_bits(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue x = ARGUMENT(0);
    for (int width = 1; width < type_bits(call->result); width *= 2) {
        int64_t lower = (int64_t)(UINT64_MAX / ((UINT64_C(1) << width) + 1)); /* 0x55.., 0x33.. */
        MlirValue up =
            ir_binary_with(b, "arith.shli", ir_binary_with(b, "arith.andi", x, lower), width);
        MlirValue down =
            ir_binary_with(b, "arith.andi", ir_binary_with(b, "arith.shrui", x, width), lower);
        x = ir_binary(b, "arith.ori", up, down);
    }
    return x;
}

static MlirValue permute_bytes(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue bytes = join_words(b, ARGUMENT(1), ARGUMENT(0));
    MlirValue word = constant_like(b, ARGUMENT(0), 0);
    for (int64_t i = 0; i < 4; i++) {
        MlirValue pick = ir_binary_with(b, "arith.andi",
                                        ir_binary_with(b, "arith.shrui", ARGUMENT(2), 4 * i), 7);
        MlirValue shift = ir_resize(b, ir_binary_with(b, "arith.shli", pick, 3), TYPE_I64, false);
        MlirValue byte = ir_resize(b, ir_binary(b, "arith.shrui", bytes, shift), TYPE_I32, false);
        byte = ir_binary_with(b, "arith.shli", ir_binary_with(b, "arith.andi", byte, 0xFF), 8 * i);
        word = ir_binary(b, "arith.ori", word, byte);
    }
    return word;
}

static MlirValue high_product(const struct extern_call *call)
{
    return signed_high_product(call->b, ARGUMENT(0), ARGUMENT(1));
}

static MlirValue product_of_24_bits(const struct extern_call *call)
{
    const struct builder *b = call->b;
    MlirValue factors[2];
    for (int i = 0; i < 2; i++)
        factors[i] = ir_binary_with(b, call->function->detail,
                                    ir_binary_with(b, "arith.shli", ARGUMENT(i), 8), 8);
    return ir_binary(b, "arith.muli", factors[0], factors[1]);
}

/* x + y is 2 (x & y) + (x ^ y), and also 2 (x | y) - (x ^ y); halving those cannot overflow. */
static MlirValue mean(const struct extern_call *call)
{
    const struct builder *b = call->b;
    bool rounds_up = strchr(call->function->name, 'r');
    MlirValue half = ir_binary_with(b, call->function->detail,
                                    ir_binary(b, "arith.xori", ARGUMENT(0), ARGUMENT(1)), 1);
    MlirValue shared =
        ir_binary(b, rounds_up ? "arith.ori" : "arith.andi", ARGUMENT(0), ARGUMENT(1));
    return ir_binary(b, rounds_up ? "arith.subi" : "arith.addi", shared, half);
}

static MlirValue add_distance(const struct extern_call *call)
{
    const struct builder *b = call->b;
    bool is_unsigned = call->function->name[0] == 'u';
    MlirValue high =
        ir_binary(b, is_unsigned ? "arith.maxui" : "arith.maxsi", ARGUMENT(0), ARGUMENT(1));
    MlirValue low =
        ir_binary(b, is_unsigned ? "arith.minui" : "arith.minsi", ARGUMENT(0), ARGUMENT(1));
    return ir_binary(b, "arith.addi", ir_binary(b, "arith.subi", high, low), ARGUMENT(2));
}

// clang-format off
#define CALL(name, signature) {#name, signature, as_c, NULL}
#define RUNTIME(name) {#name, "f>f", as_c, "trihex_" #name}
#define ROUNDINGS(name, build) \
    {name "_rn", "F>I", build, "math.roundeven"}, {name "_rz", "F>I", build, "math.trunc"}, \
    {name "_rd", "F>I", build, "math.floor"}, {name "_ru", "F>I", build, "math.ceil"}
#define BOTH_WIDTHS(name, ...) {"f" name "_rn", __VA_ARGS__}, {"d" name "_rn", __VA_ARGS__}

static const struct extern_function functions[] = {
#define UNARY(name, ...) {#name, "f>f", as_op, "math." #name},
#define OP(...)
#include "lowering/target/math_functions.def"
    {"atan2", "ff>f", as_op, "math.atan2"},
    {"copysign", "ff>f", as_op, "math.copysign"},
    {"fabs", "f>f", as_op, "math.absf"},
    {"fdivide", "ff>f", as_op, "arith.divf"},
    {"fma", "fff>f", as_op, "math.fma"},
    {"fma_rn", "fff>f", as_op, "math.fma"},
    {"fmaf_rn", "fff>f", as_op, "math.fma"},
    {"fmax", "ff>f", as_op, "arith.maxnumf"},
    {"fmin", "ff>f", as_op, "arith.minnumf"},
    {"fmod", "ff>f", as_op, "arith.remf"},
    {"nearbyint", "f>f", as_op, "math.roundeven"},
    {"pow", "ff>f", as_op, "math.powf"},
    {"powi", "fI>f", as_op, "math.fpowi"},
    {"pown", "fI>f", as_op, "math.fpowi"},
    {"rint", "f>f", as_op, "math.roundeven"},
    BOTH_WIDTHS("add", "ff>f", as_op, "arith.addf"),
    BOTH_WIDTHS("sub", "ff>f", as_op, "arith.subf"),
    BOTH_WIDTHS("mul", "ff>f", as_op, "arith.mulf"),
    BOTH_WIDTHS("div", "ff>f", as_op, "tt.precise_divf"),
    BOTH_WIDTHS("sqrt", "f>f", as_op, "tt.precise_sqrt"),
    BOTH_WIDTHS("rcp", "f>f", reciprocal, NULL),
    {"frsqrt_rn", "f>f", precise_inverse_root, NULL},
    {"rcp64h", "f>f", reciprocal, NULL},
    {"rcbrt", "f>f", inverse_cube_root, NULL},
    {"saturate", "f>f", saturate, NULL},
    {"norm3d", "fff>f", norm, NULL},
    {"norm4d", "ffff>f", norm, NULL},
    {"rhypot", "ff>f", inverse_norm, NULL},
    {"rnorm3d", "fff>f", inverse_norm, NULL},
    {"rnorm4d", "ffff>f", inverse_norm, NULL},

    CALL(exp10, "f>f"), CALL(fdim, "ff>f"), CALL(hypot, "ff>f"), CALL(ilogb, "f>I"),
    CALL(j0, "f>f"), CALL(j1, "f>f"), CALL(jn, "If>f"), CALL(ldexp, "fI>f"), CALL(lgamma, "f>f"),
    CALL(logb, "f>f"), CALL(nextafter, "ff>f"), CALL(remainder, "ff>f"), CALL(tgamma, "f>f"),
    CALL(y0, "f>f"), CALL(y1, "f>f"), CALL(yn, "If>f"),
    {"scalbn", "fI>f", as_c, "ldexp"},
    RUNTIME(cospi), RUNTIME(erfcinv), RUNTIME(erfcx), RUNTIME(erfinv), RUNTIME(i0), RUNTIME(i1),
    RUNTIME(normcdf), RUNTIME(normcdfinv), RUNTIME(sinpi),
    {"cyl_bessel_i0", "f>f", as_c, "trihex_i0"},
    {"cyl_bessel_i1", "f>f", as_c, "trihex_i1"},

    {"finite", "f>I", as_test, "math.isfinite"},
    {"isfinite", "f>I", as_test, "math.isfinite"},
    {"isinf", "f>I", as_test, "math.isinf"},
    {"isnan", "f>I", as_test, "math.isnan"},
    {"signbit", "f>I", sign_bit, NULL},

    {"llrint", "F>I", to_signed, "math.roundeven"},
    {"llround", "F>I", to_signed, "math.round"},
    ROUNDINGS("float2int", to_signed), ROUNDINGS("float2uint", to_unsigned),
    ROUNDINGS("float2ll", to_signed), ROUNDINGS("float2ull", to_unsigned),
    ROUNDINGS("double2int", to_signed), ROUNDINGS("double2uint", to_unsigned),
    ROUNDINGS("double2ll", to_signed), ROUNDINGS("double2ull", to_unsigned),
    {"int2float_rn", "I>F", as_op, "arith.sitofp"},
    {"int2double_rn", "I>F", as_op, "arith.sitofp"},
    {"ll2float_rn", "I>F", as_op, "arith.sitofp"},
    {"ll2double_rn", "I>F", as_op, "arith.sitofp"},
    {"uint2float_rn", "I>F", as_op, "arith.uitofp"},
    {"uint2double_rn", "I>F", as_op, "arith.uitofp"},
    {"ull2float_rn", "I>F", as_op, "arith.uitofp"},
    {"ull2double_rn", "I>F", as_op, "arith.uitofp"},
    {"double2float_rn", "d>F", narrow, NULL},
    {"double2float_rz", "d>F", narrow, NULL},
    {"float_as_int", "F>I", reinterpret, NULL},
    {"float_as_uint", "F>I", reinterpret, NULL},
    {"int_as_float", "I>F", reinterpret, NULL},
    {"uint_as_float", "I>F", reinterpret, NULL},
    {"double_as_longlong", "F>I", reinterpret, NULL},
    {"longlong_as_double", "I>F", reinterpret, NULL},
    {"double2loint", "d>w", reinterpret, NULL},
    {"double2hiint", "d>w", reinterpret, "arith.shrui"},
    {"hiloint2double", "ww>d", double_of_words, NULL},

    {"abs", "i>i", as_op, "math.absi"},
    {"iabs", "i>i", as_op, "math.absi"},
    {"llabs", "i>i", as_op, "math.absi"},
    {"max", "ii>i", as_op, "arith.maxsi"},
    {"min", "ii>i", as_op, "arith.minsi"},
    {"llmax", "ii>i", as_op, "arith.maxsi"},
    {"llmin", "ii>i", as_op, "arith.minsi"},
    {"umax", "ii>i", as_op, "arith.maxui"},
    {"umin", "ii>i", as_op, "arith.minui"},
    {"ullmax", "ii>i", as_op, "arith.maxui"},
    {"ullmin", "ii>i", as_op, "arith.minui"},
    {"clz", "I>I", count_bits, "math.ctlz"},
    {"popc", "I>I", count_bits, "math.ctpop"},
    {"popcount", "I>I", count_bits, "math.ctpop"},
    {"ffs", "I>I", first_set, NULL},
    {"brev", "i>i", reverse_bits, NULL},
    {"byte_perm", "www>w", permute_bytes, NULL},
    {"mulhi", "ii>i", high_product, NULL},
    {"mul64hi", "ii>i", high_product, NULL},
    {"umulhi", "ii>i", as_op, "tt.mulhiui"},
    {"umul64hi", "ii>i", as_op, "tt.mulhiui"},
    {"mul24", "ww>w", product_of_24_bits, "arith.shrsi"},
    {"umul24", "ww>w", product_of_24_bits, "arith.shrui"},
    {"hadd", "ww>w", mean, "arith.shrsi"},
    {"rhadd", "ww>w", mean, "arith.shrsi"},
    {"uhadd", "ww>w", mean, "arith.shrui"},
    {"urhadd", "ww>w", mean, "arith.shrui"},
    {"sad", "iii>i", add_distance, NULL},
    {"usad", "iii>i", add_distance, NULL},
};
// clang-format on

/* The bare and trihex_ spellings are those that this pass itself leaves. */
static const struct extern_function *find_function(const char *symbol)
{
    static const char *const prefixes[] = {"__nv_",   "__ocml_", "__ockl_", "__triton_hip_",
                                           "trihex_", "fast_",   "native_"};
    static const char *const suffixes[] = {"",     "f",    "d",    "ll",  "_f16",
                                           "_f32", "_f64", "_u32", "_u64"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(symbol, prefixes[i]))
            symbol += strlen(prefixes[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!g_str_has_prefix(symbol, functions[i].name))
            continue;
        for (size_t j = 0; j < G_N_ELEMENTS(suffixes); j++)
            if (g_str_equal(symbol + strlen(functions[i].name), suffixes[j]))
                return &functions[i];
    }
    return NULL;
}

static bool fits_signature(MlirOperation op, const char *signature)
{
    int count = operand_count(op);
    if ((int)strcspn(signature, ">") != count)
        return false;
    enum type bound[128] = {['w'] = TYPE_I32, ['d'] = TYPE_F64};
    for (int i = 0; i <= count; i++) {
        int letter = (unsigned char)signature[i + (i == count)];
        enum type type = element_type(i < count ? ir_operand(op, i) : ir_result(op, 0));
        if (type == TYPE_NONE || type_is_float(type) != (strchr("fFd", letter) != NULL))
            return false;
        if (g_ascii_islower(letter) && bound[letter] != TYPE_NONE && bound[letter] != type)
            return false;
        bound[letter] = type;
    }
    return true;
}

static bool lower_extern(struct compilation *compilation, MlirOperation op)
{
    struct builder b = ir_before(op);
    const char *symbol = text_of(compilation, op, "symbol");
    const struct extern_function *function = find_function(symbol);
    if (!function && g_regex_match_simple("^__nv_.*_r[duz]$", symbol, 0, 0))
        return fail(compilation, b.location,
                    "'%s' rounds in a set direction, which trihex does not; use its _rn form",
                    symbol);
    if (!function)
        return fail(
            compilation, b.location,
            "unknown extern function '%s'; write it in Triton, or call one of the libdevice "
            "functions in docs/ops.md",
            symbol);
    if (!fits_signature(op, function->signature))
        return fail(compilation, b.location, "'%s' does not take or give these types", symbol);
    MlirValue value = function->build(&(struct extern_call){
        &b, function, operands_of(compilation, op), element_type(ir_result(op, 0))});
    ir_replace(op, VALUES(value));
    return true;
}

bool lower_externs(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPostOrder);
    for (guint i = 0; i < ops->len; i++)
        if (ir_is(op_at(ops, i), "tt.extern_elementwise") &&
            !lower_extern(compilation, op_at(ops, i)))
            return false;
    return true;
}
