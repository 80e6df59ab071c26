/* Validates the Settings of one EDS. A Setting is invalid if it is malformed, or if a node matches both it and a newer
 * Setting. */
#pragma once

#include "model/node.h"

#include <jansson.h>

typedef struct SettingValidator SettingValidator;

SettingValidator *setting_validator_new(void);
void setting_validator_free(SettingValidator *validator);

/* Replaces the Settings with `objects`, an array of Setting objects without a status, and removes all nodes. */
void setting_validator_reset(SettingValidator *validator, json_t *objects);

/* Records the current `labels` of the node `name`; NULL removes the node. Returns true if a Setting's status may have
 * changed. */
bool setting_validator_update_node(SettingValidator *validator, Atom name, const Labels *labels);

/* Returns a new array of the Setting objects, in which each invalid one is a copy with the status `error`. Stores its
 * error message in the object `errors`, keyed by the Setting's name. */
json_t *setting_validator_get_results(const SettingValidator *validator, json_t *errors);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SettingValidator, setting_validator_free)
