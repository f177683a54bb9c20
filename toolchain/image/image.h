/* The steps of `trihex image`, in order. Each adds to `struct image`, and works in its folder. */
#ifndef TRIHEX_IMAGE_H
#define TRIHEX_IMAGE_H

#include "toolchain/compile.h"
#include "toolchain/object.h"

enum image_kind { IMAGE_LIB, IMAGE_SO, IMAGE_SIM, IMAGE_BOOT };

struct image_request {
    enum image_kind kind;
    const struct target *target;
    const char *name;   /* an identifier: of the header, its macros and the self-test */
    const char *prefix; /* for the kernels that are named after their functions */
    const char *soname; /* of a shared object */
    GPtrArray *inputs, *case_paths, *c_flags;
    bool line_tables;
    int threads;          /* of a program */
    uint64_t stack_bytes; /* for each of them */
};

struct image_kernel {
    const char *path, *entry, *symbol;
    GBytes *text;    /* TTIR or an object */
    bool is_private; /* only the self-test calls it */
    struct kernel *compiled;
    const char *object_path;
};

struct image {
    const struct image_request *request;
    const char *folder; /* temporary */
    GStringChunk *strings;

    GPtrArray *kernels;
    GPtrArray *sources, *objects, *archives; /* paths; compiled sources join the objects */
    GPtrArray *cases, *case_kernels;         /* struct test_case, and its struct image_kernel */
    int64_t scratch_bytes, stack_bytes;      /* the most that a kernel needs */

    GBytes *header, *output, *flat_binary, *map;
    GBytes *linked; /* `output`, or for a library one object with all its members */
};

/* image.c */
bool image_start(struct image *image, const struct image_request *request, GError **error);
void image_clear(struct image *image);
bool image_is_program(const struct image_request *request);
/* These strings last as long as the image. */
const char *image_format(struct image *image, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *image_tree_path(struct image *image, const char *relative);
/* Writes a file in the folder, and returns its path. */
const char *image_put(struct image *image, const char *name, GBytes *bytes, GError **error);
/* Takes the names of the folder and of trihex's own tree out of a map or a message. */
char *image_tidy_paths(const struct image *image, const char *text);

/* inputs.c: sorts the inputs, reads the cases, and compiles the kernels of both. */
bool image_read_inputs(struct image *image, GError **error);

/* sources.c */
bool image_write_headers(struct image *image, GError **error);
bool image_compile_sources(struct image *image, GError **error);
/* Compiles C or assembly with the NULL-ended flags, and returns the object's path. */
const char *image_compile(struct image *image, const char *source, const char *const *flags,
                          GError **error);

/* selftest.c */
bool image_add_selftest(struct image *image, GError **error);

/* routines.c */
bool image_share_routines(struct image *image, GError **error);

/* memory_map.c */
bool image_scratch_is_in_vtcm(const struct image *image);
/* Adds the macros that give boards/start the board's addresses. */
void image_define_memory_map(struct image *image, GStrvBuilder *flags);
/* Returns the script's path. */
const char *image_write_linker_script(struct image *image, GError **error);

/* kinds.c */
bool image_link(struct image *image, GError **error);

/* summary.c */
GBytes *image_notices(const struct image *image, GError **error);
char *image_table(const struct image *image);

#endif
