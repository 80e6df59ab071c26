/* Predicates for strings from flags, environment variables and files. Every function accepts NULL. */
#pragma once

#include <stdbool.h>

/* Returns true if `text` is neither NULL nor empty. */
bool string_is_set(const char *text);

/* Both accept the values of Go's strconv.ParseBool, and return false for any other string. */
bool string_is_true(const char *text);
bool string_is_false(const char *text);
