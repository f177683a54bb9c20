/* The safe form: each qfloat begins and ends within one statement of assembly, which takes and
 * gives IEEE values. LLVM may then move any value as it likes.
 *
 *     p = vmpy.qf32.sf(a, b)           p = asm "v0.qf32 = vmpy(a.sf, b.sf); p.sf = v0.qf32"
 *     s = vadd.qf32.mix(p, c)    =>    s = asm "v0.qf32 = vadd(p.sf, c.sf); s.sf = v0.qf32"
 *     y = vconv.sf.qf32(s)             y = s
 *
 * A loop that is assembly already keeps its schedule, and converts on the way in and out. */
#include "lowering/llvm/qfloat/qfloat.h"
#include "lowering/llvm/qfloat/qfloat_operands.h"

#include <string.h>

struct asm_statement {
    LLVMBuilderRef builder;
    GString *text, *constraints;
    GPtrArray *arguments;
    int operand_count;
    int ones[QF16 + 1]; /* the operand that holds 1.0 of each type, or 0 if there is none yet */
};

static int add_operand(struct asm_statement *s, const char *constraint, LLVMValueRef argument)
{
    g_string_append_printf(s->constraints, "%s%s", s->constraints->len ? "," : "", constraint);
    if (argument)
        g_ptr_array_add(s->arguments, argument);
    return s->operand_count++;
}

/* Times a scalar 1, which is exact and needs no other vector register. */
static void write_to_qfloat(struct asm_statement *s, const char *to, int from,
                            enum qfloat_type type)
{
    const struct qfloat_format *format = &qfloat_formats[type];
    LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetBuilderContext(s->builder));
    if (!s->ones[type])
        s->ones[type] = add_operand(s, "r", LLVMConstInt(word, format->ones, false));
    g_string_append_printf(s->text, "%s.%s=vmpy(${%d}.%s,${%d}.%s)\n", to, format->suffix, from,
                           format->ieee_suffix, s->ones[type], format->ieee_suffix);
}

static void write_to_ieee(struct asm_statement *s, int to, const char *from, enum qfloat_type type)
{
    g_string_append_printf(s->text, "\n${%d}.%s=%s.%s", to, qfloat_formats[type].ieee_suffix, from,
                           qfloat_formats[type].suffix);
}

static LLVMValueRef finish(const struct asm_statement *s, LLVMTypeRef result)
{
    return build_assembly(s->builder, result, s->text->str, s->constraints->str,
                          (LLVMValueRef *)s->arguments->pdata, s->arguments->len);
}

/* Returns how the instruction is to name its operand. A qfloat goes in v0, v1 or both. */
static char *pass_operand(struct asm_statement *s, LLVMValueRef call, unsigned index)
{
    LLVMValueRef x = LLVMGetOperand(call, index);
    enum qfloat_type type = qfloat_operand(call, index);
    bool is_vector = LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind;
    if (!type)
        return g_strdup_printf("${%d}", add_operand(s, is_vector ? "v" : "r", x));
    if (!is_register_pair(x)) {
        write_to_qfloat(s, index ? "v1" : "v0", add_operand(s, "v", x), type);
        return g_strdup(index ? "v1" : "v0");
    }
    write_to_qfloat(s, "v0", add_operand(s, "v", build_opcode(s->builder, "lo", x, NULL)), type);
    write_to_qfloat(s, "v1", add_operand(s, "v", build_opcode(s->builder, "hi", x, NULL)), type);
    return g_strdup("v1:0");
}

