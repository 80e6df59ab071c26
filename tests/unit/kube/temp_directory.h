/* A temporary directory that is the working directory and $HOME of one test. */
#pragma once

#include <glib.h>

void temp_directory_create(void);
void temp_directory_remove(void);

/* Writes an executable file, and creates its parent directories. Pass a `length` of -1 if `bytes` is NUL-terminated. */
void temp_directory_write_file(const char *path, const char *bytes, gssize length);
