/* Writes a scheduled body as a prologue, a hardware loop and an epilogue, in place of the loop. */
#include "lowering/llvm/pipeliner/body.h"

#include <string.h>

struct asm_writer {
    struct loop_body *body;
    GString *text, *constraints;
    GPtrArray *inputs, *output_types;
    int last_scalar;
};

static const char file_letters[] = {
    [FILE_VECTOR] = 'v', [FILE_PREDICATE] = 'q', [FILE_SCALAR] = 'r'};

static void write_operand(struct asm_writer *w, struct asm_operand operand)
{
    if (!operand.low)
        g_string_append_printf(w->text, "%d", operand.immediate);
    else if (operand.high)
        g_string_append_printf(w->text, "v%d:%d", operand.high->web->number,
                               operand.low->web->number);
    else if (operand.low->web->number >= 0)
        g_string_append_printf(w->text, "%c%d", file_letters[operand.low->file],
                               operand.low->web->number);
    else
        g_string_append_printf(w->text, "${%d}", operand.low->web->operand);
}

static void write_node(struct asm_writer *w, const struct ddg_node *node)
{
    bool is_folded = node->leader != node;
    g_string_append_c(w->text, '\t');
    for (const char *at = node->opcode.syntax; *at; at++) {
        if (*at != '%') {
            g_string_append_c(w->text, *at);
        } else if (*++at == 'd') {
            write_operand(w, node->result);
            g_string_append(w->text, is_folded ? ".tmp" : "");
        } else if (*at == 'a') {
            write_operand(w, node->operands[0]);
            if (node->modifier)
                g_string_append_printf(w->text, "++m%d", node->modifier - 1);
            else
                g_string_append_printf(w->text, node->incremented ? "++#%d" : "+#%d",
                                       node->displacement);
        } else {
            write_operand(w, node->operands[*at - '0']);
        }
    }
    g_string_append(w->text, is_folded && node->access == ACCESS_STORE ? ".new\n" : "\n");
}

/* Writes the kernel's packets with only the nodes of stages `first` to `last`. `opening`, the loop0
 * instruction or NULL, joins the first packet that has room. Returns whether one had. */
static bool write_stages(struct asm_writer *w, int first, int last, const char *opening)
{
    int ii = w->body->ii;
    bool has_opened = false;
    for (int row = 0; row < ii; row++) {
        struct packet packet = EMPTY_PACKET;
        bool is_empty = true;
        EACH_NODE (node, w->body) {
            if (node->time % ii != row || node->time / ii < first || node->time / ii > last)
                continue;
            g_string_append(w->text, is_empty ? "{\n" : "");
            write_node(w, node);
            packet_add_node(&packet, node);
            is_empty = false;
        }
        /* The distance to the loop may need an extender, which takes a slot. */
        if (opening && !has_opened && !is_empty &&
            packet_add(&packet, SLOTS_CONTROL, UNITS_NONE, false) &&
            packet_add(&packet, SLOTS_ANY, UNITS_NONE, false)) {
            g_string_append(w->text, opening);
            has_opened = true;
        }
        g_string_append(w->text, is_empty ? "" : "}\n");
    }
    return has_opened;
}

static void end_loop(struct asm_writer *w)
{
    g_string_insert(w->text, (gssize)w->text->len - 1, ":endloop0");
}

static int add_input(struct asm_writer *w, const char *constraint, LLVMValueRef value)
{
    g_string_append_printf(w->constraints, "%s,", constraint);
    g_ptr_array_add(w->inputs, value);
    return (int)(w->output_types->len + w->inputs->len - 1);
}

static int add_count(struct asm_writer *w, LLVMValueRef count)
{
    EACH_VALUE (value, w->body)
        if (value->file == FILE_SCALAR)
            w->last_scalar = MAX(w->last_scalar, value->web->number);
    if (++w->last_scalar / 2 == SPARE_PAIR / 2)
        w->last_scalar = SPARE_PAIR + 2;
    g_autofree char *place = g_strdup_printf("{r%d}", w->last_scalar);
    return add_input(w, place, count);
}

/* A plain loop with no overlap, for trip counts too small to fill the pipeline. */
static void write_short_loop(struct asm_writer *w, int kernel_trips)
{
    g_string_append_printf(w->text,
                           "{\n\tp0=cmp.gt(${%d},#0)\n\tif (p0.new) jump:t .Lfill${:uid}\n}\n"
                           "loop0(.Lshort${:uid},${%d})\n.Lshort${:uid}:\n",
                           kernel_trips, add_count(w, w->body->source->trips));
    for (int stage = 0; stage < pipeline_stages(w->body); stage++)
        write_stages(w, stage, stage, NULL);
    end_loop(w);
    g_string_append(w->text, "jump .Ldone${:uid}\n.Lfill${:uid}:\n");
}

