#include "strategy/spec/query_template.h"

#include "model/error.h"

#include <string.h>

/* The regex for an empty name list. An empty regex would match every series that lacks the label. */
#define MATCH_NOTHING "[^\\s\\S]"

static const GPtrArray *get_placeholder_names(const char *placeholder, const QueryVariables *variables)
{
    if (g_str_equal(placeholder, "canaryNodes"))
        return variables->canary_nodes;
    if (g_str_equal(placeholder, "stableNodes"))
        return variables->stable_nodes;
    return g_str_equal(placeholder, "canaryPods") ? variables->canary_pods : NULL;
}

static char *build_alternation(const GPtrArray *names)
{
    GString *regex = g_string_new(names->len ? "" : MATCH_NOTHING);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *literal = g_regex_escape_string(names->pdata[i], -1);
        g_string_append(regex, i ? "|" : "");
        g_string_append(regex, literal);
    }
    return g_string_free(regex, FALSE);
}

/* Appends the expansion of the placeholder at `cursor` to `out`. Returns the position after it, or NULL if it is
 * unknown or unterminated. `open_quote` points to the opening quote of the enclosing string literal, or is NULL. */
static const char *expand_placeholder(GString *out, const char *cursor, const char *open_quote,
                                      const QueryVariables *variables)
{
    const char *end = strstr(cursor, "}}");
    g_autofree char *placeholder = g_strndup(cursor + 2, end ? (size_t)(end - cursor - 2) : 0);
    const GPtrArray *names = get_placeholder_names(g_strstrip(placeholder), variables);
    if (!end || !names)
        return NULL;
    g_autofree char *regex = build_alternation(names);
    g_autofree char *escaped = open_quote && *open_quote == '`' ? g_strdup(regex) : g_strescape(regex, NULL);
    /* In "{{ canaryNodes }}:9100", a group makes the port apply to every alternative, not only the last. */
    bool needs_group = open_quote && (open_quote + 1 != cursor || end[2] != *open_quote);
    g_string_append_printf(out, needs_group ? "(?:%s)" : "%s", escaped);
    return end + 2;
}

/* Returns the length of the comment, escape sequence or character at `cursor`. Updates `*open_quote` when a string
 * literal starts or ends. */
static size_t scan_token(const char *cursor, const char **open_quote)
{
    if (*open_quote) {
        if (*cursor == '\\' && **open_quote != '`' && cursor[1])
            return 2;
        if (*cursor == **open_quote)
            *open_quote = NULL;
        return 1;
    }
    if (strchr("\"'`", *cursor))
        *open_quote = cursor;
    return *cursor == '#' ? strcspn(cursor, "\r\n") : 1;
}

char *query_template_strip_strings_and_comments(const char *query)
{
    char *code = g_strdup(query);
    const char *open_quote = NULL;
    for (const char *cursor = query; *cursor;) {
        bool was_in_string = open_quote != NULL;
        size_t length = scan_token(cursor, &open_quote);
        if (was_in_string || open_quote || *cursor == '#')
            memset(code + (cursor - query), ' ', length);
        cursor += length;
    }
    return code;
}

char *query_template_expand(const char *query, const QueryVariables *variables, GError **err)
{
    g_autoptr(GString) out = g_string_new(NULL);
    const char *open_quote = NULL;
    for (const char *cursor = query; *cursor;) {
        if (cursor[0] != '{' || cursor[1] != '{') {
            size_t length = scan_token(cursor, &open_quote);
            g_string_append_len(out, cursor, (gssize)length);
            cursor += length;
            continue;
        }
        cursor = expand_placeholder(out, cursor, open_quote, variables);
        if (!cursor) {
            error_set(err, "unknown placeholder; expected {{ canaryNodes }}, {{ stableNodes }} or {{ canaryPods }}");
            return NULL;
        }
        if (out->len > MAX_QUERY_SIZE) {
            error_set(err, "the expanded query exceeds " MAX_QUERY_SIZE_TEXT);
            return NULL;
        }
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}

bool query_template_validate(const char *query, GError **err)
{
    const GPtrArray empty = {0};
    const QueryVariables variables = {.canary_nodes = &empty, .stable_nodes = &empty, .canary_pods = &empty};
    g_autofree char *expanded = query_template_expand(query, &variables, err);
    return expanded != NULL;
}
