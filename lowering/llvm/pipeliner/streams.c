/* Loads and stores. A stream is a set of accesses at constant offsets from one add recurrence. They
 * share a pointer register, which each post-increments to the address of the next. */
#include "lowering/llvm/pipeliner/read_loop.h"

#include <llvm-c/Target.h>

struct pointer_stream {
    LLVMValueRef base, step;
    int size; /* of an access, and the unit of its post-increment */
    bool is_store, is_unaligned;
    GArray *offsets; /* from the base, in program order */
    bool is_dense;   /* each access starts where the one before ended, in any iteration */
    guint done;      /* how many of its accesses have been read */
    struct vreg *first_pointer, *pointer, *first_line, *line, *shift;
};

static bool is_masked_store(LLVMValueRef instruction)
{
    char buffer[64];
    return g_str_equal(intrinsic_name(instruction, buffer), "vS32b.qpred.ai");
}

bool is_llvm_access(LLVMValueRef instruction)
{
    return has_opcode(instruction, LLVMLoad) || has_opcode(instruction, LLVMStore) ||
           is_masked_store(instruction);
}

static LLVMValueRef moved_value(LLVMValueRef access)
{
    if (has_opcode(access, LLVMLoad))
        return access;
    return LLVMGetOperand(access, is_masked_store(access) ? 2 : 0);
}

static struct pointer_stream shape_of(LLVMValueRef access)
{
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(access)));
    int size =
        (int)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), LLVMTypeOf(moved_value(access)));
    return (struct pointer_stream){.size = size,
                                   .is_store = !has_opcode(access, LLVMLoad),
                                   .is_unaligned = !is_masked_store(access) &&
                                                   (int)LLVMGetAlignment(access) < size};
}

/* An aligned vector access ignores the low bits of its address. */
static LLVMValueRef address_of(LLVMValueRef access)
{
    LLVMValueRef pointer = LLVMGetOperand(access, !has_opcode(access, LLVMLoad));
    struct pointer_stream shape = shape_of(access);
    if (!has_opcode(pointer, LLVMIntToPtr))
        return pointer;
    pointer = LLVMGetOperand(pointer, 0);
    int64_t mask;
    bool is_rounded = has_opcode(pointer, LLVMAnd) &&
                      is_llvm_int(LLVMGetOperand(pointer, 1), &mask) && mask == -VECTOR_BYTES;
    return is_rounded && shape.size == VECTOR_BYTES && !shape.is_unaligned
               ? LLVMGetOperand(pointer, 0)
               : pointer;
}

static LLVMValueRef strip_offset(LLVMValueRef address, int *offset)
{
    int64_t number;
    int scale = has_opcode(address, LLVMGetElementPtr) ? gep_index_bytes(address)
                                                       : has_opcode(address, LLVMAdd);
    if (!scale || !is_llvm_int(LLVMGetOperand(address, 1), &number) || ABS(number) > INT16_MAX)
        return address;
    *offset += (int)number * scale;
    return strip_offset(LLVMGetOperand(address, 0), offset);
}

static int offset_at(const struct pointer_stream *stream, guint index)
{
    return g_array_index(stream->offsets, int, index);
}

static bool is_increment(const struct pointer_stream *stream, int64_t bytes)
{
    int reach = stream->size == VECTOR_BYTES ? 4 : 8;
    return bytes % stream->size == 0 && bytes / stream->size >= -reach &&
           bytes / stream->size < reach;
}

static struct pointer_stream *stream_for(struct loop_reader *reader, GPtrArray *streams,
                                         struct pointer_stream shape, int offset)
{
    for (guint i = streams->len; i-- > 0;) {
        struct pointer_stream *stream = streams->pdata[i];
        if (stream->base == shape.base && stream->size == shape.size &&
            stream->is_store == shape.is_store && stream->is_unaligned == shape.is_unaligned &&
            is_increment(stream, offset - offset_at(stream, stream->offsets->len - 1)))
            return stream;
    }
    struct pointer_stream *stream = NEW(reader->source->compilation, struct pointer_stream, 1);
    *stream = shape;
    stream->offsets = g_array_new(false, false, sizeof(int));
    g_ptr_array_add(streams, stream);
    return stream;
}

static bool is_dense(const struct pointer_stream *stream)
{
    int64_t step;
    for (guint i = 0; i < stream->offsets->len; i++)
        if (offset_at(stream, i) != offset_at(stream, 0) + ((int)i * stream->size))
            return false;
    return is_llvm_int(stream->step, &step) && step == (int64_t)stream->offsets->len * stream->size;
}

