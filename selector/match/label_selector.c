#include "selector/match/label_selector.h"

#include "selector/match/requirement.h"

#include <string.h>

#define TOKEN_CHARACTER "[^\\s,()=!]"

/* Matches one requirement and its trailing comma. The GROUP_ constants name the capture groups. */
#define REQUIREMENT_PATTERN                                                          \
    "\\G\\s*(!?)\\s*(" TOKEN_CHARACTER "++)"                                         \
    "(?:\\s*(==?|!=)\\s*(" TOKEN_CHARACTER "*+)|\\s+(in|notin)\\s*\\(([^()]*+)\\))?" \
    "\\s*(?:,(?=\\s*\\S)|$)"

enum { GROUP_NEGATION = 1, GROUP_KEY, GROUP_OPERATOR, GROUP_VALUE, GROUP_SET_OPERATOR, GROUP_SET, GROUP_COUNT };

struct LabelSelector {
    Requirements *requirements;
};

LabelSelector *label_selector_parse(const json_t *json, GError **err)
{
    LabelSelector selector = {requirements_parse_selector(json, PARSE_STRICT, err)};
    return selector.requirements ? g_memdup2(&selector, sizeof selector) : NULL;
}

void label_selector_free(LabelSelector *selector)
{
    if (selector)
        g_array_unref(selector->requirements);
    g_free(selector);
}

bool label_selector_matches(const LabelSelector *selector, const Labels *labels)
{
    return requirements_match(selector->requirements, labels);
}

char *label_selector_format(const LabelSelector *selector)
{
    return requirements_format(selector->requirements, NULL);
}

/* Returns a matchExpressions entry, or NULL if an operator follows a negated key. */
static json_t *build_match_expression(const GMatchInfo *match)
{
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    size_t group_count = g_strv_length(groups); /* trailing unmatched groups are omitted */
    bool is_negated = *groups[GROUP_NEGATION];
    if (group_count <= GROUP_OPERATOR)
        return json_pack("{ss ss}", "key", groups[GROUP_KEY], "operator", is_negated ? "DoesNotExist" : "Exists");
    if (is_negated)
        return NULL;
    bool is_set = group_count == GROUP_COUNT;
    bool is_not_in =
        is_set ? g_str_equal(groups[GROUP_SET_OPERATOR], "notin") : g_str_equal(groups[GROUP_OPERATOR], "!=");
    g_auto(GStrv) tokens = g_strsplit(groups[group_count - 1], ",", -1);
    json_t *values = *tokens ? json_array() : json_pack("[s]", "");
    for (char **token = tokens; *token; token++)
        json_array_append_new(values, json_string(g_strstrip(*token)));
    return json_pack("{ss ss so}", "key", groups[GROUP_KEY], "operator", is_not_in ? "NotIn" : "In", "values", values);
}

json_t *label_selector_text_to_json(const char *text, GError **err)
{
    g_autoptr(GRegex) regex = g_regex_new(REQUIREMENT_PATTERN, G_REGEX_RAW, 0, NULL);
    json_t *expressions = json_array();
    json_auto_t *json = json_pack("{so}", "matchExpressions", expressions);
    for (int offset = (int)strspn(text, " \t"); text[offset];) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_str_is_ascii(text) || !g_regex_match_full(regex, text, -1, offset, 0, &match, NULL) ||
            json_array_append_new(expressions, build_match_expression(match)) != 0) {
            error_set(err, "expected a selector such as \"a=b,c!=d,e in (f,g),h,!i\"");
            return NULL;
        }
        g_match_info_fetch_pos(match, 0, NULL, &offset);
    }
    g_autoptr(LabelSelector) selector = label_selector_parse(json, err);
    return selector ? json_incref(json) : NULL;
}
