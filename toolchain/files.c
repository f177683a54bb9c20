#include "toolchain/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool system_error(GError **error, const char *path, const char *action)
{
    return set_error(error, STATUS_FAILED, path, "cannot %s: %s", action, g_strerror(errno));
}

static bool is_standard_stream(const char *path)
{
    return g_str_equal(path, "-");
}

GBytes *read_file_up_to(const char *path, size_t limit, GError **error)
{
    FILE *file = is_standard_stream(path) ? stdin : fopen(path, "rbe");
    if (!file) {
        system_error(error, path, "read the file");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[1 << 16];
    while (text->len <= limit && !feof(file) && !ferror(file))
        g_string_append_len(text, piece, (gssize)fread(piece, 1, sizeof piece, file));
    bool ok = !ferror(file) || system_error(error, path, "read the file");
    if (ok && text->len > limit)
        ok = set_error(error, STATUS_FAILED, path, "the file is larger than the limit of %zu MiB",
                       limit >> 20);
    if (file != stdin)
        fclose(file);
    return ok ? g_string_free_to_bytes(g_steal_pointer(&text)) : NULL;
}

GBytes *read_file(const char *path, GError **error)
{
    /* Nothing larger fits beside a program in Hexagon's address space. */
    return read_file_up_to(path, (size_t)2 << 30, error);
}

static bool write_and_close(int descriptor, GBytes *bytes)
{
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!file)
        return false;
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    bool written = size == 0 || fwrite(data, size, 1, file) == 1;
    return fclose(file) == 0 && written;
}

/* A rename would replace a device, a pipe or a link instead of writing to it. */
static bool is_replaceable(const char *path)
{
    struct stat status;
    return !is_standard_stream(path) && (lstat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static int output_mode(const struct output *output)
{
    return output->is_executable ? 0777 : 0666;
}

static bool write_in_place(const struct output *output, GError **error)
{
    fflush(stdout);
    int descriptor =
        is_standard_stream(output->path)
            ? dup(STDOUT_FILENO)
            : open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, output_mode(output));
    return write_and_close(descriptor, output->bytes) ||
           system_error(error, output->path, "write the file");
}

static bool write_draft(const struct output *output, char **draft, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    *draft = g_build_filename(folder, ".trihex-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(*draft, O_WRONLY | O_CLOEXEC, output_mode(output));
    return write_and_close(descriptor, output->bytes) ||
           system_error(error, output->path, "write the file");
}

static bool replace_files(const struct output *outputs, size_t count, GError **error)
{
    g_autofree char **drafts = g_new0(char *, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        if (is_replaceable(outputs[i].path))
            ok = write_draft(&outputs[i], &drafts[i], error);
    for (size_t i = 0; i < count; i++) {
        if (!drafts[i])
            continue;
        if (ok && rename(drafts[i], outputs[i].path) != 0)
            ok = system_error(error, outputs[i].path, "write the file");
        if (!ok)
            unlink(drafts[i]);
        g_free(drafts[i]);
    }
    return ok;
}

bool write_files(const struct output *outputs, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!is_replaceable(outputs[i].path) && !write_in_place(&outputs[i], error))
            return false;

    /* An interrupt waits, so that it leaves no draft behind. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = replace_files(outputs, count, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

bool write_file(const char *path, const void *data, size_t size, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    return write_files(&(struct output){.path = path, .bytes = bytes}, 1, error);
}

char *path_stem(const char *path)
{
    char *stem = g_path_get_basename(path);
    char *dot = strrchr(stem, '.');
    if (dot && dot != stem)
        *dot = '\0';
    return stem;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Global because signal handlers must find it. */
static struct {
    char folder[PATH_MAX];
    volatile pid_t owner;
    int count;
} temporaries;

G_LOCK_DEFINE_STATIC(temporaries);

char *temporary_path(const char *name, GError **error)
{
    G_LOCK(temporaries);
    if (temporaries.owner != getpid()) {
        g_snprintf(temporaries.folder, PATH_MAX, "%s/trihex-XXXXXX", g_get_tmp_dir());
        temporaries.owner = getpid();
        if (!g_mkdtemp(temporaries.folder))
            temporaries.owner = 0;
    }
    g_autofree char *folder = g_strdup_printf("%s/%d", temporaries.folder, temporaries.count++);
    bool ok = temporaries.owner != 0 && mkdir(folder, 0700) == 0;
    if (!ok)
        system_error(error, g_get_tmp_dir(), "make a temporary folder");
    G_UNLOCK(temporaries);
    return ok ? g_build_filename(folder, name, NULL) : NULL;
}

/* Only system calls, since signal handlers come here. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[1024];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;)
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *entry = entries + at + offsetof(struct dirent64, d_name);
            if (!g_str_equal(entry, ".") && !g_str_equal(entry, ".."))
                remove_tree(folder, entry);
        }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_temporaries(void)
{
    if (temporaries.owner != getpid())
        return;
    /* A tool that is still running may add a file while the folder is being emptied. */
    for (int tries = 0; tries < 4 && access(temporaries.folder, F_OK) == 0; tries++)
        remove_tree(AT_FDCWD, temporaries.folder);
    temporaries.owner = 0;
}
