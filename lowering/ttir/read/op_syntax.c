/* The custom syntax of Triton's ops. All of it fits one loose grammar,
 *
 *     name (operand | keyword | key = keyword | string | symbol | {attributes})... : types
 *
 * so an op needs only a rule that gives the types that generic form spells out. */
#include "lowering/ttir/read/translator.h"

#include <string.h>

/* Keywords, separated by spaces, that stand for consecutive numbers. */
struct enumeration {
    const char *key; /* written before the keyword, with '='; NULL if nothing is */
    const char *attribute;
    int first;
    const char *keywords;
};

#define SCALED_FORMATS "e4m3 e5m2 e2m3 e3m2 e2m1 bf16 fp16"
static const struct enumeration keyed[] = {
    {"rounding", "rounding", 0, "rtz rtne"},
    {"propagateNan", "propagateNan", 0, "none all"},
    {"lhs", "a_elem_type", 0, SCALED_FORMATS},
    {"rhs", "b_elem_type", 0, SCALED_FORMATS},
};
static const struct enumeration grid_axes = {NULL, "axis", 0, "x y z"};
static const struct enumeration atomics = {NULL, "atomic_rmw_op", 1,
                                           "and or xor add fadd max min umax umin exch"};
static const struct enumeration reductions = {NULL, "kind", 1, "add min max inc dec and or xor"};
static const struct enumeration scopes = {NULL, "scope", 1, "gpu cta sys"};

/* Every atomic gets the strongest order. The rest tune a GPU's caches and tensor cores, or only
 * label an operand. */
static const char ignored_keywords[] =
    "relaxed acquire release acq_rel cacheModifier evictionPolicy inputPrecision "
    "allow_reorder efficient_layout scale timeout";

/* Types are given as a string of codes: the operands', '>', and the results'.
 *
 *   0 1 2   the written types           @   all written types
 *   v       what 0 points to            m   i1 in 0's shape             e   0's element
 *   b       0, a pointer to tiles, as a pointer to their elements
 *   i l     i32, i64                    *   repeats the code before it
 *
 * Types in parentheses with an arrow are already complete. */
struct op_syntax {
    const char *name;
    const char *types;
    const struct enumeration *keyword;
    const char *string; /* the attribute that a string or symbol stands for */
};

static const struct op_syntax syntaxes[] = {
    {"tt.addptr", .types = "01>0"},
    {"tt.advance", .types = "0i*>0"},
    {"tt.approx_divf", .types = "00>0"},
    {"tt.assert", .types = "0>", .string = "message"},
    {"tt.assume", .types = "0>"},
    {"tt.atomic_cas", .types = "0vv>v"},
    {"tt.atomic_load", .types = "0m>v"},
    {"tt.atomic_poll", .types = "01l>2"},
    {"tt.atomic_rmw", .types = "0vm>v", .keyword = &atomics},
    {"tt.atomic_store", .types = "0vm>"},
    {"tt.barrier", .types = NULL},
    {"tt.bitcast", .types = "0>1"},
    {"tt.broadcast", .types = "0>1"},
    {"tt.call", .types = "@>", .string = "callee"},
    {"tt.cat", .types = "00>1"},
    {"tt.clampf", .types = "000>0"},
    {"tt.descriptor_gather", .types = "@>"},
    {"tt.descriptor_load", .types = "0i*>1"},
    {"tt.descriptor_reduce", .types = "01i*>", .keyword = &reductions},
    {"tt.descriptor_scatter", .types = "@>"},
    {"tt.descriptor_store", .types = "01i*>"},
    {"tt.dot", .types = "012>2"},
    {"tt.dot_scaled", .types = "@>2"},
    {"tt.elementwise_inline_asm", .types = "@>", .string = "asm_string"},
    {"tt.expand_dims", .types = "0>1"},
    {"tt.extern_elementwise", .types = "@>"},
    {"tt.fp_to_fp", .types = "0>1"},
    {"tt.gather", .types = "01>2"},
    {"tt.get_num_programs", .types = ">0", .keyword = &grid_axes},
    {"tt.get_program_id", .types = ">0", .keyword = &grid_axes},
    {"tt.histogram", .types = "0m>1"},
    {"tt.int_to_ptr", .types = "0>1"},
    {"tt.join", .types = "00>1"},
    {"tt.load", .types = "0mv>v"},
    {"tt.make_range", .types = ">0"},
    {"tt.make_tensor_descriptor", .types = "0i*l*>1"},
    {"tt.make_tensor_ptr", .types = "bl*l*i*>0"},
    {"tt.map_elementwise.return", .types = "@>"},
    {"tt.mulhiui", .types = "00>0"},
    {"tt.precise_divf", .types = "00>0"},
    {"tt.precise_sqrt", .types = "0>0"},
    {"tt.print", .types = "@>", .string = "prefix"},
    {"tt.ptr_to_int", .types = "0>1"},
    {"tt.reduce.return", .types = "@>"},
    {"tt.reinterpret_tensor_descriptor", .types = "0>1"},
    {"tt.reshape", .types = "0>1"},
    {"tt.scan.return", .types = "@>"},
    {"tt.splat", .types = "0>1"},
    {"tt.split", .types = "0>11"},
    {"tt.store", .types = "0vm>"},
    {"tt.trans", .types = "0>1"},
    {"tt.unsplat", .types = "0>e"},
};

