/* Copies statements, and the pure nodes above whatever changed, within one graph. A pass states
 * what it replaces; the copy folds again, and drops what that leaves with nothing to do. */
#ifndef TRIHEX_GRAPH_REWRITE_H
#define TRIHEX_GRAPH_REWRITE_H

#include "lowering/graph/flow.h"

struct rewriter {
    struct graph *graph;
    const struct block *scope;  /* what is being copied; statements outside it stay as they are */
    GHashTable *nodes, *images; /* old node -> new; old axis -> the axes that replace it */

    /* Optional hooks. Each does the copy itself, or declines with false or NULL. */
    bool (*statement)(struct rewriter *rewriter, struct node *old, struct block *into);
    struct node *(*value)(struct rewriter *rewriter, struct node *old);
    void *context;

    /* Carried values in the set `widened` gain `added` axes. */
    GHashTable *widened;
    struct axes added;
    /* Something could not follow a replaced axis, and the copy must be thrown away. */
    bool has_failed;
};

struct rewriter rewriter_open(struct graph *graph, const struct block *scope);
void rewriter_close(struct rewriter *rewriter);
typedef struct rewriter Rewriter;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rewriter, rewriter_close)

void replace_node(struct rewriter *rewriter, struct node *old, struct node *new);
void replace_nodes(struct rewriter *rewriter, struct nodes old, struct nodes new);
/* `old` becomes any number of axes, and its iota `position`. Reductions over it follow. */
void replace_axis(struct rewriter *rewriter, struct axis *old, struct axes image,
                  struct node *position);

struct node *rewrite_value(struct rewriter *rewriter, struct node *old);
struct nodes rewrite_values(struct rewriter *rewriter, struct nodes old);
struct axes rewrite_axes(struct rewriter *rewriter, struct axes old);
/* Copies one statement as if there were no hook. NULL if it folded away. */
struct node *copy_statement(struct rewriter *rewriter, struct node *old, struct block *into);
/* Appends the statements of `old`, whose parameters are already replaced, and gives its yields. */
struct nodes rewrite_block(struct rewriter *rewriter, const struct block *old, struct block *into);
/* Replaces the scope's statements by their copies; or, on failure, leaves them and gives false. */
bool rewrite_in_place(struct rewriter *rewriter, struct block *scope);

/* Copies the whole graph with each key of `table` replaced by the copy of its value. */
void apply_replacements(struct graph *graph, GHashTable *table);
/* Cuts values out of an OP_FOR or OP_IF, which is then fit only to be copied. */
void drop_results(struct graph *graph, struct node *statement, const bool *is_dropped);

/* What a body without statements yields for `arguments`. */
struct nodes apply_body(struct graph *graph, const struct block *body, struct nodes arguments);
/* Appends reductions of `values` over each of `axes` in turn, with copies of `combiner`. */
struct nodes append_reduction(struct graph *graph, struct block *block, struct nodes values,
                              struct axes axes, const struct block *combiner);
/* Adds a counter that runs over [lower, upper) to a new loop body. */
struct node *graph_counter(struct graph *graph, struct block *body, struct node *lower,
                           struct node *upper, struct node *step);

/* Empties a block and gives its first statement; `block_attach` puts a statement back. */
struct node *block_detach(struct block *block);
void block_attach(struct block *block, struct node *statement);

#endif
