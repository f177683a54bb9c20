/* Register allocation for a scheduled loop. A web's live range is an arc on the circle of the
 * kernel's II packets, and each takes the first register that is free all along it. */
#include "lowering/llvm/pipeliner/body.h"

#include <string.h>

#define VECTOR_REGISTERS 32
#define PREDICATE_REGISTERS 4
#define SCALAR_REGISTERS 25 /* leaves two for counting trips, and a few for LLVM */
#define ROW_WORDS (MAX_II / 64)

/* Bit i: the register holds a value on entry to packet i. */
struct live_rows {
    uint64_t words[ROW_WORDS];
};

struct live_range {
    struct web *web;
    int start, length;
};

static bool bundle_reads(const struct ddg_node *leader, const struct vreg *value)
{
    return reads_value(leader, value) ||
           (leader->members[0] && reads_value(leader->members[0], value)) ||
           (leader->members[1] && reads_value(leader->members[1], value));
}

static struct live_range live_range_of(const struct loop_body *body, struct web *web)
{
    if (web_is_dedicated(web))
        return (struct live_range){web, 0, body->ii};
    const struct ddg_node *maker = web->first->node;
    const struct vreg *last = last_in_web(web);
    int end = last->node->time + 1;
    EACH_SUCCESSOR (edge, last->node->leader)
        if (edge->is_data && edge->distance == 0 && bundle_reads(edge->to, last))
            end = MAX(end, edge->to->time);
    /* A .tmp load writes no register, but the one that it names must be free in its own packet. */
    int start = maker->leader == maker ? maker->time + 1 : maker->time;
    return (struct live_range){web, start, MIN(end - start + 1, body->ii)};
}

static struct live_rows rows_of(const struct loop_body *body, struct live_range range)
{
    struct live_rows rows = {0};
    for (int i = 0; i < range.length; i++) {
        int row = (range.start + i) % body->ii;
        rows.words[row / 64] |= UINT64_C(1) << (row % 64);
    }
    return rows;
}

static bool overlap(const struct live_rows *a, const struct live_rows *b)
{
    for (int i = 0; i < ROW_WORDS; i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

static void take(struct live_rows *taken, struct web *web, int number, const struct live_rows *rows)
{
    web->number = number;
    for (int i = 0; i < ROW_WORDS; i++)
        taken[number].words[i] |= rows->words[i];
}

static bool assign_range(const struct loop_body *body, struct live_range range,
                         struct live_rows *taken, int first, int registers)
{
    struct web *partner = range.web->partner;
    struct live_rows rows = rows_of(body, range);
    struct live_rows odd_rows = partner ? rows_of(body, live_range_of(body, partner)) : rows;
    int step = partner ? 2 : 1;
    for (int number = first; number + step <= registers; number += step) {
        if (overlap(&taken[number], &rows) || (partner && overlap(&taken[number + 1], &odd_rows)))
            continue;
        take(taken, range.web, number, &rows);
        if (partner)
            take(taken, partner, number + 1, &odd_rows);
        return true;
    }
    return false;
}

/* Pairs are the hardest to fit, and then long live ranges. */
static gint by_difficulty(gconstpointer a, gconstpointer b)
{
    const struct live_range *x = a;
    const struct live_range *y = b;
    if (!x->web->partner != !y->web->partner)
        return x->web->partner ? -1 : 1;
    return y->length - x->length;
}

/* An i64 takes an aligned pair of registers, and so may waste a third. */
static bool is_long(const struct vreg *value)
{
    return value->input &&
           LLVMTypeOf(value->input) == LLVMInt64TypeInContext(LLVMGetValueContext(value->input));
}

/* An unpaired web that spans the loop is left to LLVM, so it only reduces `registers`. A 32-bit
 * scalar is not: a use outside the loop may have confined its value to r0 to r7. */
static bool assign_file(struct loop_body *body, enum reg_file file, int first, int registers)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct live_range));
    EACH_VALUE (value, body) {
        if (value->file != file || value->before || value->web->is_odd || value->web->is_low)
            continue;
        if (web_is_dedicated(value->web) && !value->web->partner &&
            (file != FILE_SCALAR || is_long(value)))
            registers -= is_long(value) ? 3 : 1;
        else
            g_array_append_vals(ranges, (struct live_range[]){live_range_of(body, value->web)}, 1);
    }
    g_array_sort(ranges, by_difficulty);
    struct live_rows taken[VECTOR_REGISTERS] = {0};
    if (file == FILE_SCALAR)
        memset(&taken[SPARE_PAIR], 0xff, 2 * sizeof *taken);
    for (guint i = 0; i < ranges->len; i++)
        if (!assign_range(body, g_array_index(ranges, struct live_range, i), taken, first,
                          registers))
            return false;
    return registers >= first;
}

static bool assign_scalars(struct loop_body *body)
{
    int low = 0;
    EACH_VALUE (value, body)
        if (value->web->is_low && !value->before)
            value->web->number = low++;
    return low <= LOW_REGISTERS && assign_file(body, FILE_SCALAR, low, SCALAR_REGISTERS);
}

bool allocate_loop_registers(struct loop_body *body)
{
    return assign_scalars(body) && assign_file(body, FILE_PREDICATE, 0, PREDICATE_REGISTERS) &&
           assign_file(body, FILE_VECTOR, 0, VECTOR_REGISTERS);
}
