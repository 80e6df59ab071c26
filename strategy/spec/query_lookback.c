#include "strategy/spec/query_lookback.h"

#include "model/json_fields.h"
#include "strategy/spec/query_template.h"

#include <math.h>
#include <string.h>

/* All durations of type double are in seconds. NAN means malformed, and fmax() ignores it. */
#define DAY_SECONDS 86400.0
#define MAX_LOOKBACK_SECONDS (3650 * DAY_SECONDS)
#define WHITESPACE " \t\r\n"
#define IDENTIFIER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:"

enum { MAX_EXPRESSION_DEPTH = 32 };
enum { PRECEDENCE_NONE, PRECEDENCE_SUM, PRECEDENCE_PRODUCT, PRECEDENCE_POWER };

static bool consume_text(const char **cursor, const char *text)
{
    *cursor += strspn(*cursor, WHITESPACE);
    if (g_ascii_strncasecmp(*cursor, text, strlen(text)) != 0)
        return false;
    *cursor += strlen(text);
    return true;
}

/* Returns 1 if there is no unit, because a plain number is in seconds. */
static double parse_unit(const char **cursor)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001},           {"s", 1}, {"m", 60}, {"h", 3600}, {"d", DAY_SECONDS}, {"w", 7 * DAY_SECONDS},
                 {"y", 365 * DAY_SECONDS}};
    for (size_t i = 0; i < G_N_ELEMENTS(units) && g_ascii_isalpha(**cursor); i++)
        if (consume_text(cursor, units[i].name))
            return units[i].seconds;
    return 1;
}

/* Parses a literal such as 1h30m, 90, 1.5e2 or 1_000. */
static double parse_literal(const char **cursor)
{
    double seconds = NAN;
    while (g_ascii_isdigit((*cursor)[**cursor == '.'])) {
        char *end = NULL;
        double number = g_ascii_strtod(*cursor, &end);
        for (; *end == '_' || g_ascii_isdigit(*end); end++)
            number = *end == '_' ? number : number * 10 + g_ascii_digit_value(*end);
        *cursor = end;
        seconds = fmax(seconds, 0) + number * parse_unit(cursor);
    }
    return seconds;
}

static int get_precedence(char symbol)
{
    if (symbol == '+' || symbol == '-')
        return PRECEDENCE_SUM;
    if (symbol == '*' || symbol == '/' || symbol == '%')
        return PRECEDENCE_PRODUCT;
    return symbol == '^' ? PRECEDENCE_POWER : PRECEDENCE_NONE;
}

static double apply_operator(char symbol, double left, double right)
{
    switch (symbol) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return right != 0 ? left / right : NAN;
    case '%':
        return fmod(left, right);
    default:
        return pow(left, right);
    }
}

static double parse_expression(const char **cursor, int outer_precedence, int depth);

/* Parses a literal, a call or a parenthesized expression, with an optional sign. */
static double parse_operand(const char **cursor, int depth)
{
    if (depth > MAX_EXPRESSION_DEPTH)
        return NAN;
    if (consume_text(cursor, "-"))
        return -parse_operand(cursor, depth + 1);
    if (consume_text(cursor, "+"))
        return parse_operand(cursor, depth + 1);
    if (consume_text(cursor, "step()") || consume_text(cursor, "range()"))
        return 0; /* in an instant query */
    bool is_min = consume_text(cursor, "min_of") || consume_text(cursor, "min");
    bool is_max = consume_text(cursor, "max_of") || consume_text(cursor, "max");
    if (!consume_text(cursor, "("))
        return parse_literal(cursor);
    double value = parse_expression(cursor, PRECEDENCE_NONE, depth + 1);
    if ((is_min || is_max) && consume_text(cursor, ","))
        value = (is_min ? fmin : fmax)(value, parse_expression(cursor, PRECEDENCE_NONE, depth + 1));
    return consume_text(cursor, ")") ? value : NAN;
}

/* Parses a duration expression, up to the first operator whose precedence does not exceed `outer_precedence`. */
static double parse_expression(const char **cursor, int outer_precedence, int depth)
{
    double value = parse_operand(cursor, depth);
    for (;;) {
        *cursor += strspn(*cursor, WHITESPACE);
        char symbol = **cursor;
        int precedence = get_precedence(symbol);
        if (precedence <= outer_precedence || depth > MAX_EXPRESSION_DEPTH)
            return value;
        ++*cursor;
        bool is_right_associative = precedence == PRECEDENCE_POWER;
        value = apply_operator(symbol, value, parse_expression(cursor, precedence - is_right_associative, depth + 1));
    }
}

/* The lookbacks within one pair of parentheses. */
typedef struct {
    double longest; /* of the operands before the current one */
    double current; /* of the operand that a range or an offset would apply to */
    bool has_operand;
} Scope;

static void end_operand(Scope *scope)
{
    *scope = (Scope){.longest = fmax(scope->longest, scope->current)};
}

static Scope *get_innermost_scope(const GArray *scopes)
{
    return &g_array_index(scopes, Scope, scopes->len - 1);
}

static void close_scope(GArray *scopes)
{
    Scope inner = *get_innermost_scope(scopes);
    g_array_set_size(scopes, scopes->len - 1);
    Scope *outer = get_innermost_scope(scopes);
    outer->current = fmax(outer->current, fmax(inner.longest, inner.current));
    outer->has_operand = true;
}

static void scan_identifier(const char **cursor, Scope *scope)
{
    size_t length = strspn(*cursor, IDENTIFIER_CHARACTERS);
    g_autofree char *identifier = g_ascii_strdown(*cursor, (gssize)length);
    *cursor += length;
    /* Where no operand precedes it, a keyword is a metric name or a label name. */
    if (scope->has_operand && g_str_equal(identifier, "offset"))
        scope->current += fmax(parse_operand(cursor, 0), 0);
    else if (scope->has_operand && g_strv_contains(NAMES("and", "or", "unless", "atan2"), identifier))
        end_operand(scope);
    else
        scope->has_operand = true;
}

Duration query_compute_lookback(const char *query, Duration default_range)
{
    g_autofree char *code = query_template_strip_strings_and_comments(query);
    g_autoptr(GArray) scopes = g_array_new(FALSE, TRUE, sizeof(Scope));
    g_array_set_size(scopes, 1);
    bool has_range = false;
    for (const char *cursor = code; *cursor;) {
        Scope *scope = get_innermost_scope(scopes);
        if (strchr(IDENTIFIER_CHARACTERS, *cursor)) {
            scan_identifier(&cursor, scope);
            continue;
        }
        char symbol = *cursor++;
        if (symbol == '[') {
            double range = fmax(parse_expression(&cursor, PRECEDENCE_NONE, 0), 0);
            scope->current += range;
            has_range |= range > 0;
            cursor += strcspn(cursor, "]"); /* a subquery's resolution */
        } else if (symbol == '{') {
            cursor += strcspn(cursor, "}");
            scope->has_operand = true;
        } else if (symbol == '(') {
            g_array_set_size(scopes, scopes->len + 1);
        } else if (symbol == ')' && scopes->len > 1) {
            close_scope(scopes);
        } else if (strchr("+-*/%^<>=!,", symbol)) {
            end_operand(scope);
        }
    }
    while (scopes->len > 1)
        close_scope(scopes);
    const Scope *root = get_innermost_scope(scopes);
    double seconds = fmin(fmax(root->longest, root->current), MAX_LOOKBACK_SECONDS);
    return llround(seconds * SECOND) + (has_range ? 0 : default_range);
}
