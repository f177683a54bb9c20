/* Triton's types and enumerations. MLIR holds the types as opaque text. */
#ifndef TRIHEX_TTIR_TRITON_H
#define TRIHEX_TTIR_TRITON_H

#include "lowering/support/ir.h"
#include "lowering/ttir/limits.h"

enum atomic_kind {
    ATOMIC_AND = 1,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_ADD,
    ATOMIC_FADD,
    ATOMIC_MAX,
    ATOMIC_MIN,
    ATOMIC_UMAX,
    ATOMIC_UMIN,
    ATOMIC_EXCHANGE,
    ATOMIC_INCREMENT, /* these two come only from tt.descriptor_reduce */
    ATOMIC_DECREMENT,
};
enum atomic_scope { SCOPE_GPU = 1, SCOPE_CTA, SCOPE_SYSTEM };
enum descriptor_reduction {
    REDUCE_ADD = 1,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_INCREMENT,
    REDUCE_DECREMENT,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
};
enum scaled_format { MX_E4M3, MX_E5M2, MX_E2M3, MX_E3M2, MX_E2M1, MX_BF16, MX_FP16 };
enum rounding { ROUND_TOWARD_ZERO, ROUND_TO_NEAREST };
enum load_padding { PAD_ZERO = 1, PAD_NAN };

struct tensor_shape {
    int rank; /* 0 for a scalar */
    int64_t at[MAX_RANK];
};

struct tensor_shape shape_of(MlirType type);
struct tensor_shape value_shape(MlirValue value);
bool shape_equal(struct tensor_shape a, struct tensor_shape b);
int64_t shape_size(struct tensor_shape shape); /* saturates */
struct tensor_shape shape_without(struct tensor_shape shape, int axis);
MlirType shaped_type(struct tensor_shape shape, MlirType element);
MlirType element_of(MlirType type); /* a scalar is its own element */

/* What a pointer, or each pointer of a tensor, points to; TYPE_NONE for any other type. */
enum type pointee_of(MlirType type);
bool holds_pointers(MlirValue value);
MlirType pointer_to(MlirContext context, enum type pointee);

/* The type of a block pointer or a tensor descriptor. Both address a tile of a strided array. */
struct block_pointer_type {
    MlirType tile; /* null if the type is neither; its integers have no sign */
    bool is_descriptor, is_unsigned;
};
struct block_pointer_type block_pointer_of(MlirType type);

/* One factor of a tt.dot_scaled. */
struct scaled_operand {
    MlirValue scale; /* null if it has none */
    enum scaled_format format;
    int summed_axis;
    int packed_axis; /* along which a byte holds two 4-bit values, the low one first */
};
struct scaled_operand scaled_operand_of(MlirOperation dot, int side);

#endif
