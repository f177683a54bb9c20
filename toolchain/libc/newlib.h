/* newlib's configuration for Hexagon, in place of the one that its configure script writes. */
#ifndef __NEWLIB_H__
#define __NEWLIB_H__

#define __IEEE_LITTLE_ENDIAN
#define __SINGLE_THREAD__
#define _HAVE_LONG_DOUBLE 1
#define _LDBL_EQ_DBL 1
#define _MB_LEN_MAX 1
#define _WANT_IO_C99_FORMATS 1
#define _WANT_IO_LONG_LONG 1
#define _FVWRITE_IN_STREAMIO 1
/* Streams have no buffers, so printf gathers its output on the stack. */
#define _UNBUF_STREAM_OPT 1

#endif
