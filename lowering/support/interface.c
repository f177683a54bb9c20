#include "lowering/support/interface.h"

#include "lowering/support/ir.h"

enum { POINTER_BYTES = 4 };

void interface_lay_out(struct interface *interface)
{
    int offset = 0;
    int alignment = 1;
    for (int i = 0; i < interface->argument_count; i++) {
        struct argument *argument = &interface->arguments[i];
        int bytes = argument->is_pointer ? POINTER_BYTES : MAX(type_bytes(argument->type), 1);
        argument->offset = (int)round_up(offset, bytes);
        offset = argument->offset + bytes;
        alignment = MAX(alignment, bytes);
    }
    interface->argument_bytes = (int)round_up(offset, alignment);
}

static MlirAttribute dictionary(const struct builder *builder, struct attributes entries)
{
    g_autofree MlirNamedAttribute *named = g_new(MlirNamedAttribute, entries.count);
    int count = 0;
    for (int i = 0; i < entries.count; i++)
        if (!mlirAttributeIsNull(entries.at[i].value))
            named[count++] = mlirNamedAttributeGet(
                mlirIdentifierGet(builder->context,
                                  mlirStringRefCreateFromCString(entries.at[i].name)),
                entries.at[i].value);
    return mlirDictionaryAttrGet(builder->context, count, named);
}

static MlirAttribute write_argument(const struct builder *builder, const struct argument *argument)
{
    MlirAttribute divisibility = argument->divisibility > 1
                                     ? ir_int_attribute(builder, TYPE_I64, argument->divisibility)
                                     : mlirAttributeGetNull();
    return dictionary(
        builder,
        ATTRIBUTES(
            {"name", ir_text_attribute(builder, argument->name)},
            {"type", mlirTypeAttrGet(ir_scalar_type(builder, argument->type))},
            {"pointer", ir_flag_attribute(builder, argument->is_pointer)},
            {"read", ir_flag_attribute(builder, argument->is_read)},
            {"written", ir_flag_attribute(builder, argument->is_written)},
            {"divisibility", divisibility},
            {"no_alias", ir_flag_attribute(builder, argument->is_no_alias)},
            {"approximate", ir_flag_attribute(builder, argument->hints & HINT_APPROXIMATE)},
            {"real_weights", ir_flag_attribute(builder, argument->hints & HINT_REAL_WEIGHTS)},
            {"sensitive", ir_flag_attribute(builder, argument->hints & HINT_SENSITIVE)}));
}

static void set(MlirOperation op, const char *name, MlirAttribute value)
{
    if (!mlirAttributeIsNull(value))
        mlirOperationSetAttributeByName(op, mlirStringRefCreateFromCString(name), value);
}

void interface_write(struct compilation *compilation, MlirOperation module)
{
    struct interface *interface = &compilation->interface;
    const struct builder builder = {.context = compilation->context};
    MlirAttribute *arguments = NEW(compilation, MlirAttribute, interface->argument_count);
    for (int i = 0; i < interface->argument_count; i++)
        arguments[i] = write_argument(&builder, &interface->arguments[i]);
    set(module, "trihex.name", ir_text_attribute(&builder, interface->name));
    set(module, "trihex.arguments",
        mlirArrayAttrGet(builder.context, interface->argument_count, arguments));
    set(module, "trihex.serial", ir_flag_attribute(&builder, interface->is_serial));
    if (interface->parts > 0)
        set(module, "trihex.parts", ir_int_attribute(&builder, TYPE_I64, interface->parts));
    if (interface->scratch_bytes > 0)
        set(module, "trihex.scratch_bytes",
            ir_int_attribute(&builder, TYPE_I64, interface->scratch_bytes));
}

static bool is(MlirAttribute attribute, bool (*kind)(MlirAttribute))
{
    return !mlirAttributeIsNull(attribute) && kind(attribute);
}

static MlirAttribute entry(MlirAttribute dictionary, const char *name)
{
    return mlirDictionaryAttrGetElementByName(dictionary, mlirStringRefCreateFromCString(name));
}

unsigned hints_in(MlirAttribute dictionary, const char *prefix)
{
    static const char *const names[] = {"approximate", "real_weights", "sensitive"};
    unsigned hints = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(prefix, names[i], NULL);
        hints |= (unsigned)is(entry(dictionary, name), mlirAttributeIsAUnit) << i;
    }
    return hints;
}

static const char *copy_text(struct compilation *compilation, MlirAttribute attribute)
{
    MlirStringRef text = mlirStringAttrGetValue(attribute);
    return compilation_format(compilation, "%.*s", (int)text.length, text.data);
}

static bool read_argument(struct compilation *compilation, MlirAttribute from,
                          struct argument *argument)
{
    if (!mlirAttributeIsADictionary(from) || !is(entry(from, "name"), mlirAttributeIsAString) ||
        !is(entry(from, "type"), mlirAttributeIsAType))
        return false;
    MlirAttribute divisibility = entry(from, "divisibility");
    *argument = (struct argument){
        .name = copy_text(compilation, entry(from, "name")),
        .type = type_from_mlir(mlirTypeAttrGetValue(entry(from, "type"))),
        .hints = hints_in(from, ""),
        .is_pointer = !mlirAttributeIsNull(entry(from, "pointer")),
        .is_read = !mlirAttributeIsNull(entry(from, "read")),
        .is_written = !mlirAttributeIsNull(entry(from, "written")),
        .is_no_alias = !mlirAttributeIsNull(entry(from, "no_alias")),
        .divisibility = is(divisibility, mlirAttributeIsAInteger)
                            ? mlirIntegerAttrGetValueInt(divisibility)
                            : 1,
    };
    return argument->type != TYPE_NONE && argument->divisibility >= 1;
}

bool interface_read(struct compilation *compilation)
{
    MlirOperation module = mlirModuleGetOperation(compilation->module);
    MlirLocation where = mlirOperationGetLocation(module);
    MlirAttribute name = ir_attribute(module, "trihex.name");
    MlirAttribute arguments = ir_attribute(module, "trihex.arguments");
    int count =
        is(arguments, mlirAttributeIsAArray) ? (int)mlirArrayAttrGetNumElements(arguments) : 0;
    if (!is(name, mlirAttributeIsAString))
        return fail(compilation, where, "the module needs a string attribute 'trihex.name'");

    struct interface *interface = &compilation->interface;
    *interface = (struct interface){
        .name = copy_text(compilation, name),
        .arguments = NEW(compilation, struct argument, count),
        .argument_count = count,
        .is_serial = ir_has(module, "trihex.serial"),
        .scratch_bytes = MAX(ir_int(module, "trihex.scratch_bytes", 0), 0),
        .parts = CLAMP(ir_int(module, "trihex.parts", 0), 0, INT32_MAX),
    };
    for (int i = 0; i < count; i++)
        if (!read_argument(compilation, mlirArrayAttrGetElement(arguments, i),
                           &interface->arguments[i]))
            return fail(compilation, where,
                        "entry %d of 'trihex.arguments' needs a name and an element type", i);
    interface_lay_out(interface);
    return true;
}
