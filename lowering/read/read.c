#include "lowering/read/read.h"

#include "lowering/read/steps.h"

bool read_module(struct compilation *compilation, const char *text, size_t length)
{
    if (!parse_module(compilation, text, length))
        return false;
    return ir_has(mlirModuleGetOperation(compilation->module), "trihex.stage") ||
           link_kernel(compilation);
}
