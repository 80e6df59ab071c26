#include "kube/codec/partial_json.h"
#include "model/object_meta.h"

#include <criterion/criterion.h>

/* Converts single quotes in `text` to double quotes before parsing. */
static json_t *parse_partial_object(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    return partial_json_parse_object((Bytes){json, strlen(json)}, MAX_JSON_VALUES, NULL);
}

/* `expected_text` is the object without its decode error. `expected_error` is a prefix of that error, or NULL. */
static void expect_partial_object(const char *name, const char *text, const char *expected_text,
                                  const char *expected_error)
{
    json_auto_t *object = parse_partial_object(text);
    json_auto_t *expected = parse_partial_object(expected_text);
    const char *decode_error = spec_get_decode_error(field_get(object, "spec"));
    cr_expect(expected_error ? decode_error && g_str_has_prefix(decode_error, expected_error) : !decode_error, "%s: %s",
              name, decode_error);
    json_object_del(field_get(object, "spec"), SPEC_DECODE_ERROR_KEY);
    cr_expect(expected && json_equal(object, expected), "%s", name);
}

Test(partial_json, only_the_invalid_field_is_omitted)
{
    const struct {
        const char *name, *text, *expected_text, *expected_error;
    } cases[] = {
        {"a valid object", "{'spec':{'a':[1,{}],'b':2}}", "{'spec':{'a':[1,{}],'b':2}}"},
        {"an integer beyond 64 bits",
         "{'metadata':{'name':'a'},'spec':{'n':0,'template':{'t':10000000000000000000},'strategy':{'s':['}']}},'z':[1]"
         "}",
         "{'metadata':{'name':'a'},'spec':{'n':0,'strategy':{'s':['}']}},'z':[1]}", "spec.template: too big integer"},
        {"a NUL in a key", "{'spec':{'a':{'\\u0000':1},'b':{'\\u0000':1}}}", "{'spec':{}}", "spec.a: NUL byte"},
        {"a field of the status", "{'spec':{'a':1},'status':{'c':[1e999],'d':2}}", "{'spec':{'a':1},'status':{'d':2}}",
         "status.c: "},
        {"the entire spec", "{'kind':'K','spec':{'a':1e999}}", "{'kind':'K','spec':{}}", "spec: "},
        {"omitting managedFields is not an error",
         "{'metadata':{'managedFields':[{'\\u0000':1}],'name':'a'},'spec':{}}", "{'metadata':{'name':'a'},'spec':{}}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_partial_object(cases[i].name, cases[i].text, cases[i].expected_text, cases[i].expected_error);
    cr_expect(!parse_partial_object("[{}]") && !parse_partial_object("{'a':{}") &&
              !parse_partial_object("{'a':1e999}"));
}

static char *format_array_of_values(size_t count)
{
    GString *list = g_string_new("['a,{'");
    for (size_t i = 2; i < count; i++)
        g_string_append(list, ",0");
    return g_string_free(g_string_append_c(list, ']'), FALSE);
}

Test(partial_json, value_limit_applies_per_field)
{
    g_autofree char *at_limit = format_array_of_values(MAX_JSON_VALUES);
    g_autofree char *over_limit = format_array_of_values(MAX_JSON_VALUES + 1);
    g_autofree char *text = g_strdup_printf("{'spec':{'a':%s,'b':%s,'c':%s}}", at_limit, over_limit, at_limit);
    json_auto_t *object = parse_partial_object(text);
    const json_t *spec = field_get(object, "spec");
    cr_expect_str_eq(spec_get_decode_error(spec), "spec.b: exceeds the limit of 100000 JSON values");
    cr_expect(json_array_size(field_get(spec, "c")) == MAX_JSON_VALUES - 1 && field_get(spec, "a") &&
              !field_get(spec, "b"));

    g_autofree char *opening = g_strnfill(3000, '[');
    g_autofree char *closing = g_strnfill(3000, ']');
    g_autofree char *nested_text = g_strconcat("{'spec':{'a':", opening, closing, ",'b':1}}", NULL);
    expect_partial_object("deep nesting", nested_text, "{'spec':{'b':1}}", "spec.a: maximum parsing depth");
}