static void write_pipeline(struct asm_writer *w)
{
    const struct source_loop *source = w->body->source;
    int last = pipeline_stages(w->body) - 1;
    LLVMValueRef trips = LLVMBuildSub(source->builder, source->trips, llvm_i32(source, last), "");
    int64_t known = -1;
    bool is_known = is_llvm_int(trips, &known);
    bool is_immediate = is_known && known < 1024;
    int operand = is_immediate ? (int)known : add_count(w, trips);
    g_autofree char *opening = g_strdup_printf(is_immediate ? "\tloop0(.Lkernel${:uid},#%d)\n"
                                                            : "\tloop0(.Lkernel${:uid},${%d})\n",
                                               operand);
    if (!is_known && last > 1)
        write_short_loop(w, operand);
    bool has_opened = known == 0 || known == 1;
    for (int stage = 0; stage < last; stage++)
        has_opened |= write_stages(w, 0, stage, has_opened ? NULL : opening);
    g_string_append(w->text, has_opened ? "" : opening);
    if (!is_known && last == 1)
        g_string_append_printf(
            w->text, "{\n\tp0=cmp.eq(${%d},#0)\n\tif (p0.new) jump:nt .Ldrain${:uid}\n}\n",
            operand);
    g_string_append(w->text, ".Lkernel${:uid}:\n");
    if (known != 0)
        write_stages(w, 0, last, NULL);
    if (known != 0 && known != 1)
        end_loop(w);
    g_string_append(w->text, ".Ldrain${:uid}:\n");
    for (int stage = 1; stage <= last; stage++)
        write_stages(w, stage, last, NULL);
    g_string_append(w->text, ".Ldone${:uid}:");
}

static char *place_of(const struct vreg *value)
{
    char letter = file_letters[value->file];
    return value->web->number < 0 ? g_strdup_printf("%c", letter)
                                  : g_strdup_printf("{%c%d}", letter, value->web->number);
}

static bool is_output(const struct vreg *value)
{
    return !value->before && web_is_dedicated(value->web) && !is_invariant_vreg(value);
}

static void declare_outputs(struct asm_writer *w)
{
    LLVMTypeRef word = w->body->source->word;
    EACH_VALUE (value, w->body) {
        if (!is_output(value))
            continue;
        g_autofree char *place = place_of(value);
        g_string_append_printf(w->constraints, "=&%s,", place);
        value->web->operand = (int)w->output_types->len;
        g_ptr_array_add(w->output_types,
                        value->file == FILE_SCALAR ? word : LLVMVectorType(word, VECTOR_BYTES / 4));
    }
}

static void declare_inputs(struct asm_writer *w)
{
    EACH_VALUE (value, w->body) {
        if (!value->input)
            continue;
        g_autofree char *place =
            is_invariant_vreg(value) ? place_of(value) : g_strdup_printf("%d", value->web->operand);
        int operand = add_input(w, place, value->input);
        if (is_invariant_vreg(value))
            value->web->operand = operand;
    }
    for (int i = 0; i < MODIFIERS && w->body->modifiers[i]; i++)
        add_input(w, i ? "{m1}" : "{m0}", w->body->modifiers[i]);
}

static void declare_clobbers(struct asm_writer *w)
{
    uint32_t declared[FILE_SCALAR + 1] = {0};
    EACH_VALUE (value, w->body) {
        if (web_is_dedicated(value->web) || declared[value->file] >> value->web->number & 1)
            continue;
        declared[value->file] |= 1U << value->web->number;
        g_string_append_printf(w->constraints, "~{%c%d},", file_letters[value->file],
                               value->web->number);
    }
    g_string_append(w->constraints, "~{p0},~{lc0},~{sa0},~{memory}");
}

static LLVMValueRef build_statement(const struct asm_writer *w)
{
    LLVMContextRef context = LLVMGetTypeContext(w->body->source->word);
    LLVMTypeRef *outputs = (LLVMTypeRef *)w->output_types->pdata;
    LLVMTypeRef result = LLVMVoidTypeInContext(context);
    if (w->output_types->len > 0)
        result = w->output_types->len == 1
                     ? outputs[0]
                     : LLVMStructTypeInContext(context, outputs, w->output_types->len, false);
    return build_assembly(w->body->source->builder, result, w->text->str, w->constraints->str,
                          (LLVMValueRef *)w->inputs->pdata, w->inputs->len);
}

