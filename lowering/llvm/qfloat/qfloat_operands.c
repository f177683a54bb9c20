#include "lowering/llvm/qfloat/qfloat_operands.h"

#include "lowering/llvm/qfloat/qfloat.h"

#include <string.h>

#define PREFIX "llvm.hexagon.V6."
#define SUFFIX ".128B"
#define MARK "trihex.qfloat"

const struct qfloat_format qfloat_formats[] = {
    [QF32] = {"qf32", "sf", "vconv.sf.qf32", "vmpy.qf32.sf", 0x3f800000},
    [QF16] = {"qf16", "hf", "vconv.hf.qf16", "vmpy.qf16.hf", 0x3c003c00},
};

static enum qfloat_type type_of_suffix(const char *text)
{
    return g_str_has_prefix(text, ".qf32") ? QF32 : g_str_has_prefix(text, ".qf16") ? QF16 : 0;
}

enum qfloat_type qfloat_in_syntax(const struct opcode *opcode, char operand)
{
    const char *at = strstr(opcode->syntax, (char[]){'%', operand, '\0'});
    return at ? type_of_suffix(at + 2) : NOT_QFLOAT;
}

static const struct opcode *opcode_of(LLVMValueRef function)
{
    char name[64];
    size_t length = 0;
    const char *full = LLVMGetValueName2(function, &length);
    if (length == 0 || !g_str_has_prefix(full, PREFIX) || !g_str_has_suffix(full, SUFFIX))
        return NULL;
    g_strlcpy(name, full + strlen(PREFIX), MIN(sizeof name, length - strlen(PREFIX SUFFIX) + 1));
    return find_opcode(name);
}

const struct opcode *opcode_called(LLVMValueRef value)
{
    return LLVMIsACallInst(value) ? opcode_of(LLVMGetCalledValue(value)) : NULL;
}

bool calls_opcode(LLVMValueRef value, const char *name)
{
    const struct opcode *opcode = opcode_called(value);
    return opcode && g_str_equal(opcode->name, name);
}

bool converts_to_ieee(LLVMValueRef value)
{
    return calls_opcode(value, qfloat_formats[QF32].to_ieee) ||
           calls_opcode(value, qfloat_formats[QF16].to_ieee);
}

bool is_assembly(LLVMValueRef value)
{
    return LLVMIsACallInst(value) && LLVMIsAInlineAsm(LLVMGetCalledValue(value));
}

bool is_register_pair(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) == 2 * WORD_LANES;
}

static LLVMAttributeRef mark_of(LLVMValueRef assembly)
{
    return LLVMGetCallSiteStringAttribute(assembly, LLVMAttributeFunctionIndex, MARK, strlen(MARK));
}

bool is_marked_assembly(LLVMValueRef value)
{
    return is_assembly(value) && mark_of(value);
}

/* The mark is the outputs' digits, a colon, and the arguments' digits. */
static enum qfloat_type marked_type(LLVMValueRef assembly, bool is_argument, unsigned index)
{
    LLVMAttributeRef mark = mark_of(assembly);
    unsigned length = 0;
    const char *digits = mark ? LLVMGetStringAttributeValue(mark, &length) : NULL;
    if (digits && is_argument)
        index += (unsigned)((const char *)memchr(digits, ':', length) + 1 - digits);
    return index < length ? (enum qfloat_type)(digits[index] - '0') : NOT_QFLOAT;
}

void mark_qfloat_assembly(LLVMValueRef assembly, const char *outputs, const char *arguments)
{
    g_autofree char *digits = g_strconcat(outputs, ":", arguments, NULL);
    if (strpbrk(digits, "12"))
        LLVMAddCallSiteAttribute(assembly, LLVMAttributeFunctionIndex,
                                 LLVMCreateStringAttribute(LLVMGetValueContext(assembly), MARK,
                                                           strlen(MARK), digits, strlen(digits)));
}

enum qfloat_type qfloat_output(LLVMValueRef assembly, unsigned index)
{
    return marked_type(assembly, false, index);
}

enum qfloat_type qfloat_result(LLVMValueRef value)
{
    if (LLVMIsAExtractValueInst(value) && is_assembly(LLVMGetOperand(value, 0)))
        return qfloat_output(LLVMGetOperand(value, 0), LLVMGetIndices(value)[0]);
    if (is_assembly(value))
        return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind ? qfloat_output(value, 0)
                                                                        : NOT_QFLOAT;
    if (calls_opcode(value, "lo") || calls_opcode(value, "hi"))
        return qfloat_result(LLVMGetOperand(value, 0));
    const struct opcode *opcode = opcode_called(value);
    return opcode ? qfloat_in_syntax(opcode, 'd') : NOT_QFLOAT;
}

enum qfloat_type qfloat_operand(LLVMValueRef user, unsigned index)
{
    if (is_assembly(user))
        return marked_type(user, true, index);
    const struct opcode *opcode = opcode_called(user);
    return opcode ? qfloat_in_syntax(opcode, (char)('0' + index)) : NOT_QFLOAT;
}

char *assembly_text(LLVMValueRef assembly)
{
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(assembly), &length);
    return g_strndup(text, length);
}

GStrv assembly_constraints(LLVMValueRef assembly)
{
    size_t length = 0;
    const char *text = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(assembly), &length);
    g_autofree char *all = g_strndup(text, length);
    return g_strsplit(all, ",", 0);
}

