/* Reads of volatile words, as of a device's registers, whose values are dropped. */

static __attribute__((noinline)) void acknowledge(const int *is_idle, volatile int *const *status,
                                                  const volatile int *registers)
{
    if (!*is_idle)
        (void)**status;
    (void)registers[1];
}

int main(void)
{
    static volatile int registers[2];
    static int is_idle;
    volatile int *status = registers;
    __typeof__(acknowledge) *volatile call = acknowledge;
    call(&is_idle, &status, registers);
    return 0;
}
