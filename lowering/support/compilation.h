/* What all the stages of one compilation share: options, memory, messages and the module. */
#ifndef TRIHEX_SUPPORT_COMPILATION_H
#define TRIHEX_SUPPORT_COMPILATION_H

#include "lowering/target/target.h"

#include <glib.h>
#include <llvm-c/TargetMachine.h>
#include <stdint.h>

enum math_mode { MATH_STRICT, MATH_DEFAULT, MATH_FAST };

struct options {
    const char *path;  /* names the input in messages */
    const char *entry; /* NULL picks the only public function */
    int arch;          /* one that features_of knows */
    bool hvx;
    enum math_mode math;
    int64_t scratch_limit; /* the board's, which tile sizes aim under; negative if it has none */
    int64_t cache_bytes;   /* one thread's share of L2 */
    bool prefetches;
    const char *runtime; /* the folder of kernels-rt's bitcode */
    bool line_tables;
    bool is_unscheduled; /* leave all loops to LLVM */
    bool is_large;       /* too large to optimize: it gets scalar loops and little LLVM effort */
};

static inline bool plans_for_hvx(const struct options *options)
{
    return options->hvx && !options->is_large;
}

static inline bool has_vector_floats(const struct options *options)
{
    return plans_for_hvx(options) && features_of(options->arch)->has_qfloat;
}

/* Whether some arithmetic may be qfloat's, in place of IEEE's. */
static inline bool has_qfloat_arithmetic(const struct options *options)
{
    return has_vector_floats(options) && options->math != MATH_STRICT;
}

/* Whether HVX floats are never exact, and know no infinity or NaN. */
static inline bool has_legacy_qfloat(const struct options *options)
{
    return has_vector_floats(options) && !features_of(options->arch)->has_extended_qfloat;
}

/* What the caller knows of a buffer's floats, and of how later kernels use them. */
enum hint {
    HINT_APPROXIMATE = 1,  /* they already differ from PyTorch's in their last bits */
    HINT_REAL_WEIGHTS = 2, /* they are no integers, so that a dot with them is approximate */
    HINT_SENSITIVE = 4,    /* something magnifies their last bits */
};

struct argument {
    const char *name; /* as in the kernel, so not always a C identifier */
    enum type type;   /* of the scalar, or of what the pointer points to */
    bool is_pointer;
    bool is_read, is_written;
    bool is_no_alias; /* no other argument leads to the bytes that it does, as with C's restrict */
    int64_t divisibility; /* tt.divisibility; 1 if nothing is promised */
    unsigned hints;
    int offset; /* in the argument struct, by Hexagon's C layout */
};

/* What a caller must know of a kernel. */
struct interface {
    const char *name;
    struct argument *arguments;
    int argument_count;
    int argument_bytes; /* sizeof the argument struct */
    bool is_serial;     /* it has atomics */
    int64_t scratch_bytes;
    int64_t parts; /* into how many a program is worth dividing among threads; 0 if it cannot be */
};

struct llvm_state {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    GHashTable *frames;   /* bytes by function, once stack_record_frames has asked for them */
    bool prints;          /* the kernel calls the print callback */
    bool lacks_registers; /* the back end failed for that reason */
};

/* The IR is `llvm.module` once there is one, else `graph` while there is one, else `module`. */
struct compilation {
    struct options options;
    struct interface interface;
    MlirStringRef source;
    MlirContext context;
    MlirModule module;
    struct graph *graph;
    struct llvm_state llvm;
    int tile_halvings;   /* how often regrid is to halve the tiles that it would choose */
    GString *dump;       /* what --print-after prints */
    GString *errors;     /* "file:line:col: error: ..." lines */
    GString *warnings;   /* likewise */
    GString *report;     /* what --report prints */
    bool internal_error; /* the error is a fault of trihex, not of its input */
    bool is_past_limit;  /* the error is that a valid kernel is too large */
    struct arena *arena;
};

struct compilation *compilation_create(const struct options *options);
void compilation_replace_module(struct compilation *compilation, MlirModule module);
/* Frees the module and its context, so that LLVM's back end can reuse their memory. */
void compilation_end_mlir(struct compilation *compilation);
void compilation_destroy(struct compilation *compilation);

/* Zeroed memory that lasts as long as the compilation. */
void *compilation_alloc(struct compilation *compilation, size_t count, size_t size);
#define NEW(compilation, type, count) ((type *)compilation_alloc(compilation, count, sizeof(type)))
/* The bytes, and a zero byte after them. */
char *compilation_copy(struct compilation *compilation, MlirStringRef bytes);
char *compilation_format(struct compilation *compilation, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

#define NOWHERE ((MlirLocation){NULL}) /* a message then names only the file */

/* Both return false, so that a check can end with `return fail(...)`. */
bool fail(struct compilation *compilation, MlirLocation where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
bool fail_internal(struct compilation *compilation, MlirLocation where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Runs a textual MLIR pipeline, such as "canonicalize,cse", on the module, and verifies the result.
 * MLIR's own errors are in `errors` when it returns false. */
bool run_passes(struct compilation *compilation, const char *pipeline);

/* Where an op stands in the input, and in the Python source that it came from. */
struct place {
    MlirStringRef file;
    int line, column; /* the line is 0 if the place is unknown */
};
struct place place_in_input(MlirLocation location);
struct place place_in_python(MlirLocation location);

void warn_at(struct compilation *compilation, MlirLocation where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds a located line to the report. */
void report(struct compilation *compilation, MlirLocation where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
