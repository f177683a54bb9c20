/* Prints each double on standard input in the formats that the arguments give. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void before(void)
{
    printf("%s %5d %-4x| %lld %zu\n", "start", -12, 0xabU, -1234567890123LL, sizeof(long));
}

static void after(void)
{
    fputs("end\n", stderr);
}

int main(int argc, char **argv)
{
    atexit(after);
    for (double value; fread(&value, sizeof value, 1, stdin) == 1;)
        for (int i = 1; i < argc; i++) {
            char text[2000];
            snprintf(text, sizeof text, argv[i], value);
            puts(text);
        }
    return 7;
}
