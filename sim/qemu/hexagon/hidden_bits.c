/*
 * The hidden bits of v79's vector registers, and the check for their loss.
 *
 * Each of QEMU's vectors, be it a register, a packet's result or a .tmp value,
 * has a byte for each word in env->hidden. An instruction with a qfloat result
 * fills those. Any other write resets them, and notes whether its result came
 * from a qfloat, which is then ruined:
 *
 *     v0.qf32 = vmpy(v1.sf, v2.sf)     v0 is KEPT, with its bits
 *     v3 = v0                          v3 is LOST
 *     v4 = vsplat(r0)                  v4 is neither, and a valid operand
 *     v5.sf = v3.qf32                  stops the program
 *
 * A spill is known by its contents: a load is LOST if a qfloat with the same
 * 128 bytes has been stored.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "tcg/tcg-op.h"
#include "tcg/tcg-op-gvec.h"
#include "exec/helper-gen.h"
#include "exec/helper-proto.h"
#include "attribs.h"
#include "insn.h"
#include "opcodes.h"
#include "hidden_bits.h"
#include "mmvec/qfloat_extended.h"

enum { BITS = 0x0f, KEPT = 0x10, LOST = 0x20, BITS_AFTER_RESET = 0xa };

typedef enum { NONE, SCALAR, PLAIN, ACCUMULATOR, QFLOAT, QFLOAT_PAIR } Kind;

static const struct {
    ExtendedOperation *run;
    Kind d, u, v;
} operations[XX_LAST_OPCODE] = {
#define EXTENDED(tag, d, u, v) \
    [V6_##tag] = { extended_##tag, d, u, v },
#include "mmvec/qfloat_extended.def"
};

/* The vectors are numbered through VRegs, future_VRegs and tmp_VRegs. */
#define FIRST_VECTOR offsetof(CPUHexagonState, VRegs)
QEMU_BUILD_BUG_ON(offsetof(CPUHexagonState, tmp_VRegs) != FIRST_VECTOR +
                  (NUM_VREGS + VECTOR_TEMPS_MAX) * sizeof(MMVector));

/* Each operand of the helper is the numbers of up to two vectors. */
FIELD(OPERAND, LOW, 0, 8)
FIELD(OPERAND, HIGH, 8, 8)
FIELD(OPERAND, REGISTER, 16, 5)

static MMVector *vector_at(CPUHexagonState *env, int index)
{
    return (MMVector *)((char *)env + FIRST_VECTOR) + index;
}

static int half_of(uint32_t operand, int half)
{
    return half ? FIELD_EX32(operand, OPERAND, HIGH)
                : FIELD_EX32(operand, OPERAND, LOW);
}

static G_NORETURN void refuse_lost_bits(CPUHexagonState *env, uint32_t pc,
                                        int number)
{
    fprintf(stderr, "qemu-hexagon: the packet at 0x%x reads v%d as a qfloat, "
            "but a move, a shuffle or a spill has reset its hidden bits\n",
            pc, number);
    env->gpr[HEX_REG_PC] = pc;
    hexagon_raise_exception_err(env, HEX_CAUSE_LOST_BITS, 0);
}

static void read_operand(CPUHexagonState *env, ExtendedVector *to, Kind kind,
                         uint32_t operand, uint32_t pc)
{
    for (int half = 0; half <= (kind == QFLOAT_PAIR); half++) {
        int index = half_of(operand, half);
        const uint8_t *hidden = env->hidden[index];
        uint32_t reset = hidden[0] & KEPT ? 0 : BITS_AFTER_RESET;
        if (kind >= QFLOAT && hidden[0] == LOST &&
            env_archcpu(env)->checks_qfloat) {
            refuse_lost_bits(env, pc,
                             FIELD_EX32(operand, OPERAND, REGISTER) ^ half);
        }
        memcpy(to[half].words, vector_at(env, index), sizeof(MMVector));
        for (int i = 0; i < QFLOAT_WORDS; i++) {
            to[half].bits[i] = (hidden[i] & BITS) | reset;
        }
    }
}

static void write_result(CPUHexagonState *env, const ExtendedVector *from,
                         Kind kind, uint32_t operand)
{
    for (int half = 0; half <= (kind == QFLOAT_PAIR); half++) {
        int index = half_of(operand, half);
        uint8_t hidden[QFLOAT_WORDS] = { 0 };
        for (int i = 0; kind >= QFLOAT && i < QFLOAT_WORDS; i++) {
            hidden[i] = from[half].bits[i] | KEPT;
        }
        memcpy(vector_at(env, index), from[half].words, sizeof(MMVector));
        memcpy(env->hidden[index], hidden, sizeof(hidden));
    }
}

