/* Parses the generic form with MLIR, and points errors and locations back at the input. */
#include "lowering/ttir/read/generic_form.h"
#include "lowering/ttir/read/read.h"

#include <mlir-c/Diagnostics.h>

struct parse_input {
    struct compilation *compilation;
    struct generic_form form;
    GArray *line_starts;
};

static GArray *find_line_starts(const char *text, size_t length)
{
    GArray *starts = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i <= length; i++) {
        bool is_lone_return = i > 0 && text[i - 1] == '\r' && (i == length || text[i] != '\n');
        if (i == 0 || text[i - 1] == '\n' || is_lone_return)
            g_array_append_val(starts, i);
    }
    return starts;
}

static MlirLocation file_location(const struct parse_input *source, const char *file, unsigned line,
                                  unsigned column)
{
    return mlirLocationFileLineColGet(source->compilation->context,
                                      mlirStringRefCreateFromCString(file), line, column);
}

static MlirLocation locate_offset(const struct parse_input *source, uint32_t offset)
{
    const uint32_t *starts = (const uint32_t *)source->line_starts->data;
    guint line = 0;
    for (guint high = source->line_starts->len; high - line > 1;) {
        guint middle = line + (high - line) / 2;
        if (starts[middle] <= offset)
            line = middle;
        else
            high = middle;
    }
    MlirLocation places[2] = {file_location(source, source->compilation->options.path, line + 1,
                                            offset - starts[line] + 1)};
    struct loc_origin origin = generic_form_origin(&source->form, offset);
    if (!origin.file)
        return places[0];
    places[1] = file_location(source, origin.file, origin.line, origin.column);
    return mlirLocationFusedGet(source->compilation->context, 2, places, mlirAttributeGetNull());
}

static uint32_t offset_of(const struct parse_input *source, struct place parsed)
{
    return generic_form_source(&source->form, (uint32_t)MAX(parsed.column, 1) - 1);
}

/* Turns a location in the generic form into one in the input. */
static MlirLocation relocate(const struct parse_input *source, MlirLocation parsed)
{
    struct place place = place_in_input(parsed);
    if (place.line == 0)
        return mlirLocationUnknownGet(source->compilation->context);
    return locate_offset(source, offset_of(source, place));
}

/* MLIR's message does not say which value it means. */
static void name_value(const struct parse_input *source, struct place place, GString *message)
{
    const GString *text = source->form.text;
    if (place.column < 1 || (size_t)place.column > text->len)
        return;
    const char *name = text->str + place.column - 1;
    if (name[0] == '%' && g_str_equal(message->str, "use of undeclared SSA value name"))
        g_string_printf(message, "use of undefined value '%.*s'", (int)strcspn(name, " ,:)]}"),
                        name);
}

static MlirLogicalResult take_error(MlirDiagnostic diagnostic, void *data)
{
    const struct parse_input *source = data;
    if (mlirDiagnosticGetSeverity(diagnostic) != MlirDiagnosticError ||
        source->compilation->errors->len > 0)
        return mlirLogicalResultSuccess();
    MlirLocation parsed = mlirDiagnosticGetLocation(diagnostic);
    g_autoptr(GString) message = g_string_new(NULL);
    mlirDiagnosticPrint(diagnostic, ir_append_text, message);
    name_value(source, place_in_input(parsed), message);
    g_string_replace(message, "'func.", "'tt.", 0);
    fail(source->compilation, relocate(source, parsed), "%s", message->str);
    return mlirLogicalResultSuccess();
}

static MlirAttribute named_argument(const struct parse_input *source, MlirOperation function,
                                    int index)
{
    MlirContext context = source->compilation->context;
    MlirAttribute all = ir_attribute(function, "arg_attrs");
    MlirAttribute old = mlirAttributeIsNull(all) ? mlirDictionaryAttrGet(context, 0, NULL)
                                                 : mlirArrayAttrGetElement(all, index);
    MlirStringRef key = mlirStringRefCreateFromCString("trihex.name");
    struct place place =
        place_in_input(mlirValueGetLocation(mlirBlockGetArgument(ir_body(function, 0), index)));
    const char *name = generic_form_origin(&source->form, offset_of(source, place)).name;
    if (!name || !mlirAttributeIsNull(mlirDictionaryAttrGetElementByName(old, key)))
        return old;

    intptr_t count = mlirDictionaryAttrGetNumElements(old);
    g_autofree MlirNamedAttribute *entries = g_new(MlirNamedAttribute, count + 1);
    for (intptr_t i = 0; i < count; i++)
        entries[i] = mlirDictionaryAttrGetElement(old, i);
    entries[count] =
        mlirNamedAttributeGet(mlirIdentifierGet(context, key),
                              mlirStringAttrGet(context, mlirStringRefCreateFromCString(name)));
    return mlirDictionaryAttrGet(context, count + 1, entries);
}

static void name_arguments(const struct parse_input *source, MlirOperation function)
{
    if (mlirBlockIsNull(ir_body(function, 0)))
        return;
    int count = (int)mlirBlockGetNumArguments(ir_body(function, 0));
    g_autofree MlirAttribute *arguments = g_new(MlirAttribute, count);
    for (int i = 0; i < count; i++)
        arguments[i] = named_argument(source, function, i);
    if (count > 0)
        set_attribute(function, "arg_attrs",
                      mlirArrayAttrGet(source->compilation->context, count, arguments));
}

static void relocate_op(const struct parse_input *source, MlirOperation op)
{
    mlirOperationSetLocation(op, relocate(source, mlirOperationGetLocation(op)));
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++)
        for (MlirBlock block = ir_body(op, region); block.ptr;
             block = mlirBlockGetNextInRegion(block))
            for (int i = 0; i < mlirBlockGetNumArguments(block); i++) {
                MlirValue argument = mlirBlockGetArgument(block, i);
                mlirBlockArgumentSetLocation(argument,
                                             relocate(source, mlirValueGetLocation(argument)));
            }
}

static bool parse_generic(struct parse_input *source)
{
    struct compilation *compilation = source->compilation;
    const GString *text = source->form.text;
    MlirDiagnosticHandlerID handler =
        mlirContextAttachDiagnosticHandler(compilation->context, take_error, source, NULL);
    compilation->module =
        mlirModuleCreateParse(compilation->context, mlirStringRefCreate(text->str, text->len));
    mlirContextDetachDiagnosticHandler(compilation->context, handler);
    if (mlirModuleIsNull(compilation->module))
        return false;

    MlirOperation module = mlirModuleGetOperation(compilation->module);
    bool is_staged = ir_has(module, "trihex.stage");
    g_autoptr(GPtrArray) ops = ops_within(module, MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++) {
        if (!is_staged && ir_is(op_at(ops, i), "func.func"))
            name_arguments(source, op_at(ops, i));
        relocate_op(source, op_at(ops, i));
    }
    return true;
}

bool parse_module(struct compilation *compilation)
{
    const char *text = compilation->source.data;
    size_t length = compilation->source.length;
    g_autoptr(GArray) line_starts = find_line_starts(text, MIN(length, MAX_FILE_MIB << 20));
    struct parse_input source = {.compilation = compilation, .line_starts = line_starts};
    bool ok = to_generic_form(&source.form, text, length)
                  ? parse_generic(&source)
                  : fail(compilation, locate_offset(&source, source.form.error_offset), "%s",
                         source.form.error);
    generic_form_clear(&source.form);
    return ok;
}