static LLVMValueRef enclose_intrinsic(struct asm_statement *s, LLVMValueRef call)
{
    enum qfloat_type type = qfloat_result(call);
    bool is_pair = is_register_pair(call);
    for (int i = 0; i <= is_pair; i++)
        add_operand(s, "=v", NULL);
    g_autoptr(GString) line = g_string_new(opcode_called(call)->syntax);
    g_string_replace(line, "%d", !type ? "${0}" : is_pair ? "v1:0" : "v0", 0);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        g_autofree char *name = pass_operand(s, call, i);
        g_string_replace(line, (char[]){'%', (char)('0' + i), '\0'}, name, 0);
    }
    g_string_append(s->text, line->str);
    for (int i = 0; type && i <= is_pair; i++)
        write_to_ieee(s, i, i ? "v1" : "v0", type);
    g_string_append(s->constraints, ",~{v0},~{v1}");
    if (!is_pair)
        return finish(s, LLVMTypeOf(call));
    LLVMTypeRef half = LLVMVectorType(LLVMGetElementType(LLVMTypeOf(call)), WORD_LANES);
    LLVMValueRef both = finish(s, LLVMStructTypeInContext(LLVMGetValueContext(call),
                                                          (LLVMTypeRef[]){half, half}, 2, false));
    LLVMValueRef low = LLVMBuildExtractValue(s->builder, both, 0, "");
    return build_opcode(s->builder, "vcombine", LLVMBuildExtractValue(s->builder, both, 1, ""),
                        low);
}

/* An argument is converted where it lies, so it must share its register with no other value. */
static LLVMValueRef unshared(LLVMBuilderRef builder, LLVMValueRef x)
{
    return build_assembly(builder, LLVMTypeOf(x), "", "=v,0", &x, 1);
}

static LLVMValueRef enclose_assembly(struct asm_statement *s, LLVMValueRef call)
{
    g_auto(GStrv) constraints = assembly_constraints(call);
    int count = 0;
    for (unsigned argument = 0; constraints[count] && constraints[count][0] != '~'; count++) {
        LLVMValueRef x = NULL;
        if (!is_output_constraint(constraints[count])) {
            x = LLVMGetOperand(call, argument);
            x = qfloat_operand(call, argument++) ? unshared(s->builder, x) : x;
        }
        add_operand(s, constraints[count], x);
    }
    g_autofree char *text = assembly_text(call);
    for (int is_exit = 0; is_exit < 2; is_exit++) {
        for (int i = 0, outputs = 0; i < count; i++) {
            g_autofree char *name = g_strdup_printf("${%d}", i);
            bool is_output = is_output_constraint(constraints[i]);
            enum qfloat_type type =
                is_output ? qfloat_output(call, outputs++) : qfloat_operand(call, i - outputs);
            if (type && is_output && is_exit)
                write_to_ieee(s, i, name, type);
            else if (type && !is_output && !is_exit)
                write_to_qfloat(s, name, i, type);
        }
        g_string_append(s->text, is_exit ? "" : text);
    }
    for (char **clobber = constraints + count; *clobber; clobber++)
        g_string_append_printf(s->constraints, ",%s", *clobber);
    return finish(s, LLVMTypeOf(call));
}

/* What takes the place of the call, or null if that has nothing to do with qfloat. */
static LLVMValueRef enclosed(LLVMBuilderRef builder, LLVMValueRef call)
{
    g_autoptr(GString) text = g_string_new(NULL), constraints = g_string_new(NULL);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    struct asm_statement s = {builder, text, constraints, arguments, 0, {0}};
    const struct opcode *opcode = opcode_called(call);
    LLVMPositionBuilderBefore(builder, call);
    if (!opcode)
        return is_marked_assembly(call) ? enclose_assembly(&s, call) : NULL;
    if (!strstr(opcode->syntax, ".qf"))
        return NULL;
    if (converts_to_ieee(call))
        return LLVMGetOperand(call, 0);
    change_qfloat_form(call, false, false, 0);
    return enclose_intrinsic(&s, call);
}

void enclose_qfloat(LLVMModuleRef module)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        g_autoptr(GPtrArray) all = instructions_of(function);
        for (guint i = 0; i < all->len; i++) {
            LLVMValueRef replacement = enclosed(builder, all->pdata[i]);
            if (!replacement)
                continue;
            LLVMReplaceAllUsesWith(all->pdata[i], replacement);
            LLVMInstructionEraseFromParent(all->pdata[i]);
        }
    }
    LLVMDisposeBuilder(builder);
}
