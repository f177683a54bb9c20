/* The small passes that tidy TTIR. */
#include "lowering/ttir/canonicalize/canonicalize.h"

/* Triton's contiguity hints can be false, and --math alone decides how floats may be rewritten. */
bool drop_hints(struct compilation *compilation)
{
    static const char *const flags[][2] = {{"fastmath", "#arith.fastmath<none>"},
                                           {"overflowFlags", "#arith.overflow<none>"}};
    MlirAttribute none[G_N_ELEMENTS(flags)];
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        none[i] = mlirAttributeParseGet(compilation->context,
                                        mlirStringRefCreateFromCString(flags[i][1]));
    g_autoptr(GPtrArray) ops =
        ops_within(mlirModuleGetOperation(compilation->module), MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        if (g_str_has_prefix(op_name(op), "tt."))
            continue;
        while (mlirOperationGetNumDiscardableAttributes(op) > 0)
            mlirOperationRemoveDiscardableAttributeByName(
                op, mlirIdentifierStr(mlirOperationGetDiscardableAttribute(op, 0).name));
        for (size_t j = 0; j < G_N_ELEMENTS(flags); j++)
            if (ir_has(op, flags[j][0]))
                set_attribute(op, flags[j][0], none[j]);
    }
    return true;
}

static bool has_effect(MlirOperation op)
{
    static const char *const names[] = {"tt.store",  "tt.atomic_rmw", "tt.atomic_cas",
                                        "tt.assert", "tt.print",      NULL};
    if (g_strv_contains(names, op_name(op)) || ir_int(op, "isVolatile", false))
        return true;
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
        if (ir_body(op, region).ptr)
            EACH_OP (inner, ir_body(op, region))
                if (has_effect(inner))
                    return true;
    return false;
}

/* MLIR must assume that an unregistered op has effects. */
bool remove_dead_ops(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPreOrder);
    for (guint i = ops->len - 1; i > 0; i--) {
        MlirOperation op = op_at(ops, i);
        bool is_dead = result_count(op) > 0;
        for (int j = 0; j < result_count(op); j++)
            is_dead = is_dead && is_unused(ir_result(op, j));
        if (is_dead && !has_effect(op))
            mlirOperationDestroy(op);
    }
    return true;
}

static MlirLocation location_at(MlirContext context, struct place place)
{
    return mlirLocationFileLineColGet(context, place.file, (unsigned)place.line,
                                      (unsigned)place.column);
}

/* Leaves each op one place in the input, and at most one in Python. Folding fuses the locations of
 * several ops, and erases a shared constant's, which then takes its parent's. */
bool settle_locations(struct compilation *compilation)
{
    MlirContext context = compilation->context;
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPreOrder);
    for (guint i = 1; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        MlirLocation location = mlirOperationGetLocation(op);
        if (place_in_input(location).line == 0)
            location = mlirOperationGetLocation(mlirOperationGetParentOperation(op));
        struct place python = place_in_python(location);
        MlirLocation places[2] = {location_at(context, place_in_input(location))};
        if (python.line > 0)
            places[1] = location_at(context, python);
        mlirOperationSetLocation(op, mlirLocationFusedGet(context, python.line > 0 ? 2 : 1, places,
                                                          mlirAttributeGetNull()));
    }
    return true;
}
