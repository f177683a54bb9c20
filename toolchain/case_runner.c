#include "toolchain/case_runner.h"

#include "sim/guest/plan.h"
#include "toolchain/files.h"
#include "toolchain/link.h"
#include "toolchain/paths.h"

#include <inttypes.h>
#include <stdio.h>

/* What the harness's print callback adds to the kernel's own stack. */
enum { PRINT_STACK_BYTES = 64 };

bool number_option(const char *command, const char *name, uint64_t least, uint64_t most,
                   uint64_t *value)
{
    if (g_ascii_string_to_unsigned(optarg, 10, least, most, value, NULL))
        return true;
    usage_error(command, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                least, most, optarg);
    return false;
}

bool runner_option(struct runner *runner, int option, char **argv)
{
    switch (option) {
    case OPTION_QEMU:
        runner->other_qemu = optarg;
        return true;
    case OPTION_MISALIGN:
        runner->misalign = true;
        return true;
    case OPTION_COLD:
        runner->is_cold = true;
        return true;
    case OPTION_PACKET_LIMIT:
        return number_option(argv[0], "--packet-limit", 0, INT64_MAX, &runner->packet_limit);
    case OPTION_THREADS:
        return number_option(argv[0], "--threads", 1, GUEST_THREADS, &runner->threads);
    default:
        return target_option(&runner->target, option, argv);
    }
}

bool runner_load(struct runner *runner, GError **error)
{
    if (runner->is_cold && runner->other_qemu)
        return set_error(error, STATUS_USAGE, NULL,
                         "--cold needs packet counts, which --qemu leaves out");
    if (!target_load(&runner->target, error))
        return false;
    runner->own_qemu = tree_path("libexec/trihex/qemu-hexagon");
    runner->plugin = tree_path("libexec/trihex/packets.so");
    runner->simulator = (struct simulator){.qemu = runner->other_qemu,
                                           .packet_limit = runner->packet_limit,
                                           .timing = &runner->target.board.timing,
                                           .is_cold = runner->is_cold};
    if (!runner->other_qemu) {
        runner->simulator.qemu = runner->own_qemu;
        runner->simulator.plugin = runner->plugin;
        runner->simulator.arch = runner->target.board.arch;
    }
    g_autofree char *found = g_find_program_in_path(runner->simulator.qemu);
    return found || set_error(error, STATUS_FAILED, runner->simulator.qemu,
                              "cannot start QEMU: there is no such program");
}

void runner_clear(struct runner *runner)
{
    target_clear(&runner->target);
    g_free(runner->own_qemu);
    g_free(runner->plugin);
}

bool adopt_sim_error(GError **error)
{
    if (error && *error && (*error)->domain == SIM_ERROR) {
        (*error)->domain = TRIHEX_ERROR;
        (*error)->code = STATUS_FAILED;
    }
    return false;
}

static struct kernel *case_kernel(const struct test_case *test, const struct target *target,
                                  bool line_tables, GError **error)
{
    g_autoptr(GBytes) text = read_source(test->kernel_path, error);
    if (!text)
        return NULL;
    struct compile_request request = {.path = test->kernel_path,
                                      .entry = test->entry,
                                      .target = target,
                                      .line_tables = line_tables,
                                      .text = text};
    return kernel_load(&request, error);
}

bool bind_arguments(struct test_case *test, const struct interface *interface, bool with_answers,
                    GError **error)
{
    g_autofree struct parameter *parameters = g_new(struct parameter, interface->argument_count);
    for (int i = 0; i < interface->argument_count; i++) {
        const struct argument *argument = &interface->arguments[i];
        parameters[i] =
            (struct parameter){element_named(type_name(argument->type)), argument->is_pointer,
                               argument->is_written, argument->divisibility, argument->offset};
        if (!parameters[i].element)
            return set_error(error, STATUS_FAILED, test->path,
                             "a case cannot describe the type of argument '%s'", argument->name);
    }
    return case_bind(test, parameters, interface->argument_count, with_answers, error) ||
           adopt_sim_error(error);
}

static bool link_with_harness(struct prepared_case *prepared, GError **error)
{
    g_autofree char *object = temporary_path("kernel.o", error);
    if (!object ||
        !write_files(&(struct output){.path = object, .bytes = prepared->kernel->output}, 1, error))
        return false;
    prepared->program = temporary_path("kernel.elf", error);
    g_autofree char *harness = tree_path("lib/trihex/harness.o");
    g_autofree char *script = tree_path("lib/trihex/harness.ld");
    g_autofree char *entry =
        g_strdup_printf("--defsym=harness_kernel=\"%s_run\"", prepared->kernel->symbol);
    const char *inputs[] = {harness, object, "-T", script, entry, NULL};
    return prepared->program && link_program(inputs, prepared->program, error);
}

bool prepare_case(const struct runner *runner, const char *path, enum purpose purpose,
                  struct prepared_case *prepared, GError **error)
{
    *prepared = (struct prepared_case){.test = case_read(path, error)};
    if (!prepared->test)
        return adopt_sim_error(error);
    fputs(prepared->test->warnings->str, stderr);
    prepared->kernel = case_kernel(prepared->test, &runner->target, purpose == FOR_PROFILE, error);
    if (!prepared->kernel)
        return false;
    const struct interface *interface = &prepared->kernel->interface;
    if (!bind_arguments(prepared->test, interface, purpose == FOR_CHECK, error) ||
        !link_with_harness(prepared, error))
        return false;
    prepared->launch = (struct launch){.test = prepared->test,
                                       .simulator = &runner->simulator,
                                       .program = prepared->program,
                                       .argument_bytes = interface->argument_bytes,
                                       .scratch_bytes = interface->scratch_bytes,
                                       .threads = interface->is_serial ? 1 : (int)runner->threads,
                                       .misalign = runner->misalign};
    return true;
}

void prepared_case_clear(struct prepared_case *prepared)
{
    case_free(prepared->test);
    kernel_free(prepared->kernel);
    g_free(prepared->program);
}

bool launch_prepared(const struct prepared_case *prepared, struct outcome *outcome, GError **error)
{
    if (!launch_case(&prepared->launch, outcome, error))
        return adopt_sim_error(error);
    if (outcome->stack_bytes <= prepared->kernel->stack_bytes + PRINT_STACK_BYTES)
        return true;
    outcome_clear(outcome);
    return set_error(error, STATUS_INTERNAL, prepared->test->path,
                     "the kernel used %" PRId64 " bytes of stack, but its header promises %" PRId64,
                     outcome->stack_bytes, prepared->kernel->stack_bytes);
}

json_t *measurements(const struct prepared_case *prepared, const struct outcome *outcome)
{
    json_t *object = json_object();
    if (outcome->counts)
        counts_to_json(outcome->counts, object);
    json_object_set_new(object, "text_bytes", json_integer(prepared->kernel->text_bytes));
    json_object_set_new(object, "stack_bytes", json_integer(outcome->stack_bytes));
    json_object_set_new(object, "scratch_bytes",
                        json_integer(prepared->kernel->interface.scratch_bytes));
    return object;
}
