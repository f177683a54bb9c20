/* Start-up and system calls for a Linux-user program, which is what `trihex sim` runs. */
#include "linux.h"
#include "start.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/types.h>

enum { LINUX_OPENAT = 56, LINUX_CLOSE = 57, LINUX_LLSEEK = 62, CURRENT_FOLDER = -100 };
enum { LINUX_CREAT = 0100, LINUX_EXCL = 0200, LINUX_TRUNC = 01000, LINUX_APPEND = 02000 };

extern int errno; /* newlib's wrappers copy it to the one that <errno.h> names */

/* The stack starts with argc, then argv. */
__asm__(".section .text._start,\"ax\",@progbits\n"
        ".globl _start\n"
        ".type _start,@function\n"
        "_start:\n"
        "{ r0 = memw(r29); r1 = add(r29, #4); r29 = and(r29, #-8); r30 = #0 }\n"
        "jump trihex_call_main\n"
        ".size _start, . - _start\n"
        ".text\n");

static int result_of(int32_t answer)
{
    if (answer >= 0)
        return answer;
    errno = -answer;
    return -1;
}

_Noreturn void _exit(int status)
{
    linux_exit(status);
}

int _open(const char *path, int flags, int mode)
{
    uint32_t linux_flags = (flags & O_ACCMODE) | (flags & O_CREAT ? LINUX_CREAT : 0) |
                           (flags & O_EXCL ? LINUX_EXCL : 0) | (flags & O_TRUNC ? LINUX_TRUNC : 0) |
                           (flags & O_APPEND ? LINUX_APPEND : 0);
    return result_of(
        linux_call(LINUX_OPENAT, CURRENT_FOLDER, (uintptr_t)path, linux_flags, mode, 0));
}

int _close(int file)
{
    return result_of(linux_call(LINUX_CLOSE, file, 0, 0, 0, 0));
}

off_t _lseek(int file, off_t offset, int from)
{
    int64_t place = 0;
    int32_t answer = linux_call(LINUX_LLSEEK, file, offset >> 31, offset, (uintptr_t)&place, from);
    return result_of(answer) < 0 ? -1 : (off_t)place;
}

int _read(int file, void *bytes, size_t count)
{
    return result_of(linux_call(LINUX_READ, file, (uintptr_t)bytes, count, 0, 0));
}

int _write(int file, const void *bytes, size_t count)
{
    return result_of(linux_call(LINUX_WRITE, file, (uintptr_t)bytes, count, 0, 0));
}

void trihex_board_run(void *stack_ends, trihex_work *work, void *job, uint32_t count)
{
    trihex_linux_run(stack_ends, work, job, count);
}
