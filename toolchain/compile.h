/* Compiles one kernel, from text to a self-contained object. */
#ifndef TRIHEX_COMPILE_H
#define TRIHEX_COMPILE_H

#include "lowering/pipeline.h"
#include "toolchain/options.h"

enum emit { EMIT_OBJ, EMIT_TTIR, EMIT_LINALG, EMIT_VECTOR, EMIT_LLVM, EMIT_ASM };

struct compile_request {
    const char *path;  /* of TTIR or a printed stage; "-" is standard input */
    const char *entry; /* NULL picks the only public function */
    /* The object defines SYMBOL_run. Without `symbol`, that is `prefix` and the function's name. */
    const char *symbol, *prefix;
    const struct target *target;
    enum emit emit;
    struct pass_options passes;
    bool line_tables; /* DWARF that maps code to lines of the input */
    GBytes *text;     /* what read_source gave for `path`, if it has been read already */
};

/* The sizes are known only for EMIT_OBJ. */
struct kernel {
    const char *symbol;
    struct interface interface;
    int arch;
    bool hvx;
    enum math_mode math;
    int64_t text_bytes;  /* code and constants */
    int64_t stack_bytes; /* an upper bound, but for the print callback's own use */
    GBytes *output;      /* the object, or the text of an earlier stage */
    char *report, *warnings;
    GStringChunk *strings;
};

const char *shown_path(const struct compile_request *request); /* for messages */
GBytes *read_source(const char *path, GError **error);

/* Returns NULL with a TRIHEX_ERROR. A crash inside LLVM or MLIR ends the process with
 * STATUS_INTERNAL. Starts no thread that outlives it, so a process may fork before or after. */
struct kernel *compile(const struct compile_request *request, GError **error);

/* Like compile, with `text` given; but if that is an object, holds it to the board instead. */
struct kernel *kernel_load(const struct compile_request *request, GError **error);

struct kernel *kernel_create(void);
void kernel_free(struct kernel *kernel);

#endif
