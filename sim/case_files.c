/* Finds cases, and opens their files. */
#include "sim/case.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

GBytes *case_file(const char *path, GError **error)
{
    /* Without O_NONBLOCK, a named pipe would hang here. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        sim_fail(error, path, "cannot read the file: %s", g_strerror(errno));
        return NULL;
    }
    struct stat status;
    g_autoptr(GMappedFile) file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)
                                      ? g_mapped_file_new_from_fd(descriptor, false, NULL)
                                      : NULL;
    close(descriptor);
    if (!file)
        sim_fail(error, path, "cannot read the file: it is not a regular file");
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct search {
    bool (*wants)(const char *name);
    GHashTable *seen; /* keeps links from leading in a circle */
    GPtrArray *found;
};

static bool search_folder(const struct search *search, const char *path, GError **error)
{
    char *real = realpath(path, NULL);
    if (real && !g_hash_table_add(search->seen, real))
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return sim_fail(error, path, "cannot read it: %s", g_strerror(errno));

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        if (*name != '.')
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR)) {
            if (!search_folder(search, child, error))
                return false;
        } else if (search->wants(names->pdata[i])) {
            g_ptr_array_add(search->found, g_steal_pointer(&child));
        }
    }
    return true;
}

bool find_files(const char *folder, bool (*wants)(const char *name), GPtrArray *found,
                GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    return search_folder(&(struct search){wants, seen, found}, folder, error);
}

static bool is_case_name(const char *name)
{
    return g_str_equal(name, "case.json");
}

bool find_cases(const char *path, GPtrArray *found, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_ptr_array_add(found, g_strdup(path));
        return true;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(path, is_case_name, files, error))
        return false;
    for (unsigned i = 0; i < files->len; i++)
        g_ptr_array_add(found, g_path_get_dirname(files->pdata[i]));
    return files->len > 0 || sim_fail(error, path, "there is no case.json under this folder");
}
