/* The passes that lower TTIR to an LLVM module for Hexagon. */
#ifndef TRIHEX_PIPELINE_H
#define TRIHEX_PIPELINE_H

#include "lowering/support/compilation.h"

/* The forms of the IR. In memory, linalg is the tile graph. */
enum stage { STAGE_TTIR, STAGE_LINALG, STAGE_VECTOR, STAGE_LLVM, STAGE_COUNT };
extern const char *const stage_names[STAGE_COUNT];

struct pass {
    enum stage stage; /* of its output; its input is the output of the pass before */
    const char *name, *summary;
    /* One of these is set. A pass has failed if it returns false or reports an error. */
    bool (*run)(struct compilation *compilation);
    void (*on_graph)(struct graph *graph);
    void (*on_function)(struct compilation *compilation, MlirOperation function);
    void (*on_llvm)(LLVMModuleRef module);
    const char *upstream; /* a pipeline of MLIR's or LLVM's own passes */
    bool is_optional;     /* a large kernel does without it */
};

extern const struct pass passes[]; /* in order, up to one that has no name */

const struct pass *pass_named(const char *name);    /* or NULL */
const struct pass *pass_emitting(enum stage stage); /* the last that --emit=STAGE runs */

typedef unsigned __int128 pass_set;

static inline pass_set pass_bit(const struct pass *pass)
{
    return (pass_set)1 << (pass - passes);
}

struct pass_options {
    const struct pass *only; /* --run-pass */
    pass_set print_after;    /* a pass_bit for each */
    bool verify_each;
};

/* Takes the source, which is TTIR or printed IR, through `last`. Returns false once an error has
 * been reported. */
bool run_pipeline(struct compilation *compilation, const struct pass *last,
                  const struct pass_options *options);

#endif
