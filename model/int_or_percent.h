/* A node count, given as an integer or as a percentage. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int value;
    bool is_percent;
} IntOrPercent;

/* Accepts a non-negative integer, or a string such as "10%". */
bool int_or_percent_parse(const json_t *value, IntOrPercent *out, GError **err);

/* Return `count` as an integer: a percentage is applied to `total`, and rounded up or down. */
int int_or_percent_scale_up(IntOrPercent count, int total);
int int_or_percent_scale_down(IntOrPercent count, int total);