static const char *const renamings[][2] = {
    {"tt.func", "func.func"},
    {"tt.return", "func.return"},
    {"func.call", "tt.call"},
    {"tt.view", "tt.reshape"},
    {"tt.pure_extern_elementwise", "tt.extern_elementwise"},
    {"tt.impure_extern_elementwise", "tt.extern_elementwise"},
    {"tt.experimental_descriptor_load", "tt.descriptor_load"},
    {"tt.experimental_descriptor_store", "tt.descriptor_store"},
    {"tt.experimental_descriptor_gather", "tt.descriptor_gather"},
    {"tt.experimental_descriptor_scatter", "tt.descriptor_scatter"},
    {"tt.grid_dependency_wait", "tt.barrier"},
    {"tt.grid_dependency_launch_dependents", "tt.barrier"},
    {"gpu.barrier", "tt.barrier"},
    {"ttg.barrier", "tt.barrier"},
    {"ttg.local_barrier", "tt.barrier"},
    {"llvm.intr.assume", "tt.assume"},
    {"llvm.mlir.undef", "ub.poison"},
    {"arith.maxf", "arith.maximumf"},
    {"arith.minf", "arith.minimumf"},
    {"operand_segment_sizes", "operandSegmentSizes"},
    {"lhs_type", "a_elem_type"},
    {"rhs_type", "b_elem_type"},
};

const char *renamed_op_or_key(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(renamings); i++)
        if (g_str_equal(renamings[i][0], name))
            return renamings[i][1];
    return NULL;
}

static const struct op_syntax *find_syntax(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(syntaxes); i++)
        if (g_str_equal(syntaxes[i].name, name))
            return &syntaxes[i];
    return NULL;
}

bool has_custom_syntax(const char *name)
{
    return find_syntax(name) != NULL;
}

/* An op as it is written. */
struct written_op {
    struct translator *tr;
    const struct op_syntax *syntax;
    const struct token *name;
    GPtrArray *operands;            /* of tokens */
    const struct token *dictionary; /* its '{', or NULL */
    const struct token *string;
    GString *attributes; /* from keywords; each has a comma before it */
    GArray *types;
    int before_arrow; /* how many types; all of them if there is none */
    int before_star;
    bool is_functional;
};

static bool is_named(const struct written_op *op, const char *name)
{
    return g_str_equal(op->syntax->name, name);
}

static struct type_text *type_at(const struct written_op *op, guint index)
{
    return &g_array_index(op->types, struct type_text, index);
}