void HELPER(extended_qfloat)(CPUHexagonState *env, uint32_t opcode, uint32_t d,
                             uint32_t u, uint32_t v, uint32_t pc)
{
    __attribute__((uninitialized)) ExtendedVector result[2], left[2], right;
    Kind right_kind = operations[opcode].v;

    read_operand(env, left, operations[opcode].u, u, pc);
    if (right_kind == SCALAR) {
        for (int i = 0; i < QFLOAT_WORDS; i++) {
            right.words[i] = v;
            right.bits[i] = 0;
        }
    } else if (right_kind != NONE) {
        read_operand(env, &right, right_kind, v, pc);
    }
    if (operations[opcode].d == ACCUMULATOR) {
        read_operand(env, result, PLAIN, half_of(d, 1), pc);
    }
    operations[opcode].run(result, left, right_kind == NONE ? left : &right);
    write_result(env, result, operations[opcode].d, d);
}

static uint64_t hash_of(const MMVector *vector)
{
    uint64_t hash = 1;
    for (int i = 0; i < ARRAY_SIZE(vector->ud); i++) {
        hash = (rol64(hash, 29) + vector->ud[i]) * 0x9e3779b97f4a7c15ULL;
    }
    return hash;
}

static uint64_t *spill_entry(CPUHexagonState *env, uint64_t hash)
{
    return &env->spills[(hash >> 32) % ARRAY_SIZE(env->spills)];
}

void HELPER(note_store)(CPUHexagonState *env, uint32_t index)
{
    if (env->hidden[index][0]) {
        uint64_t hash = hash_of(vector_at(env, index));
        *spill_entry(env, hash) = hash;
        env->has_spills = true;
    }
}

void HELPER(note_load)(CPUHexagonState *env, uint32_t index)
{
    bool is_spill = false;
    if (env->has_spills) {
        uint64_t hash = hash_of(vector_at(env, index));
        is_spill = *spill_entry(env, hash) == hash;
    }
    memset(env->hidden[index], is_spill ? LOST : 0, QFLOAT_WORDS);
}

static int index_at(intptr_t offset)
{
    return (offset - FIRST_VECTOR) / sizeof(MMVector);
}

static intptr_t hidden_offset(int index)
{
    return offsetof(CPUHexagonState, hidden) + index * QFLOAT_WORDS;
}

static void gen_move(int to, int from)
{
    tcg_gen_gvec_mov(MO_64, hidden_offset(to), hidden_offset(from),
                     QFLOAT_WORDS, QFLOAT_WORDS);
}

void gen_move_hidden_bits(intptr_t to, intptr_t from)
{
    gen_move(index_at(to), index_at(from));
}

static int result_index(DisasContext *ctx, int number)
{
    bool is_temporary = GET_ATTRIB(ctx->insn->opcode, A_CVI_TMP) ||
                        GET_ATTRIB(ctx->insn->opcode, A_CVI_TMP_DST);
    return index_at(is_temporary ? ctx_tmp_vreg_off(ctx, number, 1, true)
                                 : ctx_future_vreg_off(ctx, number, 1, true));
}

static int source_index(DisasContext *ctx, int number)
{
    if (test_bit(number, ctx->vregs_updated_tmp)) {
        return index_at(ctx_tmp_vreg_off(ctx, number, 1, false));
    }
    bool is_new = test_bit(number, ctx->vregs_select) ||
                  GET_ATTRIB(ctx->insn->opcode, A_DOTNEWVALUE);
    return is_new ? index_at(ctx_future_vreg_off(ctx, number, 1, false))
                  : number;
}

static TCGv operand_of(int number, int low, int high)
{
    uint32_t operand = FIELD_DP32(0, OPERAND, LOW, low);
    operand = FIELD_DP32(operand, OPERAND, HIGH, high);
    return tcg_constant_tl(FIELD_DP32(operand, OPERAND, REGISTER, number));
}

static TCGv source_operand(DisasContext *ctx, Kind kind, int number)
{
    if (kind == NONE || kind == SCALAR) {
        return kind == NONE ? tcg_constant_tl(0) : hex_gpr[number];
    }
    return operand_of(number, source_index(ctx, number),
                      kind == QFLOAT_PAIR ? source_index(ctx, number ^ 1) : 0);
}

/* In place of a high half, an accumulator has the vector that it was. */
static TCGv result_operand(DisasContext *ctx, Kind kind, int number)
{
    int low = result_index(ctx, number);
    return operand_of(number, low,
                      kind == QFLOAT_PAIR ? result_index(ctx, number ^ 1)
                      : kind == ACCUMULATOR ? source_index(ctx, number) : 0);
}

