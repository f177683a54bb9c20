/* Vectors as lists of HVX registers.
 *
 * Selection is driven by demand: a store asks for its operand's registers, that op asks for its
 * operands', and so on. Each op's instructions go where the op stands. */
#ifndef TRIHEX_HVX_SELECT_REGISTERS_H
#define TRIHEX_HVX_SELECT_REGISTERS_H

#include "lowering/hvx/hvx.h"

/* Widening instructions send even elements to one register and odd ones to another. A value stays
 * deinterleaved for as long as it can. `base_width` is the lane width from which it was widened:
 * with k = width / base_width, register j of each group of k holds the group's elements j, j + k,
 * j + 2k... In memory order, or natural order, the two widths are equal. */
struct layout {
    int width; /* bytes a lane: 1, 2 or 4. A mask has that of the lanes which it selects */
    int base_width;
    bool qf32;
};

/* Of a 64-bit type, those of the low words and then those of the high words. */
struct registers {
    int count;
    MlirValue *at;
};

/* What suits a value best, and the layouts in which it exists so far. */
struct layout_plan {
    int width;        /* 0 for a mask that any suits */
    int base_width;   /* the least that needs no shuffle; 0 if it is as cheap to make in any */
    bool qf32;        /* its op gives qf32 */
    bool is_long_sum; /* and adds two qf32, or has been carried round a loop */
    int depth;        /* of the longest chain of ops behind it */
    struct version {
        struct layout layout;
        struct registers registers;
        struct version *next;
    } *versions;
    MlirOperation anchor; /* conversions go before this op */
};

struct selection {
    struct compilation *compilation;
    GHashTable *plans;
    MlirType vector, pair, predicate;
};

/* The op being selected, and the layout in which its `result` is to be made. */
struct select_site {
    struct selection *selection;
    struct builder b;
    MlirOperation op;
    MlirValue result;
    struct layout layout;
};

/* layout_choice.c */
void plan_layouts(struct selection *selection, MlirBlock body);
struct layout_plan *layout_plan_of(struct selection *selection, MlirValue value);
struct layout planned_layout(struct selection *selection, MlirValue value);
int lane_width(enum type type);

/* registers.c */
struct registers registers_of(const struct select_site *user, MlirValue value,
                              struct layout layout);
struct registers natural_registers(const struct select_site *site, MlirValue value);
/* The layout that `value` was first made in, as plain floats; for users that any order suits. */
struct layout any_layout(const struct select_site *site, MlirValue value);

/* instructions.c */
#define BY_WIDTH(width, byte, half, word) ((width) == 1 ? (byte) : (width) == 2 ? (half) : (word))
MlirValue instruction(const struct select_site *site, MlirType result, const char *name,
                      struct values operands);
#define VECTOR(site, name, ...)                                                                    \
    instruction(site, (site)->selection->vector, name, VALUES(__VA_ARGS__))
#define PAIR(site, name, ...) instruction(site, (site)->selection->pair, name, VALUES(__VA_ARGS__))
#define PREDICATE(site, name, ...)                                                                 \
    instruction(site, (site)->selection->predicate, name, VALUES(__VA_ARGS__))
struct registers new_registers(const struct select_site *site, int count);
int register_count(int lanes, int width);
int planes_of(MlirValue value); /* 2 for 64-bit lanes, which take two lists of registers; else 1 */
MlirValue scalar_word(const struct select_site *site, int64_t value);
MlirValue splat_word(const struct select_site *site, uint32_t bits);
MlirValue splat_of(const struct select_site *site, MlirValue scalar, int width); /* of an i32 */
MlirValue constant_register(const struct select_site *site, const uint8_t bytes[VECTOR_BYTES]);
MlirValue mask_to_bytes(const struct select_site *site, MlirValue predicate);
MlirValue bytes_to_mask(const struct select_site *site, MlirValue bytes);
MlirValue first_bytes(const struct select_site *site, int count);
MlirValue any_byte(const struct select_site *site, MlirValue predicate); /* a scalar i1 */
/* Byte i of the result is byte source[i]. One pass through the permute network must suffice, as it
 * does for a broadcast, a reversal, or an odd stride. */
MlirValue permute_by(const struct select_site *site, MlirValue x,
                     const uint8_t source[VECTOR_BYTES]);

/* layout_changes.c */
static inline struct layout natural(int width)
{
    return (struct layout){width, width, false};
}
struct layout as_ieee(struct layout layout);
struct layout layout_for(int lanes, int width, int base_width); /* the nearest that is possible */
/* The element in lane `position` of register `index`. */
int element_at(struct layout layout, int index, int position);
/* The two registers of a value twice as wide that hold the even and the odd lanes of `index`. */
struct even_odd {
    int even, odd;
};
struct even_odd wide_partners(struct layout narrow, int index);
/* The registers that a widening instruction takes to give `site->layout`. */
struct registers widening_source(const struct select_site *site, MlirValue value,
                                 struct layout *narrow);
struct registers spread_pairs(const struct select_site *site, struct registers pairs,
                              struct layout narrow);
struct registers convert_layout(const struct select_site *site, MlirValue value,
                                struct registers registers, struct layout from, struct layout to);

/* Each gives the registers of `site->result`, or none for an op without a vector result. */
typedef struct registers op_selector(const struct select_site *site);
/* elementwise.c */
op_selector select_constant, select_broadcast, select_bitcast, select_plain, select_logic,
    select_add, select_multiply, select_shift, select_compare, select_select, select_instruction,
    select_call, select_words, select_join;
/* qfloat.c */
op_selector select_float_add, select_float_multiply, select_float_negate, select_guard;
MlirValue to_qf32(const struct select_site *site, MlirValue value, MlirValue x);
MlirValue from_qf32(const struct select_site *site, MlirValue value, MlirValue x);
/* resize.c */
op_selector select_widen, select_narrow, select_widening_multiply;
struct registers multiply_accumulate(const struct select_site *site, MlirOperation product,
                                     MlirValue addend);
/* sum_products.c */
op_selector select_sum_products;
/* shuffles.c */
op_selector select_iota, select_first_lanes, select_unzip, select_halves, select_concatenate,
    select_rotate, select_butterfly, select_repeat, select_spread, select_any;
/* The mask of the lanes of register `index` whose elements are below `count`. */
MlirValue lanes_below(const struct select_site *site, MlirValue count, struct layout layout,
                      int index);
/* loads.c, stores.c */
op_selector select_load, select_load_masked, select_load_within, select_gather, select_lookup;
op_selector select_store, select_store_masked, select_scatter;

#endif