static int keyword_index(const char *keywords, const char *word)
{
    for (int index = 0; *keywords; index++) {
        size_t length = strcspn(keywords, " ");
        if (strlen(word) == length && memcmp(keywords, word, length) == 0)
            return index;
        keywords += length + (keywords[length] == ' ');
    }
    return -1;
}

static bool read_keyword(struct written_op *op)
{
    struct translator *tr = op->tr;
    const char *word = intern_token(tr, tr->next);
    if (g_ascii_isdigit(word[0]) && is_named(op, "tt.assert")) {
        tr->next++; /* before Triton 3.2, the Python line */
        return true;
    }
    const struct enumeration *enumeration =
        keyword_index(scopes.keywords, word) >= 0 ? &scopes : op->syntax->keyword;
    bool is_ignored = keyword_index(ignored_keywords, word) >= 0;
    if (token_is(&tr->tokens, tr->next + 1, "=") && tr->next[2].kind == TOKEN_WORD) {
        enumeration = NULL;
        for (size_t i = 0; i < G_N_ELEMENTS(keyed); i++)
            if (g_str_equal(keyed[i].key, word))
                enumeration = &keyed[i];
        if (enumeration || is_ignored)
            word = intern_token(tr, tr->next += 2);
    }
    int index = enumeration ? keyword_index(enumeration->keywords, word) : -1;
    if (index >= 0)
        g_string_append_printf(op->attributes, ", %s = %d : i32", enumeration->attribute,
                               enumeration->first + index);
    else if (!is_ignored && tr->next->starts_line)
        return fail_expecting(tr, "':' and the op's types");
    else if (!is_ignored)
        return tokens_fail(&tr->tokens, tr->next->offset, "'%s' has no keyword '%s'",
                           op->syntax->name, word);
    tr->next++;
    return true;
}

static bool take_dictionary(struct written_op *op)
{
    if (op->dictionary || !next_token_is(op->tr, "{"))
        return false;
    op->dictionary = op->tr->next;
    op->tr->next = token_partner(&op->tr->tokens, op->dictionary) + 1;
    return true;
}

/* Reads up to the types. */
static bool read_parts(struct written_op *op)
{
    struct translator *tr = op->tr;
    int depth = 0;
    while (depth > 0 || !(accept_token(tr, ":") || next_token_is(tr, "->"))) {
        const struct token *token = tr->next;
        bool is_text = token->kind == TOKEN_STRING || token->kind == TOKEN_SYMBOL;
        if (token->kind == TOKEN_WORD) {
            if (!read_keyword(op))
                return false;
        } else if (token->kind == TOKEN_VALUE && !token_is(&tr->tokens, token + 1, "=")) {
            g_ptr_array_add(op->operands, (gpointer)tr->next++);
        } else if (is_text && op->syntax->string) {
            op->string = op->string ? op->string : token;
            tr->next++;
        } else if (accept_token(tr, "(") || accept_token(tr, "[")) {
            depth++;
        } else if (depth > 0 && (accept_token(tr, ")") || accept_token(tr, "]"))) {
            depth--;
        } else if (!accept_token(tr, ",") && !take_dictionary(op)) {
            return fail_expecting(tr, "':' and the op's types");
        }
    }
    return true;
}

static bool read_type_list(struct written_op *op)
{
    struct translator *tr = op->tr;
    bool in_parentheses = accept_token(tr, "(");
    if (in_parentheses && accept_token(tr, ")"))
        return true;
    do {
        struct type_text type;
        if (!read_triton_type(tr, &type))
            return false;
        g_array_append_val(op->types, type);
        if (next_token_is(tr, "*"))
            op->before_star = (int)op->types->len;
    } while (accept_token(tr, ",") || accept_token(tr, "*") || accept_token(tr, "to"));
    return !in_parentheses || expect_token(tr, ")");
}

static bool read_types(struct written_op *op)
{
    struct translator *tr = op->tr;
    op->is_functional = next_token_is(tr, "(") || is_named(op, "tt.elementwise_inline_asm");
    if (!next_token_is(tr, "->") && !read_type_list(op))
        return false;
    op->before_arrow = (int)op->types->len;
    return !accept_token(tr, "->") || read_type_list(op);
}