void find_pointer_streams(struct loop_reader *reader)
{
    GPtrArray *streams = reader->all_streams;
    bool stores = false;
    EACH_INSTRUCTION (access, reader->source->block) {
        if (!is_llvm_access(access))
            continue;
        int offset = 0;
        struct pointer_stream shape = shape_of(access);
        stores |= shape.is_store;
        shape.base = strip_offset(address_of(access), &offset);
        shape.step = recurrence_of(reader->source, shape.base).step;
        if (!shape.step)
            continue;
        struct pointer_stream *stream = stream_for(reader, streams, shape, offset);
        g_array_append_val(stream->offsets, offset);
        g_hash_table_insert(reader->streams, access, stream);
    }
    for (guint i = 0; i < streams->len; i++) {
        struct pointer_stream *stream = streams->pdata[i];
        stream->is_dense = is_dense(stream) && (reader->source->is_parallel || !stores);
    }
}

void free_pointer_stream(void *stream)
{
    g_array_unref(((struct pointer_stream *)stream)->offsets);
}

static struct opcode access_opcode(struct loop_reader *reader, LLVMValueRef access,
                                   struct pointer_stream shape)
{
    static const char *const scalars[][2] = {
        [1] = {"%d=memub(%a)", "memb(%a)=%1"},
        [2] = {"%d=memuh(%a)", "memh(%a)=%1"},
        [4] = {"%d=memw(%a)", "memw(%a)=%1"},
    };
    struct opcode opcode = {"access", "", UNITS_ANY, shape.is_store ? SLOTS_STORE : SLOTS_LOAD,
                            -1,       -1};
    if (is_masked_store(access)) {
        opcode.syntax = "if (%2) vmem(%a)=%1";
    } else if (is_hvx_vector(moved_value(access)) && shape.is_unaligned) {
        opcode.syntax = shape.is_store ? "vmemu(%a)=%1" : "%d=vmemu(%a)";
        opcode.units = UNITS_PERMUTE;
        opcode.slots = SLOTS_UNALIGNED;
    } else if (is_hvx_vector(moved_value(access))) {
        opcode.syntax = shape.is_store ? "vmem(%a)=%1" : "%d=vmem(%a)";
    } else if (shape.size <= 4 && shape.size != 3 && !shape.is_unaligned) {
        opcode.syntax = scalars[shape.size][shape.is_store];
        opcode.units = UNITS_NONE;
    } else {
        bail_out(reader->body, "it moves a value that is no register's worth");
    }
    if (!is_masked_store(access) && (LLVMGetVolatile(access) || LLVMGetOrdering(access)))
        bail_out(reader->body, "it has atomics");
    return opcode;
}

/* An unaligned load spans two aligned lines. A dense stream keeps the first from the load before,
 * loads only the second, and joins them with vlalign. It loads the line of the vector's last byte,
 * so it never touches a line that the original would not. */
static bool is_realigned(const struct pointer_stream *stream)
{
    return stream->is_dense && stream->is_unaligned && !stream->is_store &&
           stream->size == VECTOR_BYTES;
}

static void open_stream(struct loop_reader *reader, struct pointer_stream *stream, LLVMTypeRef type)
{
    const struct source_loop *source = reader->source;
    LLVMBuilderRef builder = source->builder;
    LLVMValueRef start = LLVMBuildAdd(builder, recurrence_of(reader->source, stream->base).start,
                                      llvm_i32(source, offset_at(stream, 0)), "");
    if (is_realigned(stream)) {
        LLVMValueRef line = LLVMBuildAnd(builder, start, llvm_i32(source, -VECTOR_BYTES), "");
        LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetTypeContext(type), 0);
        line = LLVMBuildLoad2(builder, type, LLVMBuildIntToPtr(builder, line, pointer, ""), "");
        LLVMSetAlignment(line, VECTOR_BYTES);
        stream->line = stream->first_line = new_vreg(reader->body, FILE_VECTOR, line);
        stream->shift = invariant_vreg(reader, LLVMBuildNeg(builder, start, ""));
        stream->shift->web->is_low = true;
        start = LLVMBuildAdd(builder, start, llvm_i32(source, VECTOR_BYTES - 1), "");
    }
    stream->pointer = stream->first_pointer = new_vreg(reader->body, FILE_SCALAR, start);
}

