/* Turns a loop's LLVM instructions into machine instructions. */
#include "lowering/llvm/pipeliner/read_loop.h"

#include <string.h>

#define TABLE_LINES 16 /* that an offset from one pointer reaches */

static int lanes_of(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

bool is_vector(LLVMValueRef value)
{
    return lanes_of(value) == VECTOR_BYTES / 4;
}

static bool is_pair(LLVMValueRef value)
{
    return lanes_of(value) == VECTOR_BYTES / 2;
}

static enum file file_of(LLVMValueRef value)
{
    if (lanes_of(value) == VECTOR_BYTES)
        return FILE_PREDICATE;
    return lanes_of(value) ? FILE_VECTOR : FILE_SCALAR;
}

static struct operand remember(struct reader *reader, LLVMValueRef value, struct operand operand)
{
    struct operand *copy = NEW(reader->source->compilation, struct operand, 1);
    *copy = operand;
    g_hash_table_insert(reader->operands, value, copy);
    return operand;
}

/* Stands in for the value, so that reading can run to its end. */
struct operand refuse(struct reader *reader, LLVMValueRef value, const char *obstacle)
{
    obstruct(reader->body, obstacle);
    struct value *some = new_value(reader->body, file_of(value), value);
    return (struct operand){some, is_pair(value) ? some : NULL, 0};
}

struct value *invariant(struct reader *reader, LLVMValueRef value)
{
    const struct operand *known = g_hash_table_lookup(reader->operands, value);
    return known ? known->low
                 : remember(reader, value, single(new_value(reader->body, file_of(value), value)))
                       .low;
}

void carry(struct value *carried, struct value *next)
{
    carried->becomes = next;
    next->is_kept = true;
}

static struct operand add_instruction(struct reader *reader, LLVMValueRef value,
                                      const struct opcode *opcode, int count,
                                      const struct operand *operands)
{
    int arch = reader->source->compilation->options.arch;
    struct node *node = add_node(reader->body, opcode_on(arch, opcode), count, operands);
    node->result.low = new_result(reader->body, node, file_of(value));
    if (is_pair(value))
        node->result.high = new_result(reader->body, node, FILE_VECTOR);
    return node->result;
}

static struct operand read_intrinsic(struct reader *reader, LLVMValueRef call, const char *name)
{
    const struct opcode *opcode = find_opcode(name);
    struct operand operands[MAX_OPERANDS] = {0};
    int count = (int)LLVMGetNumArgOperands(call);
    if (!opcode || count > MAX_OPERANDS || !lanes_of(call))
        return refuse(reader, call, "it has an instruction that cannot share a packet");
    for (int i = 0; i < count; i++) {
        int64_t number;
        char immediate[] = {'#', '%', (char)('0' + i), '\0'};
        if (strstr(opcode->syntax, immediate) && is_number(LLVMGetOperand(call, i), &number))
            operands[i].immediate = (int)number;
        else
            operands[i] = operand_of(reader, LLVMGetOperand(call, i));
    }
    if (g_str_equal(name, "lo") || g_str_equal(name, "hi"))
        return single(g_str_equal(name, "lo") ? operands[0].low : operands[0].high);
    if (g_str_equal(name, "vcombine"))
        return (struct operand){operands[1].low, operands[0].low, 0};
    if (opcode->low >= 0)
        operands[opcode->low].low->web->is_low = true;
    return add_instruction(reader, call, opcode, count, operands);
}

static struct value *test_bits(struct reader *reader, struct operand vector, struct operand bits)
{
    struct node *node = ADD_NODE(reader->body, *find_opcode("vandvrt"), vector, bits);
    return node->result.low = new_result(reader->body, node, FILE_PREDICATE);
}

static struct value *test_held_mask(struct reader *reader, LLVMValueRef mask)
{
    LLVMValueRef all = word_constant(reader->source, -1);
    if (!g_hash_table_contains(reader->masks, mask))
        g_hash_table_insert(
            reader->masks, mask,
            invariant(reader, BUILD_INTRINSIC(reader->source, "vandqrt", mask, all)));
    return test_bits(reader, single(g_hash_table_lookup(reader->masks, mask)),
                     operand_of(reader, all));
}

/* All lanes or none. */
static struct value *mask_of(struct reader *reader, LLVMValueRef condition)
{
    struct source *source = reader->source;
    if (!is_inside(source, condition)) {
        LLVMValueRef all = BUILD_INTRINSIC(source, "pred.scalar2v2", word_constant(source, 0));
        LLVMValueRef none = BUILD_INTRINSIC(source, "pred.scalar2", word_constant(source, 0));
        return invariant(reader, LLVMBuildSelect(source->builder, condition, all, none, ""));
    }
    struct operand bits = all_bits_if(reader, operand_of(reader, condition));
    LLVMValueRef ones = LLVMConstAllOnes(LLVMVectorType(source->word, VECTOR_BYTES / 4));
    return test_bits(reader, operand_of(reader, ones), bits);
}

static struct operand read_select(struct reader *reader, LLVMValueRef select)
{
    LLVMValueRef condition = LLVMGetOperand(select, 0);
    if (lanes_of(condition) || !is_vector(select))
        return refuse(reader, select, "it chooses between masks or pairs by a scalar");
    if (!g_hash_table_contains(reader->masks, condition))
        g_hash_table_insert(reader->masks, condition, mask_of(reader, condition));
    struct operand operands[] = {single(g_hash_table_lookup(reader->masks, condition)),
                                 operand_of(reader, LLVMGetOperand(select, 1)),
                                 {0}};
    operands[2] = operand_of(reader, LLVMGetOperand(select, 2));
    return add_instruction(reader, select, find_opcode("vmux"), 3, operands);
}

static struct operand read_instruction(struct reader *reader, LLVMValueRef value)
{
    char buffer[64];
    const char *name = intrinsic_name(value, buffer);
    if (is_opcode(value, LLVMPHI) && !induction_of(reader->source, value).start) {
        if (!is_vector(value) && LLVMTypeOf(value) != reader->source->word)
            return refuse(reader, value, "it carries a value that is no register's worth");
        g_ptr_array_add(reader->phis, value);
        return single(
            new_value(reader->body, file_of(value), phi_input(reader->source, value, false)));
    }
    if (*name)
        return read_intrinsic(reader, value, name);
    if (!lanes_of(value))
        return read_scalar(reader, value);
    if (is_opcode(value, LLVMSelect))
        return read_select(reader, value);
    return refuse(reader, value, "it calls a function");
}

static struct operand read_invariant(struct reader *reader, LLVMValueRef value)
{
    reader->body->mask_count += file_of(value) == FILE_PREDICATE;
    if (!is_pair(value))
        return single(invariant(reader, as_register(reader->source, value)));
    return (struct operand){invariant(reader, BUILD_INTRINSIC(reader->source, "lo", value)),
                            invariant(reader, BUILD_INTRINSIC(reader->source, "hi", value)), 0};
}

struct operand operand_of(struct reader *reader, LLVMValueRef value)
{
    const struct operand *known = g_hash_table_lookup(reader->operands, value);
    if (known)
        return *known;
    if (g_hash_table_contains(reader->loaded, value))
        return single(load_constant(reader, value));
    if (reader->body->variant.frees_masks && file_of(value) == FILE_PREDICATE &&
        !is_inside(reader->source, value))
        return single(test_held_mask(reader, value));
    return remember(
        reader, value,
        (is_inside(reader->source, value) ? read_instruction : read_invariant)(reader, value));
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

/* Those with the fewest uses give up their registers. */
static void choose_loaded_constants(struct reader *reader)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    g_autoptr(GPtrArray) constants = g_ptr_array_new();
    EACH_INSTRUCTION (instruction, reader->source->block)
        for (int i = 0; !is_opcode(instruction, LLVMPHI) && i < LLVMGetNumOperands(instruction);
             i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (!LLVMIsConstant(operand) || !is_vector(operand))
                continue;
            if (count_uses(uses, operand) == 0)
                g_ptr_array_add(constants, operand);
            g_ptr_array_add(uses, operand);
        }
    g_ptr_array_sort_with_data(constants, by_uses, uses);
    reader->body->constant_count = (int)constants->len;
    int count = MIN((int)constants->len - reader->body->variant.kept_constants, TABLE_LINES);
    for (int i = 0; i < count; i++)
        g_hash_table_add(reader->loaded, constants->pdata[i]);
}

static bool is_used_outside(const struct source *source, LLVMValueRef instruction)
{
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use))
        if (!is_inside(source, LLVMGetUser(use)))
            return true;
    return false;
}