static bool read_op(struct written_op *op)
{
    struct translator *tr = op->tr;
    if (!op->syntax->types) {
        /* A barrier's options, which end with its line, mean nothing to one thread. */
        while (!tr->next->starts_line && tr->next->kind != TOKEN_END && !next_token_is(tr, "loc") &&
               !token_closes(&tr->tokens, tr->next))
            tr->next =
                1 + (token_opens(&tr->tokens, tr->next) ? token_partner(&tr->tokens, tr->next)
                                                        : tr->next);
        op->is_functional = true;
        return true;
    }
    if (is_named(op, "tt.print")) {
        if (tr->next->kind != TOKEN_STRING)
            return fail_expecting(tr, "a string");
        op->string = tr->next++;
        take_dictionary(op);
        if (!accept_token(tr, ":"))
            return true;
    }
    return read_parts(op) && read_types(op);
}

static void move_last_operand(struct written_op *op, int index)
{
    g_ptr_array_insert(op->operands, index,
                       g_ptr_array_remove_index(op->operands, op->operands->len - 1));
}

/* Written: a, a's scale, b, b's scale, c. In generic form the scales, both optional, come last. */
static void reorder_scaled_dot(struct written_op *op)
{
    bool has_scale[] = {op->before_star == 2, op->before_arrow - op->before_star == 2};
    guint count = 3 + has_scale[0] + has_scale[1];
    if (op->operands->len != count || op->types->len != count)
        return;
    for (guint side = 0; side < 2; side++) {
        if (!has_scale[side])
            continue;
        struct type_text scale = *type_at(op, side + 1);
        g_array_append_val(g_array_remove_index(op->types, side + 1), scale);
        g_ptr_array_add(op->operands, g_ptr_array_remove_index(op->operands, side + 1));
    }
    g_string_append_printf(op->attributes, ", operandSegmentSizes = array<i32: 1, 1, 1, %d, %d>",
                           has_scale[0], has_scale[1]);
}

/* Adjusts the ops whose syntax departs from the common grammar. */
static void regularize(struct written_op *op)
{
    struct translator *tr = op->tr;
    if (op->is_functional || op->types->len == 0)
        return;
    struct type_text *first = type_at(op, 0);
    if ((is_named(op, "tt.load") || is_named(op, "tt.store")) && !first->pointee) {
        /* Triton 2 writes the value's type. */
        const char *pointer = intern_format(tr, "!tt.ptr<%s>", first->element);
        *first = (struct type_text){first->dimensions, pointer, "", first->element};
    } else if (is_named(op, "tt.descriptor_store") || is_named(op, "tt.descriptor_reduce")) {
        if (op->operands->len >= 2)
            move_last_operand(op, 1);
    } else if (is_named(op, "tt.make_tensor_descriptor") && op->types->len == 2) {
        struct type_text *result = type_at(op, 1);
        if (result->pointee)
            result->element = intern_format(tr, "!tt.tensordesc<tensor<%s%s>>",
                                            result->pointee_dimensions, result->pointee);
    } else if (is_named(op, "tt.dot_scaled")) {
        reorder_scaled_dot(op);
    }
}

/* NULL if the written types do not give it. */
static const char *derive_type(const struct written_op *op, char code)
{
    guint index = g_ascii_isdigit(code) ? (guint)(code - '0') : 0;
    if (index >= op->types->len)
        return NULL;
    struct type_text type = *type_at(op, index);
    if ((code == 'v' || code == 'b') && !type.pointee)
        return NULL;
    if (code == 'i' || code == 'l')
        return code == 'i' ? "i32" : "i64";
    if (code == 'e')
        return type.element;
    if (code == 'b')
        return intern_format(op->tr, "!tt.ptr<%s>", type.pointee);
    if ((code == 'v' || code == 'm') && type.pointee && *type.pointee_dimensions)
        type.dimensions = type.pointee_dimensions;
    type.element = code == 'v' ? type.pointee : code == 'm' ? "i1" : type.element;
    return triton_type_text(op->tr, type);
}

