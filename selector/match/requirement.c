#include "selector/match/requirement.h"

#include <string.h>

#define LOWER_ALNUM G_CSET_a_2_z G_CSET_DIGITS
#define NAME_SYNTAX "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"

enum { MAX_NAME_LENGTH = 63, MAX_PREFIX_LENGTH = 253 };

typedef struct {
    Atom key;
    Operator op;
    Atom *values;
    size_t value_count;
    int64_t integer_value; /* values[0], for Gt and Lt */
} Requirement;

static const char *const OPERATOR_NAMES[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", NULL};

/* Returns true if the first `length` characters are allowed, and the first and last of them are alphanumeric. */
static bool is_valid_segment(const char *text, size_t length, const char *allowed_characters)
{
    return length > 0 && strspn(text, allowed_characters) >= length && g_ascii_isalnum(text[0]) &&
           g_ascii_isalnum(text[length - 1]);
}

static bool is_valid_name(const char *text)
{
    return strlen(text) <= MAX_NAME_LENGTH && is_valid_segment(text, strlen(text), G_CSET_A_2_Z LOWER_ALNUM "-_.");
}

/* Returns true if the part of `key` before the first slash is a DNS subdomain. */
static bool has_valid_prefix(const char *key)
{
    for (const char *segment = key;; segment++) {
        size_t length = strcspn(segment, "./");
        if (!is_valid_segment(segment, length, LOWER_ALNUM "-"))
            return false;
        segment += length;
        if (*segment != '.')
            return segment - key <= MAX_PREFIX_LENGTH;
    }
}

bool validate_label_key(const char *text, GError **err)
{
    const char *slash = strchr(text, '/');
    return (slash ? has_valid_prefix(text) && is_valid_name(slash + 1) : is_valid_name(text)) ||
           error_set(err, "expected a label key: an optional DNS name and '/', then " NAME_SYNTAX);
}

bool validate_label_value(const char *text, GError **err)
{
    return !*text || is_valid_name(text) || error_set(err, "expected a label value: empty, or " NAME_SYNTAX);
}

bool validate_namespace(const char *text, GError **err)
{
    return (strlen(text) <= MAX_NAME_LENGTH && is_valid_segment(text, strlen(text), LOWER_ALNUM "-")) ||
           error_set(err, "expected a namespace name: at most 63 lowercase letters, digits and '-', starting and "
                          "ending with a letter or digit");
}

static bool validate_strings(GStrv strings, const char *field, StringValidator *validate, GError **err)
{
    for (size_t i = 0; strings[i]; i++)
        if (!validate(strings[i], err))
            return error_prepend_path(err, "%s[%zu]", field, i);
    return true;
}

GStrv read_string_array(const json_t *object, const char *field, StringValidator *validate, GError **err)
{
    json_t *array = NULL;
    if (!field_read_strings(object, field, &array, err))
        return NULL;
    g_auto(GStrv) strings = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        strings[i] = g_strdup(json_string_value(json_array_get(array, i)));
    return !validate || validate_strings(strings, field, validate, err) ? g_steal_pointer(&strings) : NULL;
}

bool parse_int64(const char *text, int64_t *out)
{
    return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, out, NULL);
}

bool validate_object_fields(ParseMode mode, const json_t *object, const char *const *known_fields, GError **err)
{
    return (mode == PARSE_LENIENT && json_is_object(object)) || field_validate_keys(object, known_fields, err);
}

static void requirement_clear(void *data)
{
    Requirement *requirement = data;
    atom_unref(requirement->key);
    for (size_t i = 0; i < requirement->value_count; i++)
        atom_unref(requirement->values[i]);
    g_free((void *)requirement->values);
}

Requirements *requirements_new(void)
{
    Requirements *requirements = g_array_new(false, false, sizeof(Requirement));
    g_array_set_clear_func(requirements, requirement_clear);
    return requirements;
}

