/* What the files of the import share. dimensions.c, which explains the model, first gives each
 * dimension an axis. The ops are then visited in order, and each value is built on those axes. */
#ifndef TRIHEX_TTIR_IMPORT_IMPORTER_H
#define TRIHEX_TTIR_IMPORT_IMPORTER_H

#include "lowering/graph/graph.h"
#include "lowering/support/ops.h"
#include "lowering/ttir/triton.h"

struct dimension;

/* The dimensions of a TTIR value, and its node; or the dimensions that a statement iterates over. A
 * statement is an op that keeps its place in a block, such as a load, a reduction or a dot. */
struct dim_info {
    struct tensor_shape shape;
    struct dimension **dimensions; /* NULL where it does not vary */
    bool can_remat;                /* it is made only of ranges and scalars */
    bool uses_scalar;              /* it depends on a run-time scalar, such as a program id */
    int depth;                     /* of the expression that rematerializing it would build */
    struct node *node;
    struct remat_instance *instances; /* where it has been rematerialized */
};

/* An i32 index for each dimension. */
struct element_index {
    struct node *at[MAX_RANK + 1];
};

struct importer {
    struct compilation *compilation;
    struct graph *graph;
    GHashTable *dim_infos; /* by value or op; it owns them */
    struct block *block;
    struct node *program_x;
};

/* dimensions.c */

void name_dimensions(struct importer *importer, MlirBlock body);
struct dim_info *dim_info_of(struct importer *importer, MlirValue value);
/* A dot's dimensions are its result's, and then the summed one. */
struct dim_info *statement_dim_info(struct importer *importer, MlirOperation op);
/* NULL for a dimension along which the value does not vary. */
struct axis *dim_axis(struct importer *importer, const struct dim_info *info, int index);
struct axes dim_axes(struct importer *importer, const struct dim_info *info);
/* The index that runs over the value's own axes: an iota for each, and 0 elsewhere. */
struct element_index dim_position(struct importer *importer, const struct dim_info *info);
/* Whether each element of the op's result is an element of its operand. */
bool is_view_op(MlirOperation op);
int64_t row_major_stride(struct tensor_shape shape, int index);

/* elements.c */

enum type imported_type(MlirType type);
struct node *index_constant(struct importer *importer, int64_t value);
struct node *import_element(struct importer *importer, MlirValue value,
                            const struct element_index *position);
struct node *row_major_index(struct importer *importer, struct tensor_shape shape,
                             const struct element_index *position);
/* Builds the results of a pure op; but views and rematerializable values wait for their users. */
void import_pure(struct importer *importer, MlirOperation op);

/* arithmetic.c */

/* The node for an op that works element by element. */
struct node *import_elementwise(struct importer *importer, MlirOperation op, struct nodes operands);
/* Like graph_pure, but floats narrower than f32 are worked on as f32. */
struct node *widened_pure(struct graph *graph, struct node pattern);
struct node *convert_float_node(struct graph *graph, struct node *value, enum type type);
struct node *resize_to_i32(struct graph *graph, struct node *value);

/* memory_ops.c */

/* False if the op does not touch memory. */
bool import_memory_op(struct importer *importer, MlirOperation op);

#endif
