/* The libFuzzer entry point, and helpers for the fuzz targets. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes `data` to a file in a private temporary directory, and returns its path. The next call overwrites the file. */
const char *write_temp_file(const uint8_t *data, size_t size);