void requirements_add(Requirements *requirements, const char *key, Operator op, const char *const *values)
{
    size_t value_count = g_strv_length((char **)values);
    Requirement requirement = {atom_new(key), op, g_new(Atom, value_count), value_count};
    for (size_t i = 0; i < value_count; i++)
        requirement.values[i] = atom_new(values[i]);
    if (op >= OP_GT)
        parse_int64(values[0], &requirement.integer_value);
    g_array_append_val(requirements, requirement);
}

static bool validate_values(Operator op, GStrv values, RequirementKind kind, GError **err)
{
    size_t value_count = g_strv_length(values);
    int64_t integer_value = 0;
    if (kind == REQUIREMENT_NODE_FIELD)
        return value_count == 1 || error_set(err, "expected exactly one node name");
    if (op <= OP_NOT_IN)
        return value_count > 0 || error_set(err, "operator %s requires at least one value", OPERATOR_NAMES[op]);
    if (op <= OP_DOES_NOT_EXIST)
        return value_count == 0 || error_set(err, "operator %s does not accept values", OPERATOR_NAMES[op]);
    return (value_count == 1 && parse_int64(values[0], &integer_value)) ||
           error_set(err, "operator %s requires exactly one integer value", OPERATOR_NAMES[op]);
}

static bool validate_and_add_requirement(Requirements *requirements, const char *key, const char *operator_name,
                                         GStrv values, RequirementKind kind, GError **err)
{
    static const struct {
        Operator last_operator;
        const char *names;
    } valid_operators[] = {
        [REQUIREMENT_LABEL_SELECTOR] = {OP_DOES_NOT_EXIST, "In, NotIn, Exists, DoesNotExist"},
        [REQUIREMENT_NODE_LABEL] = {OP_LT, "In, NotIn, Exists, DoesNotExist, Gt, Lt"},
        [REQUIREMENT_NODE_FIELD] = {OP_NOT_IN, "In, NotIn"},
    };
    bool is_node_field = kind == REQUIREMENT_NODE_FIELD;
    if (!(is_node_field ? g_str_equal(key, "metadata.name") || error_set(err, "expected metadata.name")
                        : validate_label_key(key, err)))
        return error_prepend_path(err, "key");
    Operator op = OP_IN;
    while (!g_str_equal(operator_name, OPERATOR_NAMES[op])) {
        if (op++ == valid_operators[kind].last_operator) {
            error_set(err, "expected one of %s", valid_operators[kind].names);
            return error_prepend_path(err, "operator");
        }
    }
    if (!validate_values(op, values, kind, err))
        return error_prepend_path(err, "values");
    if (!is_node_field && !validate_strings(values, "values", validate_label_value, err))
        return false;
    requirements_add(requirements, key, op, (const char *const *)values);
    return true;
}

static bool read_requirement(Requirements *requirements, const json_t *entry, RequirementKind kind, ParseMode mode,
                             GError **err)
{
    const char *key = "";
    const char *operator_name = "";
    if (!validate_object_fields(mode, entry, NAMES("key", "operator", "values"), err) ||
        !field_read_string(entry, "key", &key, err) || !field_read_string(entry, "operator", &operator_name, err))
        return false;
    g_auto(GStrv) values = read_string_array(entry, "values", NULL, err);
    if (!values)
        return false;
    if (mode == PARSE_STRICT || kind == REQUIREMENT_LABEL_SELECTOR)
        return validate_and_add_requirement(requirements, key, operator_name, values, kind, err);
    if (!validate_and_add_requirement(requirements, key, operator_name, values, kind, NULL))
        requirements_add(requirements, key, OP_IN, NAMES(NULL)); /* In with no values never matches */
    return true;
}

