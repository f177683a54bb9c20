/* Turns a loop's LLVM instructions into machine instructions. */
#include "lowering/llvm/pipeliner/read_loop.h"

#include <string.h>

static int lanes_of(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

bool is_hvx_vector(LLVMValueRef value)
{
    return lanes_of(value) == VECTOR_BYTES / 4;
}

static bool is_pair(LLVMValueRef value)
{
    return lanes_of(value) == VECTOR_BYTES / 2;
}

static enum reg_file file_of(LLVMValueRef value)
{
    if (lanes_of(value) == VECTOR_BYTES)
        return FILE_PREDICATE;
    return lanes_of(value) ? FILE_VECTOR : FILE_SCALAR;
}

static struct asm_operand remember(struct loop_reader *reader, LLVMValueRef value,
                                   struct asm_operand operand)
{
    struct asm_operand *copy = NEW(reader->source->compilation, struct asm_operand, 1);
    *copy = operand;
    g_hash_table_insert(reader->operands, value, copy);
    return operand;
}

/* Gives up on the loop. Returns a dummy for the value, so that callers need no error path. */
struct asm_operand bail_out_on(struct loop_reader *reader, LLVMValueRef value,
                               const char *bail_reason)
{
    bail_out(reader->body, bail_reason);
    struct vreg *some = new_vreg(reader->body, file_of(value), value);
    return (struct asm_operand){some, is_pair(value) ? some : NULL, 0};
}

struct vreg *invariant_vreg(struct loop_reader *reader, LLVMValueRef value)
{
    const struct asm_operand *known = g_hash_table_lookup(reader->operands, value);
    return known
               ? known->low
               : remember(reader, value, single(new_vreg(reader->body, file_of(value), value))).low;
}

void carry_value(struct vreg *carried, struct vreg *next)
{
    carried->next_iteration = next;
    next->is_live_out = true;
}

static struct asm_operand add_instruction(struct loop_reader *reader, LLVMValueRef value,
                                          const struct opcode *opcode, int count,
                                          const struct asm_operand *operands)
{
    int arch = reader->source->compilation->options.arch;
    struct ddg_node *node = add_ddg_node(reader->body, opcode_on(arch, opcode), count, operands);
    node->result.low = new_result_vreg(reader->body, node, file_of(value));
    if (is_pair(value))
        node->result.high = new_result_vreg(reader->body, node, FILE_VECTOR);
    return node->result;
}

static struct asm_operand read_intrinsic(struct loop_reader *reader, LLVMValueRef call,
                                         const char *name)
{
    const struct opcode *opcode = find_opcode(name);
    struct asm_operand operands[MAX_OPERANDS] = {0};
    int count = (int)LLVMGetNumArgOperands(call);
    if (!opcode || count > MAX_OPERANDS || !lanes_of(call))
        return bail_out_on(reader, call, "it has an instruction that cannot share a packet");
    for (int i = 0; i < count; i++) {
        int64_t number;
        char immediate[] = {'#', '%', (char)('0' + i), '\0'};
        if (strstr(opcode->syntax, immediate) && is_llvm_int(LLVMGetOperand(call, i), &number))
            operands[i].immediate = (int)number;
        else
            operands[i] = asm_operand_of(reader, LLVMGetOperand(call, i));
    }
    if (g_str_equal(name, "lo") || g_str_equal(name, "hi"))
        return single(g_str_equal(name, "lo") ? operands[0].low : operands[0].high);
    if (g_str_equal(name, "vcombine"))
        return (struct asm_operand){operands[1].low, operands[0].low, 0};
    if (opcode->low >= 0)
        operands[opcode->low].low->web->is_low = true;
    return add_instruction(reader, call, opcode, count, operands);
}

static struct vreg *test_bits(struct loop_reader *reader, struct asm_operand vector,
                              struct asm_operand bits)
{
    struct ddg_node *node = ADD_NODE(reader->body, *find_opcode("vandvrt"), vector, bits);
    return node->result.low = new_result_vreg(reader->body, node, FILE_PREDICATE);
}

static struct vreg *test_held_mask(struct loop_reader *reader, LLVMValueRef mask)
{
    LLVMValueRef all = llvm_i32(reader->source, -1);
    if (!g_hash_table_contains(reader->masks, mask))
        g_hash_table_insert(
            reader->masks, mask,
            invariant_vreg(reader, BUILD_INTRINSIC(reader->source, "vandqrt", mask, all)));
    return test_bits(reader, single(g_hash_table_lookup(reader->masks, mask)),
                     asm_operand_of(reader, all));
}

/* A vector predicate with a scalar condition in every lane. */
static struct vreg *mask_of(struct loop_reader *reader, LLVMValueRef condition)
{
    struct source_loop *source = reader->source;
    if (!is_in_loop(source, condition)) {
        LLVMValueRef all = BUILD_INTRINSIC(source, "pred.scalar2v2", llvm_i32(source, 0));
        LLVMValueRef none = BUILD_INTRINSIC(source, "pred.scalar2", llvm_i32(source, 0));
        return invariant_vreg(reader, LLVMBuildSelect(source->builder, condition, all, none, ""));
    }
    struct asm_operand bits = emit_all_ones_if(reader, asm_operand_of(reader, condition));
    LLVMValueRef ones = LLVMConstAllOnes(LLVMVectorType(source->word, VECTOR_BYTES / 4));
    return test_bits(reader, asm_operand_of(reader, ones), bits);
}

static struct asm_operand read_select(struct loop_reader *reader, LLVMValueRef select)
{
    LLVMValueRef condition = LLVMGetOperand(select, 0);
    if (lanes_of(condition) || !is_hvx_vector(select))
        return bail_out_on(reader, select, "it chooses between masks or pairs by a scalar");
    if (!g_hash_table_contains(reader->masks, condition))
        g_hash_table_insert(reader->masks, condition, mask_of(reader, condition));
    struct asm_operand operands[] = {single(g_hash_table_lookup(reader->masks, condition)),
                                     asm_operand_of(reader, LLVMGetOperand(select, 1)),
                                     {0}};
    operands[2] = asm_operand_of(reader, LLVMGetOperand(select, 2));
    return add_instruction(reader, select, find_opcode("vmux"), 3, operands);
}

static struct asm_operand read_instruction(struct loop_reader *reader, LLVMValueRef value)
{
    char buffer[64];
    const char *name = intrinsic_name(value, buffer);
    if (has_opcode(value, LLVMPHI) && !recurrence_of(reader->source, value).start) {
        if (!is_hvx_vector(value) && LLVMTypeOf(value) != reader->source->word)
            return bail_out_on(reader, value, "it carries a value that is no register's worth");
        g_ptr_array_add(reader->phis, value);
        return single(
            new_vreg(reader->body, file_of(value), phi_input(reader->source, value, false)));
    }
    if (*name)
        return read_intrinsic(reader, value, name);
    if (!lanes_of(value))
        return read_llvm_scalar(reader, value);
    if (has_opcode(value, LLVMSelect))
        return read_select(reader, value);
    return bail_out_on(reader, value, "it calls a function");
}

static struct asm_operand read_invariant(struct loop_reader *reader, LLVMValueRef value)
{
    reader->body->mask_count += file_of(value) == FILE_PREDICATE;
    if (!is_pair(value))
        return single(invariant_vreg(reader, widen_invariant(reader->source, value)));
    return (struct asm_operand){
        invariant_vreg(reader, BUILD_INTRINSIC(reader->source, "lo", value)),
        invariant_vreg(reader, BUILD_INTRINSIC(reader->source, "hi", value)), 0};
}

struct asm_operand asm_operand_of(struct loop_reader *reader, LLVMValueRef value)
{
    const struct asm_operand *known = g_hash_table_lookup(reader->operands, value);
    if (known)
        return *known;
    if (g_hash_table_contains(reader->loaded, value))
        return single(load_from_pool(reader, value));
    if (reader->body->variant.masks_in_vectors && file_of(value) == FILE_PREDICATE &&
        !is_in_loop(reader->source, value))
        return single(test_held_mask(reader, value));
    return remember(
        reader, value,
        (is_in_loop(reader->source, value) ? read_instruction : read_invariant)(reader, value));
}

static int count_uses(const GPtrArray *uses, LLVMValueRef value)
{
    int count = 0;
    for (guint i = 0; i < uses->len; i++)
        count += uses->pdata[i] == value;
    return count;
}

static gint by_uses(gconstpointer a, gconstpointer b, gpointer uses)
{
    return count_uses(uses, *(LLVMValueRef const *)a) - count_uses(uses, *(LLVMValueRef const *)b);
}

/* Moves the least used vector constants to the pool, until `kept_constants` remain or it is
 * full. */
static void choose_loaded_constants(struct loop_reader *reader)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    g_autoptr(GPtrArray) constants = g_ptr_array_new();
    EACH_INSTRUCTION (instruction, reader->source->block)
        for (int i = 0; !has_opcode(instruction, LLVMPHI) && i < LLVMGetNumOperands(instruction);
             i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            bool is_spilled = reader->body->variant.spills && !is_in_loop(reader->source, operand);
            if (!(LLVMIsConstant(operand) || is_spilled) || !is_hvx_vector(operand))
                continue;
            if (count_uses(uses, operand) == 0)
                g_ptr_array_add(constants, operand);
            g_ptr_array_add(uses, operand);
        }
    g_ptr_array_sort_with_data(constants, by_uses, uses);
    reader->body->constant_count = (int)constants->len;
    int count = MIN((int)constants->len - reader->body->variant.kept_constants, POOL_LINES);
    for (int i = 0; i < count; i++)
        g_hash_table_add(reader->loaded, constants->pdata[i]);
}