bool is_output_constraint(const char *constraint)
{
    return constraint[0] == '=' && !strchr(constraint, '*');
}

/* An operand is written "$3", or by its register if the constraint names one, as in "={v28}". */
static enum qfloat_type type_in_text(const char *text, const char *constraint, int number)
{
    const char *named = strstr(constraint, "{v");
    int named_register = named ? (int)g_ascii_strtoll(named + 2, NULL, 10) : -1;
    g_autofree char *pattern = g_strdup_printf("(?:\\$\\{?%d\\}?|\\bv(?:%d(?::\\d+)?|\\d+:%d))"
                                               "(\\.qf\\d\\d)",
                                               number, named_register, named_register);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, 0, 0);
    return parts[0] && parts[1] ? type_of_suffix(parts[1]) : NOT_QFLOAT;
}

void mark_from_text(LLVMValueRef assembly)
{
    g_autofree char *text = assembly_text(assembly);
    if (!strstr(text, ".qf"))
        return;
    g_auto(GStrv) constraints = assembly_constraints(assembly);
    g_autoptr(GString) outputs = g_string_new(NULL), arguments = g_string_new(NULL);
    for (int i = 0; constraints[i] && constraints[i][0] != '~'; i++) {
        int same =
            g_ascii_isdigit(*constraints[i]) ? (int)g_ascii_strtoll(constraints[i], NULL, 10) : i;
        g_string_append_c(is_output_constraint(constraints[i]) ? outputs : arguments,
                          (char)('0' + type_in_text(text, constraints[same], same)));
    }
    mark_qfloat_assembly(assembly, outputs->str, arguments->str);
}

static LLVMValueRef declare_opcode(LLVMBasicBlockRef block, const char *name)
{
    g_autofree char *full = g_strconcat(PREFIX, name, SUFFIX, NULL);
    return LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(LLVMGetBasicBlockParent(block)),
                                       LLVMLookupIntrinsicID(full, strlen(full)), NULL, 0);
}

/* Each row has an instruction's forms for a qfloat on neither side, the left, the right and both.
 * The third is either the second, with the operands swapped, or new in v81. */
static const char *const forms[][4] = {
    {"vadd.sf", "vadd.qf32.mix", "vadd.qf32.mix", "vadd.qf32"},
    {"vadd.hf", "vadd.qf16.mix", "vadd.qf16.mix", "vadd.qf16"},
    {"vsub.sf", "vsub.qf32.mix", "vsub.sf.mix", "vsub.qf32"},
    {"vsub.hf", "vsub.qf16.mix", "vsub.hf.mix", "vsub.qf16"},
    {"vmpy.qf32.sf", NULL, NULL, "vmpy.qf32"},
    {"vmpy.qf16.hf", "vmpy.qf16.mix.hf", "vmpy.qf16.mix.hf", "vmpy.qf16"},
    {"vmpy.qf32.hf", "vmpy.qf32.mix.hf", "vmpy.qf32.mix.hf", "vmpy.qf32.qf16"},
};

static const char *const *forms_of(LLVMValueRef call)
{
    for (size_t row = 0; row < G_N_ELEMENTS(forms); row++)
        for (int i = 0; i < 4; i++)
            if (forms[row][i] && calls_opcode(call, forms[row][i]))
                return forms[row];
    return NULL;
}

bool change_qfloat_form(LLVMValueRef call, bool left, bool right, int arch)
{
    const char *const *row = forms_of(call);
    const char *name = row ? row[left + (2 * right)] : NULL;
    if (!name)
        return false;
    if (right && !left && g_str_equal(name, row[1])) {
        LLVMValueRef first = LLVMGetOperand(call, 0);
        LLVMSetOperand(call, 0, LLVMGetOperand(call, 1));
        LLVMSetOperand(call, 1, first);
    } else if (right && !left && !features_of(arch)->has_v81_floats) {
        return false;
    }
    LLVMSetOperand(call, 2, declare_opcode(LLVMGetInstructionParent(call), name));
    return true;
}

GPtrArray *instructions_of(LLVMValueRef function)
{
    GPtrArray *all = g_ptr_array_new();
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            g_ptr_array_add(all, at);
    return all;
}

static bool has_qfloat_assembly(LLVMValueRef function)
{
    g_autoptr(GPtrArray) all = instructions_of(function);
    for (guint i = 0; i < all->len; i++) {
        g_autofree char *text = is_assembly(all->pdata[i]) ? assembly_text(all->pdata[i]) : NULL;
        if (text && strstr(text, ".qf"))
            return true;
    }
    return false;
}

bool uses_qfloat(LLVMModuleRef module)
{
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        const struct opcode *opcode = opcode_of(function);
        if (opcode ? strstr(opcode->syntax, ".qf") != NULL : has_qfloat_assembly(function))
            return true;
    }
    return false;
}

LLVMValueRef build_opcode(LLVMBuilderRef builder, const char *name, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef function = declare_opcode(LLVMGetInsertBlock(builder), name);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function,
                          (LLVMValueRef[]){a, b}, b ? 2 : 1, "");
}

LLVMValueRef build_assembly(LLVMBuilderRef builder, LLVMTypeRef result, const char *text,
                            const char *constraints, LLVMValueRef *arguments, unsigned count)
{
    g_autofree LLVMTypeRef *parameters = g_new(LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef assembly =
        LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                         LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(builder, type, assembly, arguments, count, "");
}