bool requirements_read(Requirements *requirements, const json_t *object, const char *field, RequirementKind kind,
                       ParseMode mode, GError **err)
{
    json_t *entries = NULL;
    if (!field_read_array(object, field, &entries, err))
        return false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!read_requirement(requirements, json_array_get(entries, i), kind, mode, err))
            return error_prepend_path(err, "%s[%zu]", field, i);
    return true;
}

static bool read_match_labels(Requirements *requirements, const json_t *selector, GError **err)
{
    g_auto(Labels) labels = {0};
    if (!field_read_labels(selector, "matchLabels", &labels, err))
        return false;
    for (size_t i = 0; i < labels.count; i++) {
        const Label *label = &labels.items[i];
        if (!validate_label_key(label->key, err) || !validate_label_value(label->value, err))
            return error_prepend_path(err, "matchLabels.%s", label->key);
        requirements_add(requirements, label->key, OP_IN, NAMES(label->value));
    }
    return true;
}

Requirements *requirements_parse_selector(const json_t *selector, ParseMode mode, GError **err)
{
    g_autoptr(GArray) requirements = requirements_new();
    bool valid = validate_object_fields(mode, selector, NAMES("matchLabels", "matchExpressions"), err) &&
                 read_match_labels(requirements, selector, err) &&
                 requirements_read(requirements, selector, "matchExpressions", REQUIREMENT_LABEL_SELECTOR, mode, err);
    return valid ? g_steal_pointer(&requirements) : NULL;
}

static bool contains_value(const Requirement *requirement, Atom value)
{
    for (size_t i = 0; i < requirement->value_count; i++)
        if (requirement->values[i] == value)
            return true;
    return false;
}

static bool requirement_matches(const Requirement *requirement, const Labels *labels)
{
    Atom value = labels_get(labels, requirement->key);
    int64_t integer_value = 0;
    switch (requirement->op) {
    case OP_IN:
        return contains_value(requirement, value);
    case OP_NOT_IN:
        return !contains_value(requirement, value);
    case OP_EXISTS:
        return value != NULL;
    case OP_DOES_NOT_EXIST:
        return value == NULL;
    case OP_GT:
        return parse_int64(value, &integer_value) && integer_value > requirement->integer_value;
    case OP_LT:
        return parse_int64(value, &integer_value) && integer_value < requirement->integer_value;
    }
    g_assert_not_reached();
}

bool requirements_match(const Requirements *requirements, const Labels *labels)
{
    for (size_t i = 0; i < requirements->len; i++)
        if (!requirement_matches(&g_array_index(requirements, Requirement, i), labels))
            return false;
    return true;
}

bool requirements_require_label(const Requirements *requirements)
{
    return !requirements_match(requirements, &(Labels){0});
}

static void append_requirement(GString *text, const Requirement *requirement)
{
    static const char *const operator_symbols[] = {
        [OP_IN] = "=", [OP_NOT_IN] = "!=", [OP_EXISTS] = "", [OP_DOES_NOT_EXIST] = "", [OP_GT] = ">", [OP_LT] = "<"};
    bool is_set = requirement->value_count > 1;
    g_string_append_printf(text, "%s%s", requirement->op == OP_DOES_NOT_EXIST ? "!" : "", requirement->key);
    if (is_set)
        g_string_append(text, requirement->op == OP_IN ? " in (" : " notin (");
    else
        g_string_append(text, operator_symbols[requirement->op]);
    for (size_t i = 0; i < requirement->value_count; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? "," : "", requirement->values[i]);
    if (is_set)
        g_string_append_c(text, ')');
}

char *requirements_format(const Requirements *requirements, const Labels *labels)
{
    GString *text = g_string_new("");
    for (size_t i = 0; i < requirements->len; i++) {
        const Requirement *requirement = &g_array_index(requirements, Requirement, i);
        if (labels && (text->len > 0 || requirement_matches(requirement, labels)))
            continue;
        if (text->len > 0)
            g_string_append_c(text, ',');
        append_requirement(text, requirement);
    }
    return g_string_free(text, false);
}