static bool is_used_outside(const struct source_loop *source, LLVMValueRef instruction)
{
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use))
        if (!is_in_loop(source, LLVMGetUser(use)))
            return true;
    return false;
}

static void read_output(struct loop_reader *reader, LLVMValueRef instruction)
{
    if (!is_hvx_vector(instruction) && LLVMTypeOf(instruction) != reader->source->word) {
        bail_out(reader->body, "it gives a value that is no register's worth");
        return;
    }
    struct vreg *value = asm_operand_of(reader, instruction).low;
    if (!value->node || value->output)
        value = copy_vreg(reader->body, value);
    value->output = instruction;
    value->is_live_out = true;
}

static void read_block(struct loop_reader *reader)
{
    LLVMBasicBlockRef block = reader->source->block;
    EACH_INSTRUCTION (instruction, block) {
        if (reader->body->bail_reason)
            return;
        if (is_llvm_access(instruction))
            remember(reader, instruction, single(read_llvm_access(reader, instruction)));
        else if (lanes_of(instruction) || has_opcode(instruction, LLVMCall))
            asm_operand_of(reader, instruction);
        else if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind &&
                 !has_opcode(instruction, LLVMBr))
            bail_out(reader->body, "it has side effects besides stores");
    }
    EACH_INSTRUCTION (instruction, block)
        if (is_used_outside(reader->source, instruction))
            read_output(reader, instruction);
    for (guint i = 0; i < reader->phis->len; i++) {
        LLVMValueRef phi = reader->phis->pdata[i];
        carry_value(asm_operand_of(reader, phi).low,
                    asm_operand_of(reader, phi_input(reader->source, phi, true)).low);
    }
}

bool read_loop_body(struct loop_body *body)
{
    g_autoptr(GHashTable) operands = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) streams = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) phis = g_ptr_array_new();
    g_autoptr(GPtrArray) all_streams = g_ptr_array_new_with_free_func(free_pointer_stream);
    g_autoptr(GHashTable) masks = g_hash_table_new(NULL, NULL);
    struct loop_reader reader = {body,   body->source, operands,    masks,
                                 loaded, streams,      all_streams, phis};
    choose_loaded_constants(&reader);
    find_pointer_streams(&reader);
    read_block(&reader);
    return !body->bail_reason;
}
