#include "sim/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE = 128, GAP = 16 * GUEST_PAGE };

struct request {
    uint64_t bytes;
    uint32_t alignment, shift; /* it starts `shift` bytes after a multiple of `alignment` */
    bool is_writable;
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Never zero, the commonest stray value. As floats, these bytes are huge, or NaN. */
static uint8_t garbage(uint32_t address)
{
    uint8_t noise = (address * 0x9e3779b1u) >> 24;
    return noise | (address & 1 ? 0x7c : 0x01);
}

void *memory_at(const struct memory *memory, uint32_t address)
{
    return (char *)memory->plan + (address - PLAN_ADDRESS);
}

static void fill_with_garbage(struct memory *memory, uint32_t from, uint32_t to)
{
    uint8_t *bytes = memory_at(memory, from);
    for (uint32_t address = from; address < to; address++)
        *bytes++ = garbage(address);
}

/* Takes over `name`. Fills the region from `data`, or with garbage. Returns zero if it cannot fit.
 */
static uint32_t add_region(struct memory *memory, char *name, struct request request,
                           const void *data, bool guard_start)
{
    uint64_t lines = round_up(request.shift + request.bytes, request.alignment);
    uint64_t first_page = memory->next_page + GAP;
    uint64_t page_bytes = round_up(lines, GUEST_PAGE);
    memory->next_page = first_page + page_bytes;
    if (memory->next_page + GAP > (uint64_t)PLAN_ADDRESS + PLAN_SPACE) {
        g_free(name);
        return 0;
    }
    uint32_t address = first_page + (guard_start ? 0 : page_bytes - lines) + request.shift;
    struct region region = {
        name, address, request.bytes, {first_page, page_bytes, request.is_writable}};
    g_array_append_val(memory->regions, region);
    memory->plan->mappings[memory->plan->mapping_count++] = region.pages;

    fill_with_garbage(memory, first_page, address);
    fill_with_garbage(memory, address + (data ? request.bytes : 0), memory->next_page);
    if (data)
        memcpy(memory_at(memory, address), data, request.bytes);
    return address;
}

/* A buffer must suit every argument that points into it. */
static struct request buffer_request(const struct launch *launch, int owner)
{
    const struct test_case *test = launch->test;
    struct request request = {.bytes = g_bytes_get_size(test->arguments[owner].initial.data)};
    int64_t promised = 1;
    for (int i = owner; i < test->argument_count; i++) {
        const struct parameter *parameter = &test->arguments[i].parameter;
        if (test->arguments[i].owner != owner)
            continue;
        promised = MAX(promised, parameter->divisibility & -parameter->divisibility);
        promised = MAX(promised, parameter->element->bytes);
        request.is_writable |= parameter->is_written;
    }
    request.alignment = CLAMP(promised, LINE, GUEST_PAGE);
    /* Odd multiples, and different ones, so that buffers are not aligned with each other either. */
    if (launch->misalign && request.bytes)
        request.shift = promised * (2 * owner + 1) % request.alignment;
    return request;
}

static bool add_buffers(struct memory *memory, const struct launch *launch)
{
    const struct test_case *test = launch->test;
    for (int i = 0; i < test->argument_count; i++) {
        if (!case_owns_buffer(test, i))
            continue;
        memory->buffer_addresses[i] = add_region(
            memory, g_strdup_printf("'%s'", test->arguments[i].name), buffer_request(launch, i),
            g_bytes_get_data(test->arguments[i].initial.data, NULL), launch->guard_start);
        if (!memory->buffer_addresses[i])
            return false;
    }
    return true;
}

static bool add_arguments(struct memory *memory, const struct launch *launch)
{
    struct request request = {.bytes = launch->argument_bytes, .alignment = sizeof(uint64_t)};
    uint32_t address = add_region(memory, g_strdup("the argument struct"), request, NULL, false);
    memory->plan->arguments = address;
    for (int i = 0; address && i < launch->test->argument_count; i++) {
        const struct case_argument *argument = &launch->test->arguments[i];
        const struct parameter *parameter = &argument->parameter;
        uint32_t pointer = memory->buffer_addresses[argument->owner] +
                           argument->offset * parameter->element->bytes;
        void *field = memory_at(memory, address + parameter->offset);
        if (parameter->is_pointer)
            memcpy(field, &pointer, sizeof pointer);
        else
            memcpy(field, &argument->bits, parameter->element->bytes);
    }
    return address != 0;
}

static bool add_thread(struct memory *memory, const struct launch *launch, int thread)
{
    struct plan *plan = memory->plan;
    struct request scratch = {launch->scratch_bytes, LINE, 0, true};
    struct request stack = {GUEST_STACK_BYTES, LINE, 0, true};
    if (scratch.bytes)
        plan->scratch[thread] =
            add_region(memory, g_strdup("scratch"), scratch, NULL, launch->guard_start);
    uint32_t address = add_region(memory, g_strdup("the stack"), stack, NULL, false);
    plan->stack_ends[thread] = address + GUEST_STACK_BYTES;
    return address != 0;
}

static bool map_file(struct memory *memory)
{
    memory->file = memfd_create("trihex-memory", MFD_CLOEXEC);
    if (memory->file < 0 || ftruncate(memory->file, PLAN_SPACE) != 0)
        return false;
    void *mapping = mmap(NULL, PLAN_SPACE, PROT_READ | PROT_WRITE, MAP_SHARED, memory->file, 0);
    memory->plan = mapping == MAP_FAILED ? NULL : mapping;
    return memory->plan != NULL;
}

bool memory_lay_out(struct memory *memory, const struct launch *launch, GError **error)
{
    const struct test_case *test = launch->test;
    *memory = (struct memory){.regions = g_array_new(false, false, sizeof(struct region)),
                              .buffer_addresses = g_new0(uint32_t, test->argument_count)};
    if (!map_file(memory))
        return sim_fail(error, "trihex", "cannot map the guest's memory: %s%s", g_strerror(errno),
                        errno == EFBIG ? "; it counts as a file for `ulimit -f`" : "");

    struct plan *plan = memory->plan;
    size_t mappings = test->argument_count + 1 + 2 * (size_t)launch->threads;
    plan->bytes = round_up(sizeof *plan + mappings * sizeof *plan->mappings, GUEST_PAGE);
    memcpy(plan->grid, test->grid, sizeof plan->grid);
    plan->threads = launch->threads;
    plan->is_silent = launch->is_silent;
    memory->next_page = PLAN_ADDRESS + plan->bytes;

    bool fits = add_buffers(memory, launch) && add_arguments(memory, launch);
    for (int thread = 0; fits && thread < launch->threads; thread++)
        fits = add_thread(memory, launch, thread);
    return fits || sim_fail(error, test->path,
                            "the buffers and scratch, with %d MiB between them, pass the limit of "
                            "%u MiB",
                            GAP >> 20, PLAN_SPACE >> 20);
}

static const struct region *region_at(const struct memory *memory, unsigned index)
{
    return &g_array_index(memory->regions, struct region, index);
}

void memory_clear(struct memory *memory)
{
    for (unsigned i = 0; i < memory->regions->len; i++)
        g_free(region_at(memory, i)->name);
    g_array_unref(memory->regions);
    g_free(memory->buffer_addresses);
    if (memory->plan)
        munmap(memory->plan, PLAN_SPACE);
    if (memory->file >= 0)
        close(memory->file);
}

static uint32_t distance(const struct region *region, uint32_t address)
{
    if (address < region->address)
        return region->address - address;
    return address - region->address < region->bytes
               ? 0
               : address - region->address - region->bytes + 1;
}

char *memory_describe(const struct memory *memory, uint32_t address)
{
    const struct region *region = region_at(memory, 0);
    for (unsigned i = 1; i < memory->regions->len; i++)
        if (distance(region_at(memory, i), address) < distance(region, address))
            region = region_at(memory, i);
    if (distance(region, address) > GAP)
        return g_strdup_printf("address 0x%08x, far from every buffer", address);
    const char *where = address < region->address   ? "before the start"
                        : distance(region, address) ? "past the end"
                                                    : NULL;
    int64_t offset = (int64_t)address - region->address;
    return where ? g_strdup_printf("byte %" G_GINT64_FORMAT " of %s, %s of its %u bytes", offset,
                                   region->name, where, region->bytes)
                 : g_strdup_printf("byte %" G_GINT64_FORMAT " of %s", offset, region->name);
}

bool memory_is_read_only(const struct memory *memory, uint32_t address)
{
    for (unsigned i = 0; i < memory->regions->len; i++) {
        const struct plan_mapping *pages = &region_at(memory, i)->pages;
        if (address - pages->address < pages->bytes)
            return !pages->is_writable;
    }
    return false;
}

static bool is_garbage(const struct memory *memory, uint32_t address)
{
    return *(uint8_t *)memory_at(memory, address) == garbage(address);
}

uint32_t memory_find_stray_store(const struct memory *memory)
{
    for (unsigned i = 0; i < memory->regions->len; i++) {
        const struct region *region = region_at(memory, i);
        const struct plan_mapping *pages = &region->pages;
        if (!pages->is_writable)
            continue;
        for (uint32_t at = region->address + region->bytes; at < pages->address + pages->bytes;
             at++)
            if (!is_garbage(memory, at))
                return at;
        for (uint32_t at = region->address - 1; at >= pages->address; at--)
            if (!is_garbage(memory, at))
                return at;
    }
    return 0;
}

uint32_t memory_stack_used(const struct memory *memory)
{
    const struct plan *plan = memory->plan;
    uint32_t most = 0;
    for (uint32_t thread = 0; thread < MIN(plan->threads, GUEST_THREADS); thread++) {
        uint32_t lowest = plan->stack_ends[thread] - GUEST_STACK_BYTES;
        while (lowest < plan->stack_at_call[thread] && is_garbage(memory, lowest))
            lowest++;
        if (lowest < plan->stack_at_call[thread])
            most = MAX(most, round_up(plan->stack_at_call[thread] - lowest, 8));
    }
    return most;
}
