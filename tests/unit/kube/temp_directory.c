#include "tests/unit/kube/temp_directory.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

void temp_directory_create(void)
{
    g_autofree char *directory = g_dir_make_tmp("eds-XXXXXX", NULL);
    cr_assert_eq(chdir(directory), 0);
    g_setenv("HOME", directory, true);
    g_unsetenv("KUBECONFIG");
    g_unsetenv("KUBERNETES_SERVICE_HOST");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    return remove(path);
}

void temp_directory_remove(void)
{
    nftw(g_getenv("HOME"), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void temp_directory_write_file(const char *path, const char *bytes, gssize length)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_mkdir_with_parents(directory, 0700);
    unlink(path); /* GLib calls fsync when it overwrites a file */
    cr_assert(g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_NONE, 0700, NULL), "%s", path);
}
