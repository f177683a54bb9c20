/* Calls any function of the runtime on the operands that standard input brings, and writes the
 * results to standard output. guest.py drives it. */
#include "kernels-rt/math/math.h"
#include "sim/guest/linux.h"

enum { CHUNK_BYTES = 1 << 16 };
enum kind { WORDS, DOUBLEWORDS, REGISTERS, PAIRS };

/* Followed by each operand's bytes. */
struct request {
    void (*function)(void);
    uint32_t kind, operands, bytes;
};

static pair buffers[3][CHUNK_BYTES / sizeof(pair)];

static void transfer(uint32_t call, uint32_t file, void *data, uint32_t bytes)
{
    for (uint32_t done = 0; done < bytes;) {
        int32_t more = linux_call(call, file, (uint32_t)data + done, bytes - done, 0, 0);
        if (more <= 0)
            linux_exit(more < 0);
        done += more;
    }
}

/* Arguments go in registers, so a function that takes fewer ignores the rest. */
#define APPLY(type)                                                                                \
    for (uint32_t i = 0; i < request.bytes / sizeof(type); i++)                                    \
    ((type *)buffers[0])[i] = ((type (*)(type, type, type))request.function)(                      \
        ((type *)buffers[0])[i], ((type *)buffers[1])[i], ((type *)buffers[2])[i])

void _start(void)
{
    for (;;) {
        struct request request;
        transfer(LINUX_READ, 0, &request, sizeof request);
        for (uint32_t i = 0; i < request.operands; i++)
            transfer(LINUX_READ, 0, buffers[i], request.bytes);
        if (request.kind == WORDS)
            APPLY(uint32_t);
        else if (request.kind == DOUBLEWORDS)
            APPLY(uint64_t);
        else if (request.kind == REGISTERS)
            APPLY(vector);
        else
            APPLY(pair);
        transfer(LINUX_WRITE, 1, buffers[0], request.bytes);
    }
}