static void add_written_types(const struct written_op *op, int from, int to, GPtrArray *types)
{
    for (int i = from; i < to; i++)
        g_ptr_array_add(types, (gpointer)triton_type_text(op->tr, *type_at(op, (guint)i)));
}

/* Adds types for the codes up to '>' or the end, and for no more than `limit` values. */
static bool add_coded_types(const struct written_op *op, const char *codes, int limit,
                            GPtrArray *types)
{
    int length = (int)strcspn(codes, ">");
    int groups = 0;
    for (int i = 0; i < length; i++)
        groups += codes[i] == '*';
    int repeats = groups ? (limit - (length - 2 * groups)) / groups : 0;
    if (codes[0] == '@') {
        add_written_types(op, 0, (int)op->types->len, types);
        return true;
    }
    for (int i = 0; i < length && (int)types->len < limit; i++) {
        const char *type = derive_type(op, codes[i]);
        if (!type)
            return false;
        int count = codes[i + 1] == '*' ? repeats : 1;
        i += codes[i + 1] == '*';
        while (count-- > 0)
            g_ptr_array_add(types, (gpointer)type);
    }
    return true;
}

static const char *join(struct translator *tr, GPtrArray *types)
{
    g_ptr_array_add(types, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)types->pdata);
    return intern_format(tr, "(%s)", list);
}

static bool emit_signature(struct written_op *op)
{
    struct translator *tr = op->tr;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    if (op->is_functional) {
        add_written_types(op, 0, op->before_arrow, operands);
        add_written_types(op, op->before_arrow, (int)op->types->len, results);
    } else if (!add_coded_types(op, op->syntax->types, (int)op->operands->len, operands) ||
               !add_coded_types(op, strchr(op->syntax->types, '>') + 1, G_MAXINT, results)) {
        return tokens_fail(&tr->tokens, op->name->offset,
                           "'%s' lacks a type, or the first is not the pointer that it needs",
                           op->syntax->name);
    }
    if (operands->len != op->operands->len)
        return tokens_fail(&tr->tokens, op->name->offset, "'%s' has %u operands, but types for %u",
                           op->syntax->name, op->operands->len, operands->len);
    const char *arguments = join(tr, operands);
    emit_replacement(tr, op->name, intern_format(tr, ": %s -> %s", arguments, join(tr, results)));
    return true;
}

static void emit_attributes(struct written_op *op)
{
    struct translator *tr = op->tr;
    emit_replacement(tr, op->name, "{trihex.translated");
    emit_replacement(tr, op->name, op->attributes->str);
    if (op->string) {
        emit_replacement(tr, op->name, intern_format(tr, ", %s =", op->syntax->string));
        emit_token(tr, op->string);
    }
    if (op->dictionary) {
        const struct token *end = token_partner(&tr->tokens, op->dictionary);
        if (end > op->dictionary + 1)
            emit_replacement(tr, op->name, ",");
        for (const struct token *token = op->dictionary + 1; token < end; token++)
            emit_token(tr, token);
    }
    emit_replacement(tr, op->name, "}");
}

static bool emit_op(struct written_op *op)
{
    struct translator *tr = op->tr;
    regularize(op);
    emit_replacement(tr, op->name, intern_format(tr, "\"%s\"(", op->syntax->name));
    for (guint i = 0; i < op->operands->len; i++) {
        if (i > 0)
            emit_replacement(tr, op->name, ",");
        emit_token(tr, op->operands->pdata[i]);
    }
    emit_replacement(tr, op->name, ")");
    emit_attributes(op);
    return emit_signature(op);
}

bool translate_custom_op(struct translator *tr, const char *name)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GString) attributes = g_string_new(NULL);
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(struct type_text));
    struct written_op op = {.tr = tr,
                            .syntax = find_syntax(name),
                            .name = tr->next++,
                            .operands = operands,
                            .attributes = attributes,
                            .types = types};
    return read_op(&op) && emit_op(&op);
}
