#include "toolchain/crash.h"

#include "toolchain/files.h"

#include <llvm-c/ErrorHandling.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { BIG_STACK_BYTES = 512 << 20, HANDLER_STACK_BYTES = 128 << 10 };

static void say(const char *text)
{
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, text, strlen(text));
}

static _Noreturn void crash(const char *reason)
{
    say("trihex: internal error: ");
    say(reason);
    say("\n" HOW_TO_REPORT);
    remove_temporaries();
    _exit(STATUS_INTERNAL);
}

static void on_fault(int signal)
{
    crash(sigdescr_np(signal));
}

static void on_interrupt(int signal)
{
    remove_temporaries();
    raise(signal);
}

static void handle(int signal, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    struct sigaction before;
    /* Leave a signal to nohup, or to a sanitizer, if it was there first. */
    if (sigaction(signal, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(signal, &action, NULL);
}

void install_signal_handlers(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        handle(faults[i], on_fault);
    for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++)
        handle(interrupts[i], on_interrupt);
    /* Past `ulimit -f` a write then fails as on a full disk, also in the tools that we start, which
     * would replace a handler. */
    sigset_t file_size;
    sigemptyset(&file_size);
    sigaddset(&file_size, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &file_size, NULL);
    LLVMInstallFatalErrorHandler(crash);
}

struct call {
    void (*work)(void *context);
    void *context;
};

static void *run_call(void *argument)
{
    const struct call *call = argument;
    g_autofree void *memory = g_malloc(HANDLER_STACK_BYTES);
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = HANDLER_STACK_BYTES}, &before);
    call->work(call->context);
    sigaltstack(&before, NULL);
    return NULL;
}

bool call_on_big_stack(void (*work)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_t thread;
    struct call call = {work, context};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, BIG_STACK_BYTES);
    bool started = pthread_create(&thread, &attributes, run_call, &call) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    return started;
}
