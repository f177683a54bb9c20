/* Included ahead of each of newlib's files. Every allocation fails at compile time, which newlib
 * copes with, and so no allocator is linked. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdlib.h>

#define _malloc_r(reent, size) ((void *)0)
#define _calloc_r(reent, count, size) ((void *)0)
#define _realloc_r(reent, memory, size) ((void *)0)
#define _free_r(reent, memory) ((void)0)
