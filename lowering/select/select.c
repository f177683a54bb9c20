#include "lowering/select/select.h"

#include "lowering/select/passes.h"

typedef void function_pass(struct compilation *compilation, MlirOperation function);

static function_pass *const structured_passes[] = {
    annotate_loops,      simplify_floats,     compute_wholes_as_integers,
    remove_dead_vectors, lower_speculations,  expand_casts,
    narrow_integers,     remove_dead_vectors, expand_vectors,
    remove_dead_vectors, select_registers,    lower_scalars,
};

static void run_on_functions(struct compilation *compilation, function_pass *pass)
{
    EACH_OP (op, mlirModuleGetBody(compilation->module))
        if (ir_is(op, "func.func") && ir_body(op, 0).ptr)
            pass(compilation, op);
}

bool select_hvx(struct compilation *compilation)
{
    for (size_t i = 0; i < G_N_ELEMENTS(structured_passes); i++)
        run_on_functions(compilation, structured_passes[i]);
    if (compilation->errors->len > 0 ||
        !run_passes(compilation, "convert-scf-to-cf{allow-pattern-rollback=false}"))
        return false;
    run_on_functions(compilation, lower_exits);
    return run_passes(compilation, "convert-to-llvm,reconcile-unrealized-casts");
}
