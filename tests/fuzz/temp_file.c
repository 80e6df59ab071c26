#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

static char *directory, *path;
static int descriptor;

static void remove_temp_file(void)
{
    unlink(path);
    rmdir(directory);
}

const char *write_temp_file(const uint8_t *data, size_t size)
{
    if (!directory) {
        directory = g_dir_make_tmp("eds-fuzz-XXXXXX", NULL);
        path = g_build_filename(directory, "input", NULL);
        descriptor = open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
        atexit(remove_temp_file);
    }
    if (pwrite(descriptor, data, size, 0) != (ssize_t)size || ftruncate(descriptor, (off_t)size) != 0)
        g_error("cannot write %s", path);
    return path;
}
