/* Reads the kernel's signature into the interface. */
#include "lowering/support/interface.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

static MlirAttribute argument_attribute(MlirOperation kernel, int index, const char *name,
                                        bool (*is_kind)(MlirAttribute))
{
    MlirAttribute found = ir_attribute(kernel, "arg_attrs");
    if (found.ptr)
        found = mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(found, index),
                                                   mlirStringRefCreateFromCString(name));
    return found.ptr && is_kind(found) ? found : mlirAttributeGetNull();
}

static bool read_argument(struct compilation *compilation, MlirOperation kernel, int index)
{
    struct argument *argument = &compilation->interface.arguments[index];
    MlirValue value = mlirBlockGetArgument(ir_body(kernel, 0), index);
    MlirType type = mlirValueGetType(value);
    MlirAttribute name = argument_attribute(kernel, index, "trihex.name", mlirAttributeIsAString);
    MlirStringRef text = name.ptr ? mlirStringAttrGetValue(name) : (MlirStringRef){0};
    argument->name = text.length
                         ? compilation_format(compilation, "%.*s", (int)text.length, text.data)
                         : compilation_format(compilation, "arg%d", index);
    argument->is_pointer = pointee_of(type) != TYPE_NONE;
    argument->type = argument->is_pointer ? pointee_of(type) : type_from_mlir(type);
    if (argument->type == TYPE_NONE || mlirTypeIsAShaped(type))
        return fail(compilation, mlirValueGetLocation(value),
                    "argument '%s' is %s, but a kernel takes only numbers and pointers",
                    argument->name, type_text(compilation, type));
    MlirAttribute promise =
        argument_attribute(kernel, index, "tt.divisibility", mlirAttributeIsAInteger);
    int64_t divisor = promise.ptr ? mlirIntegerAttrGetValueInt(promise) : 1;
    argument->divisibility = divisor > 0 ? divisor & -divisor : 1; /* its power of two */
    MlirAttribute all = ir_attribute(kernel, "arg_attrs");
    argument->hints = all.ptr ? hints_in(mlirArrayAttrGetElement(all, index), "trihex.") : 0;
    argument->is_no_alias = all.ptr && mlirDictionaryAttrGetElementByName(
                                           mlirArrayAttrGetElement(all, index),
                                           mlirStringRefCreateFromCString("trihex.no_alias"))
                                           .ptr;
    return true;
}

bool read_arguments(struct compilation *compilation)
{
    MlirOperation kernel = kernel_of(compilation);
    struct interface *interface = &compilation->interface;
    interface->name = text_of(compilation, kernel, "sym_name");
    interface->argument_count = (int)mlirBlockGetNumArguments(ir_body(kernel, 0));
    interface->arguments = NEW(compilation, struct argument, interface->argument_count);
    for (int i = 0; i < interface->argument_count; i++)
        if (!read_argument(compilation, kernel, i))
            return false;
    interface_lay_out(interface);
    return true;
}
