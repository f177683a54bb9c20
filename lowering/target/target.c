#include "lowering/target/target.h"

#include <glib.h>

/* clang-format off */
static const struct features architectures[] = {
    /*  qfloat  narrow multiplies  conversions  extended qfloat  v81 floats */
    {66, false, false, false, false, false},
    {68, true,  false, false, false, false},
    {69, true,  true,  false, false, false},
    {73, true,  true,  true,  false, false},
    {75, true,  true,  true,  false, false},
    {79, true,  true,  true,  true,  false},
    {81, true,  true,  true,  true,  true},
};
/* clang-format on */

const struct features *features_of(int arch)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (architectures[i].arch == arch)
            return &architectures[i];
    return NULL;
}

const struct math_function *math_function_named(const char *op)
{
    static const struct math_function other = {"", MATH_BY_LIBM, NULL, UNBOUNDED, 200, 0};
    static const struct math_function functions[] = {
#define OP(...) {__VA_ARGS__},
#define UNARY(name, ...) {"math." #name, __VA_ARGS__},
#include "lowering/target/math_functions.def"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].op, op))
            return &functions[i];
    return &other;
}

const struct dot_kernel *dot_kernel_for(enum type type, enum dot_form form)
{
    static const struct dot_kernel kernels[] = {
#include "lowering/target/dot_kernels.def"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        if (kernels[i].type == type && kernels[i].form == form)
            return &kernels[i];
    return NULL;
}
