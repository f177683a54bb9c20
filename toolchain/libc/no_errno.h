/* Included ahead of each of libm's files. Kernels have no writable globals, so what would be stored
 * in errno or signgam goes to a temporary. */
#include <errno.h>
#include <reent.h>

#undef errno
#define errno (*(int[]){0})
#undef _REENT_SIGNGAM
#define _REENT_SIGNGAM(reent) (*(int[]){0})