/* In the order of declare_outputs and declare_inputs. */
static void mark_qfloats(const struct loop_body *body, LLVMValueRef statement)
{
    g_autoptr(GString) outputs = g_string_new(NULL), inputs = g_string_new(NULL);
    EACH_VALUE (value, body) {
        if (is_output(value))
            g_string_append_c(outputs, (char)('0' + last_in_web(value->web)->qfloat));
        if (value->input)
            g_string_append_c(inputs, (char)('0' + value->qfloat));
    }
    mark_qfloat_assembly(statement, outputs->str, inputs->str);
}

static LLVMValueRef constant_pool(const struct source_loop *source, const GPtrArray *vectors)
{
    LLVMValueRef *lines = (LLVMValueRef *)vectors->pdata;
    LLVMValueRef contents = LLVMConstArray2(LLVMTypeOf(lines[0]), lines, vectors->len);
    LLVMValueRef pool = LLVMAddGlobal(LLVMGetGlobalParent(LLVMGetBasicBlockParent(source->block)),
                                      LLVMTypeOf(contents), "constants");
    LLVMSetInitializer(pool, contents);
    LLVMSetGlobalConstant(pool, true);
    LLVMSetLinkage(pool, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(pool, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(pool, VECTOR_BYTES);
    return pool;
}

static LLVMValueRef line_of(const struct source_loop *source, LLVMValueRef pool, int index)
{
    return LLVMBuildGEP2(source->builder, LLVMVectorType(source->word, WORD_LANES), pool,
                         (LLVMValueRef[]){llvm_i32(source, index)}, 1, "");
}

/* A function's loops share one place in its frame. */
static LLVMValueRef spill_area(const struct source_loop *source)
{
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(source->block));
    LLVMValueRef first = LLVMGetFirstInstruction(entry);
    if (g_str_equal(LLVMGetValueName2(first, &(size_t){0}), "spills"))
        return first;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(source->word));
    LLVMPositionBuilderBefore(builder, first);
    LLVMTypeRef type = LLVMArrayType2(LLVMVectorType(source->word, WORD_LANES), POOL_LINES);
    LLVMValueRef area = LLVMBuildAlloca(builder, type, "spills");
    LLVMSetAlignment(area, VECTOR_BYTES);
    LLVMDisposeBuilder(builder);
    return area;
}

static void define_pool(struct loop_body *body)
{
    const struct source_loop *source = body->source;
    bool spills = body->variant.spills;
    LLVMValueRef pool = spills ? spill_area(source) : constant_pool(source, body->pool);
    for (guint i = 0; i < body->pool->len && spills; i++)
        LLVMSetAlignment(
            LLVMBuildStore(source->builder, body->pool->pdata[i], line_of(source, pool, (int)i)),
            VECTOR_BYTES);
    for (int i = 0; i < POOL_POINTERS && body->pool_pointers[i]; i++)
        body->pool_pointers[i]->input = line_of(source, pool, i * POOL_REACH + POOL_MIDDLE);
}

static void erase_loop(const struct source_loop *source)
{
    EACH_INSTRUCTION (instruction, source->block)
        if (LLVMGetFirstUse(instruction))
            LLVMReplaceAllUsesWith(instruction, LLVMGetPoison(LLVMTypeOf(instruction)));
    for (LLVMValueRef last; (last = LLVMGetLastInstruction(source->block));)
        LLVMInstructionEraseFromParent(last);
    LLVMPositionBuilderAtEnd(source->builder, source->block);
    LLVMBuildBr(source->builder, source->exit);
}

void replace_loop_with_asm(struct loop_body *body)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) constraints = g_string_new(NULL);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) output_types = g_ptr_array_new();
    struct asm_writer w = {body, text, constraints, inputs, output_types, -1};
    if (body->pool->len > 0)
        define_pool(body);
    declare_outputs(&w);
    declare_inputs(&w);
    write_pipeline(&w);
    declare_clobbers(&w);
    LLVMValueRef results = build_statement(&w);
    mark_qfloats(body, results);
    EACH_VALUE (value, body)
        if (value->output)
            LLVMReplaceAllUsesWith(value->output,
                                   output_types->len == 1
                                       ? results
                                       : LLVMBuildExtractValue(body->source->builder, results,
                                                               value->web->operand, ""));
    erase_loop(body->source);
}
