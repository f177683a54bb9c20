/* The types and attributes by which linalg names axes. */
#include "lowering/linalg/forms.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

bool axis_is_full(const struct axis *axis)
{
    return node_equals(axis->extent, axis->capacity);
}

int axis_position(struct axes axes, const struct axis *axis)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] == axis)
            return i;
    return -1;
}

struct axes contraction_loops(struct graph *graph, struct axes first, struct axis *last)
{
    struct axis **at = NEW(graph->compilation, struct axis *, first.count + 1);
    for (int i = 0; i < first.count; i++)
        at[i] = first.at[i];
    at[first.count] = last;
    return (struct axes){first.count + 1, at};
}

MlirAttribute axes_attribute(MlirContext context, struct axes axes)
{
    g_autofree MlirAttribute *names = g_new(MlirAttribute, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        names[i] = mlirIntegerAttrGet(mlirIntegerTypeGet(context, 64), axes.at[i]->id);
    return mlirArrayAttrGet(context, axes.count, names);
}

MlirType tile_tensor_type(MlirContext context, enum type type, struct axes axes)
{
    g_autofree int64_t *shape = g_new(int64_t, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        shape[i] = axis_is_full(axes.at[i]) ? axes.at[i]->capacity : mlirShapedTypeGetDynamicSize();
    return mlirRankedTensorTypeGet(axes.count, shape, type_to_mlir(context, type),
                                   axes.count ? axes_attribute(context, axes)
                                              : mlirAttributeGetNull());
}

MlirAttribute projection_map(MlirContext context, struct axes loops, struct axes axes)
{
    g_autofree MlirAffineExpr *indices = g_new(MlirAffineExpr, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        indices[i] = mlirAffineDimExprGet(context, axis_position(loops, axes.at[i]));
    return mlirAffineMapAttrGet(mlirAffineMapGet(context, loops.count, 0, axes.count, indices));
}

MlirAttribute parallel_iterators(MlirContext context, int count)
{
    MlirAttribute parallel = mlirAttributeParseGet(
        context, mlirStringRefCreateFromCString("#linalg.iterator_type<parallel>"));
    g_autofree MlirAttribute *all = g_new(MlirAttribute, count + 1);
    for (int i = 0; i < count; i++)
        all[i] = parallel;
    return mlirArrayAttrGet(context, count, all);
}
