#include "toolchain/link.h"

#include "toolchain/paths.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void die_with_parent(G_GNUC_UNUSED gpointer unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool ran_out_of_room(const char *messages)
{
    return strstr(messages, strerror(EFBIG)) || strstr(messages, strerror(ENOSPC)) ||
           strstr(messages, strerror(EDQUOT));
}

bool run_llvm_tool(const char *tool, const char *const *arguments, enum status status,
                   GError **error)
{
    g_autofree char *path = llvm_tool_path(tool);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    g_autofree char *messages = NULL;
    g_autoptr(GError) failure = NULL;
    int ending = 0;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, die_with_parent, NULL, NULL,
                      &messages, &ending, &failure))
        return set_error(error, STATUS_FAILED, NULL, "%s; trihex needs LLVM 22's %s",
                         failure->message, tool);
    if (ending != 0) {
        status = WIFEXITED(ending) ? status : STATUS_INTERNAL;
        return set_error(error, ran_out_of_room(messages) ? STATUS_FAILED : status, NULL,
                         "%s failed:\n%s", tool, g_strchomp(messages));
    }
    fputs(messages, stderr);
    return true;
}

bool link_program(const char *const *inputs, const char *output, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "-static", "--threads=1", "--gc-sections", "-o", output, NULL);
    g_strv_builder_addv(builder, (const char **)inputs);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return run_llvm_tool("ld.lld", (const char *const *)arguments, STATUS_FAILED, error);
}

bool link_self_contained(const char *const *objects, int arch, const char *const *entries,
                         const char *output, GError **error)
{
    g_autofree char *library = tree_path("lib/trihex/v%d/libtrihex.a", arch);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GStrvBuilder) keep = g_strv_builder_new();
    g_strv_builder_add_many(builder, "-r", "--threads=1", "--gc-sections", "-o", output, NULL);
    for (const char *const *entry = entries; *entry; entry++) {
        g_strv_builder_add_many(builder, "-u", *entry, NULL);
        g_strv_builder_add_many(keep, "--keep-global-symbol", *entry, NULL);
    }
    g_strv_builder_addv(builder, (const char **)objects);
    g_strv_builder_add(builder, library);
    g_auto(GStrv) link = g_strv_builder_end(builder);
    g_strv_builder_add_many(keep, "--remove-section=.comment", output, NULL);
    g_auto(GStrv) localize = g_strv_builder_end(keep);
    return run_llvm_tool("ld.lld", (const char *const *)link, STATUS_INTERNAL, error) &&
           run_llvm_tool("llvm-objcopy", (const char *const *)localize, STATUS_INTERNAL, error);
}