static void read_output(struct reader *reader, LLVMValueRef instruction)
{
    if (!is_vector(instruction) && LLVMTypeOf(instruction) != reader->source->word) {
        obstruct(reader->body, "it gives a value that is no register's worth");
        return;
    }
    struct value *value = operand_of(reader, instruction).low;
    if (!value->node || value->output)
        value = add_copy(reader->body, value);
    value->output = instruction;
    value->is_kept = true;
}

static void read_block(struct reader *reader)
{
    LLVMBasicBlockRef block = reader->source->block;
    EACH_INSTRUCTION (instruction, block) {
        if (reader->body->obstacle)
            return;
        if (is_access(instruction))
            remember(reader, instruction, single(read_access(reader, instruction)));
        else if (lanes_of(instruction) || is_opcode(instruction, LLVMCall))
            operand_of(reader, instruction);
        else if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind &&
                 !is_opcode(instruction, LLVMBr))
            obstruct(reader->body, "it has side effects besides stores");
    }
    EACH_INSTRUCTION (instruction, block)
        if (is_used_outside(reader->source, instruction))
            read_output(reader, instruction);
    for (guint i = 0; i < reader->phis->len; i++) {
        LLVMValueRef phi = reader->phis->pdata[i];
        carry(operand_of(reader, phi).low,
              operand_of(reader, phi_input(reader->source, phi, true)).low);
    }
}

bool read_body(struct body *body)
{
    g_autoptr(GHashTable) operands = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) streams = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) phis = g_ptr_array_new();
    g_autoptr(GPtrArray) all_streams = g_ptr_array_new_with_free_func(free_stream);
    g_autoptr(GHashTable) masks = g_hash_table_new(NULL, NULL);
    struct reader reader = {body,   body->source, operands,    masks,
                            loaded, streams,      all_streams, phis};
    choose_loaded_constants(&reader);
    find_streams(&reader);
    read_block(&reader);
    return !body->obstacle;
}
