/* The `vectorize` pass: makes the plan, emits the row function, and checks the kernel's limits. */
#include "lowering/vectorize/vectorize.h"

#include "lowering/vectorize/statements.h"

#include <inttypes.h>

/* Offsets into scratch are positive 32-bit numbers. */
enum { MAX_SCRATCH_BYTES = 1 << 30 };

static void emit_row_function(struct emitter *e)
{
    struct builder top = {
        e->compilation->context, mlirModuleGetBody(e->module), {NULL}, e->graph->location};
    MlirType word = ir_scalar_type(&top, TYPE_I32), pointer = ir_pointer_type(&top);
    struct types parameters = TYPES(pointer, pointer, word, word, word, word);
    MlirBlock body = ir_block(&top, parameters);
    scope_open(e, body, BARRIER_ALL);
    e->function = e->scope;
    MlirValue scratch = load_element(cursor(e), launch_field(e, LAUNCH_SCRATCH).value, TYPE_I32);
    e->scratch = scratch_create(e->graph, bound_leaf(e, scratch, LINE_ZERO_BITS));
    lower_block(e, e->graph->body, e->plan->body_end);
    MlirValue success = ir_i32(cursor(e), 0);
    tuple_yield(e, "func.return", (struct tuple){1, &success});
    MlirType type = mlirFunctionTypeGet(top.context, parameters.count, parameters.at, 1, &word);
    IR_OP(&top, "func.func",
          .attributes = ATTRIBUTES({"sym_name", ir_text_attribute(&top, "trihex_row")},
                                   {"function_type", mlirTypeAttrGet(type)}),
          .bodies = BODIES(body));
}

static struct emitter emit_module(struct graph *graph, int64_t *scratch_bytes)
{
    struct compilation *compilation = graph->compilation;
    graph->location = mlirOperationGetLocation(mlirModuleGetOperation(compilation->module));
    struct emitter e = {.compilation = compilation,
                        .graph = graph,
                        .plan = plan_create(graph),
                        .module = mlirModuleCreateEmpty(graph->location),
                        .leaves = graph_block(graph, graph->body),
                        .tile_rows = g_hash_table_new(NULL, NULL),
                        .prefetched = g_hash_table_new(NULL, NULL),
                        .declared = g_hash_table_new(g_str_hash, g_str_equal)};
    e.tiles = NEW(compilation, struct tile *, e.plan->node_count);
    e.targets = NEW(compilation, struct tile *, e.plan->node_count);
    emit_row_function(&e);
    *scratch_bytes = MAX(e.scratch->bytes + e.scratch_overhang, e.min_scratch);
    scratch_destroy(e.scratch);
    plan_destroy(e.plan);
    g_hash_table_unref(e.tile_rows);
    g_hash_table_unref(e.prefetched);
    g_hash_table_unref(e.declared);
    return e;
}

int64_t scratch_needed(struct graph *graph)
{
    gsize reported = graph->compilation->report->len;
    int64_t bytes;
    mlirModuleDestroy(emit_module(graph, &bytes).module);
    g_string_truncate(graph->compilation->report, reported);
    return bytes;
}

static bool is_within_limits(struct compilation *compilation, int nest_count)
{
    MlirLocation where = mlirOperationGetLocation(mlirModuleGetOperation(compilation->module));
    if (nest_count > MAX_NESTS)
        return fail(compilation, where,
                    "the kernel needs %d loop nests, more than the limit of %d; split it, or roll "
                    "its repeated steps into a loop",
                    nest_count, MAX_NESTS);
    if (compilation->interface.scratch_bytes > MAX_SCRATCH_BYTES)
        return fail(compilation, where,
                    "the kernel needs %" PRId64 " bytes of scratch, more than the limit of %d",
                    compilation->interface.scratch_bytes, MAX_SCRATCH_BYTES);
    return true;
}

void vectorize(struct graph *graph)
{
    struct compilation *compilation = graph->compilation;
    struct emitter e = emit_module(graph, &compilation->interface.scratch_bytes);
    warn_of_scalar_work(&e);
    compilation_replace_module(compilation, e.module);
    compilation->is_past_limit = !is_within_limits(compilation, e.nest_count);
}