/* The number of the modifier register that holds `amount`, from 1; or 0 if none is left. */
static int modifier_for(struct loop_body *body, LLVMValueRef amount)
{
    for (int i = 0; i < MODIFIERS; i++) {
        if (!body->modifiers[i])
            body->modifiers[i] = amount;
        if (body->modifiers[i] == amount)
            return i + 1;
    }
    return 0;
}

static void advance_stream(struct loop_reader *reader, struct pointer_stream *stream,
                           struct ddg_node *node)
{
    const struct source_loop *source = reader->source;
    int offset = offset_at(stream, stream->done++);
    bool is_last = stream->done == stream->offsets->len;
    LLVMValueRef amount = llvm_i32(source, offset_at(stream, is_last ? 0 : stream->done) - offset);
    if (is_last)
        amount = stream->offsets->len == 1
                     ? stream->step
                     : LLVMBuildAdd(source->builder, stream->step, amount, "");
    int64_t bytes = 0;
    if (is_llvm_int(amount, &bytes) && is_increment(stream, bytes))
        node->displacement = (int)(stream->size == VECTOR_BYTES ? bytes / VECTOR_BYTES : bytes);
    else if (!(node->modifier = modifier_for(reader->body, amount)))
        stream->pointer = emit_scalar_add(reader, stream->pointer, amount);
    if (node->displacement || node->modifier)
        stream->pointer = node->incremented = new_result_vreg(reader->body, node, FILE_SCALAR);
    if (is_last && stream->pointer != stream->first_pointer)
        carry_value(stream->first_pointer, stream->pointer);
}

static struct vreg *realign(struct loop_reader *reader, struct pointer_stream *stream,
                            struct vreg *line)
{
    struct ddg_node *node = ADD_NODE(reader->body, *find_opcode("vlalignb"), {.low = line},
                                     {.low = stream->line}, {.low = stream->shift});
    stream->line = line;
    if (stream->done == stream->offsets->len)
        carry_value(stream->first_line, line);
    return node->result.low = new_result_vreg(reader->body, node, FILE_VECTOR);
}

struct vreg *read_llvm_access(struct loop_reader *reader, LLVMValueRef access)
{
    struct pointer_stream *stream = g_hash_table_lookup(reader->streams, access);
    struct pointer_stream shape = shape_of(access);
    if (stream && stream->done == 0)
        open_stream(reader, stream, LLVMTypeOf(access));
    shape.is_unaligned &= !stream || !is_realigned(stream);
    struct asm_operand operands[3] = {
        {.low = stream ? stream->pointer : asm_operand_of(reader, address_of(access)).low}};
    if (shape.is_store)
        operands[1] = asm_operand_of(reader, moved_value(access));
    if (is_masked_store(access))
        operands[2] = asm_operand_of(reader, LLVMGetOperand(access, 0));
    struct ddg_node *node =
        add_ddg_node(reader->body, access_opcode(reader, access, shape), 3, operands);
    node->access = shape.is_store ? ACCESS_STORE : ACCESS_LOAD;
    if (!shape.is_store)
        node->result.low =
            new_result_vreg(reader->body, node, is_hvx_vector(access) ? FILE_VECTOR : FILE_SCALAR);
    if (stream)
        advance_stream(reader, stream, node);
    return stream && is_realigned(stream) ? realign(reader, stream, node->result.low)
                                          : node->result.low;
}

struct vreg *load_from_pool(struct loop_reader *reader, LLVMValueRef constant)
{
    static const struct opcode load = {"constant", "%d=vmem(%a)", UNITS_ANY, SLOTS_LOAD, -1, -1};
    struct loop_body *body = reader->body;
    guint index;
    if (!g_ptr_array_find(body->pool, constant, &index)) {
        index = body->pool->len;
        g_ptr_array_add(body->pool, constant);
    }
    struct vreg **pointer = &body->pool_pointers[index / POOL_REACH];
    if (!*pointer)
        *pointer = new_vreg(body, FILE_SCALAR, llvm_i32(reader->source, 0));
    struct ddg_node *node = ADD_NODE(body, load, {.low = *pointer});
    node->access = ACCESS_CONSTANT;
    node->displacement = (int)index % POOL_REACH - POOL_MIDDLE;
    return node->result.low = new_result_vreg(body, node, FILE_VECTOR);
}