static void gen_operation(DisasContext *ctx)
{
    const Insn *insn = ctx->insn;
    TCGv d = result_operand(ctx, operations[insn->opcode].d, insn->regno[0]);
    TCGv u = source_operand(ctx, operations[insn->opcode].u, insn->regno[1]);
    TCGv v = source_operand(ctx, operations[insn->opcode].v, insn->regno[2]);
    gen_helper_extended_qfloat(tcg_env, tcg_constant_tl(insn->opcode), d, u, v,
                               tcg_constant_tl(ctx->pkt->pc));
}

#define EACH_REGISTER(number, set) \
    for (uint32_t rest = (set), number; \
         rest && (number = ctz32(rest), true); rest &= rest - 1)

/* "v0 = #0" and "v1:0 = #0" read the registers that they clear. */
static bool is_clearing(const Insn *insn)
{
    return (insn->opcode == V6_vxor || insn->opcode == V6_vsubw_dv) &&
           insn->regno[1] == insn->regno[2];
}

static void gen_reset(DisasContext *ctx, uint32_t results, uint32_t sources)
{
    TCGv state = tcg_temp_new(), source = tcg_temp_new();

    tcg_gen_movi_tl(state, 0);
    EACH_REGISTER(number, sources) {
        tcg_gen_ld8u_tl(source, tcg_env,
                        hidden_offset(source_index(ctx, number)));
        tcg_gen_or_tl(state, state, source);
    }
    tcg_gen_setcondi_tl(TCG_COND_NE, state, state, 0);
    tcg_gen_muli_tl(state, state, LOST);
    EACH_REGISTER(number, results) {
        tcg_gen_gvec_dup_i32(MO_8, hidden_offset(result_index(ctx, number)),
                             QFLOAT_WORDS, QFLOAT_WORDS, state);
    }
}

static void gen_writes(DisasContext *ctx)
{
    const Insn *insn = ctx->insn;
    int d = insn->regno[0];

    if (GET_ATTRIB(insn->opcode, A_LOAD)) {
        int index = result_index(ctx, ctz32(insn->vregs_written));
        gen_helper_note_load(tcg_env, tcg_constant_tl(index));
    } else if (insn->opcode == V6_vassign_tmp) {
        gen_move(result_index(ctx, d), source_index(ctx, insn->regno[1]));
    } else if (insn->opcode == V6_vcombine_tmp) {
        gen_move(result_index(ctx, d), source_index(ctx, insn->regno[2]));
        gen_move(result_index(ctx, d ^ 1), source_index(ctx, insn->regno[1]));
    } else {
        gen_reset(ctx, insn->vregs_written,
                  is_clearing(insn) ? 0 : insn->vregs_read);
    }
}

/* A write that its predicate, the first operand, cancels leaves the bits. */
static void gen_conditional_writes(DisasContext *ctx)
{
    const Insn *insn = ctx->insn;
    const char *name = opcode_names[insn->opcode];
    bool is_negated = strstr(name, "npred") || g_str_has_prefix(name, "V6_vnc");
    TCGLabel *cancelled = gen_new_label();

    EACH_REGISTER(number, insn->vregs_written) {
        gen_move(result_index(ctx, number), number);
    }
    tcg_gen_brcondi_tl(is_negated ? TCG_COND_TSTNE : TCG_COND_TSTEQ,
                       hex_pred[insn->regno[0]], 1, cancelled);
    gen_writes(ctx);
    gen_set_label(cancelled);
}

void gen_with_hidden_bits(DisasContext *ctx)
{
    const Insn *insn = ctx->insn;

    if (operations[insn->opcode].run) {
        gen_operation(ctx);
        return;
    }
    insn->generate(ctx);
    if (GET_ATTRIB(insn->opcode, A_CVI_4SLOT)) {
        /* A histogram writes every register. */
        tcg_gen_gvec_dup_imm(MO_8, hidden_offset(0), NUM_VREGS * QFLOAT_WORDS,
                             NUM_VREGS * QFLOAT_WORDS, 0);
    } else if (insn->vregs_written && GET_ATTRIB(insn->opcode, A_CONDEXEC)) {
        gen_conditional_writes(ctx);
    } else if (insn->vregs_written) {
        gen_writes(ctx);
    } else if (GET_ATTRIB(insn->opcode, A_STORE) &&
               !is_gather_store_insn(ctx)) {
        EACH_REGISTER(number, insn->vregs_read) {
            gen_helper_note_store(tcg_env,
                                  tcg_constant_tl(source_index(ctx, number)));
        }
    }
}
