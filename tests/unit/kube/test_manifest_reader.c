#include "kube/manifest/reader.h"
#include "model/object_meta.h"
#include "tests/unit/kube/temp_directory.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

TestSuite(manifest_reader, .init = temp_directory_create, .fini = temp_directory_remove);

static bool collect_object(void *objects, Manifest *manifest, GError **err)
{
    json_array_append(objects, manifest_get_value(manifest));
    return true;
}

static json_t *read_objects(const char *bytes, gssize length, GError **err)
{
    temp_directory_write_file("f", bytes, length);
    json_auto_t *objects = json_array();
    bool ok = manifest_for_each_object("f", &(ManifestVisitor){collect_object, objects, NAMES("status.images")}, err);
    return ok ? json_incref(objects) : NULL;
}

static void expect_objects(const char *name, const char *bytes, gssize length, const json_t *expected)
{
    g_autoptr(GError) err = NULL;
    json_auto_t *objects = read_objects(bytes, length, &err);
    g_autofree char *actual = json_dumps(objects, 0);
    cr_expect(json_equal(objects, expected), "%s: %.300s", name, err ? err->message : actual);
}

static void expect_error(const char *name, const char *text, const char *message)
{
    g_autoptr(GError) err = NULL;
    json_auto_t *objects = read_objects(text, -1, &err);
    cr_expect(!objects && strstr(err->message, message), "%s: %s", name, err ? err->message : "accepted");
}

#define JSON_A "{\"kind\": \"Node\", \"n\": \"a\"}"
#define JSON_B "{\"kind\": \"Node\", \"n\": \"b\"}"

Test(manifest_reader, equivalent_encodings_yield_the_same_objects)
{
    static const struct {
        const char *name, *text;
    } cases[] = {
        {"documents", "kind: Node\n'n': a\n---\nkind: Node\n'n': b"},
        {"helm's empty documents",
         "---\n# Source: x\n---\nkind: Node # it\n'n': a\n---\n{}\n---\nnull\n---\n" JSON_B "\n...\n"},
        {"CRLF", "kind: Node\r\n'n': a\r\n---\r\nkind: Node\r\n'n': b\r\n"},
        {"concatenated files with byte order marks",
         "\xef\xbb\xbfkind: Node\n'n': a\n---\n\xef\xbb\xbfkind: Node\n'n': b\n"},
        {"kubectl's List", "items:\n- " JSON_A "\n- null\n- " JSON_B "\nkind: List\n"},
        {"the API's NodeList", "{\"kind\":\"NodeList\",\"items\":[{\"n\":\"a\"},{\"n\":\"b\"}]}"},
        {"a NodeList with sorted keys", "{\"items\":[{\"n\":\"a\"},{\"n\":\"b\"}],\"kind\":\"NodeList\"}"},
        {"a List in a List", "{kind: List, items: [{kind: NodeList, items: [{'n': a}]}, " JSON_B "]}"},
        {"empty Lists", "{kind: List, items: []}\n---\n{kind: List, items: null}\n---\n[" JSON_A "," JSON_B "]"},
        {"an array", "[" JSON_A ",\n\t" JSON_B "]\n\t"},
        {"concatenated JSON", JSON_A JSON_B},
        {"JSON documents", JSON_A "\n---\n" JSON_B "\n# the end\n"},
        {"JSON after a byte order mark", "\xef\xbb\xbf" JSON_A "\r\n" JSON_B "\r\n"},
        {"a merge across items", "kind: List\nitems:\n- &a " JSON_A "\n- {<<: *a, 'n': b}"},
        {"the first merged mapping takes precedence", "[&a " JSON_A ", {<<: [{'n': b}, *a]}]"},
        {"items through an alias", "all: &all [" JSON_A "," JSON_B "]\nkind: List\nitems: *all"},
        {"an alias as a key", "[{kind: Node, &k 'n': a}, {kind: Node, *k : b}]"},
        {"a duplicate key with an equal value", "[{kind: Node, 'n': a, 'n': a}," JSON_B "]"},
    };
    json_auto_t *expected = test_parse_json("[" JSON_A "," JSON_B "]");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_objects(cases[i].name, cases[i].text, -1, expected);
}

Test(manifest_reader, long_strings_are_decoded_across_buffer_boundaries_in_every_encoding)
{
    g_autoptr(GString) value = g_string_new(NULL);
    for (int i = 0; i < 30000; i++)
        g_string_append(value, "x😀é😀😀");
    json_auto_t *expected = test_parse_json("[{'kind': 'A', 'v': '%s'}]", value->str);
    g_autofree char *json = g_strdup_printf("\xef\xbb\xbf{\"kind\": \"A\", \"v\": \"%s\"}\r\n", value->str);
    g_autofree char *yaml = g_strdup_printf("\xef\xbb\xbfkind: A\r\nv: %s\r\n", value->str);
    for (const char *const *encoding = NAMES("UTF-8", "UTF-16LE", "UTF-16BE"); *encoding; encoding++) {
        for (const char *const *text = NAMES(json, yaml); *text; text++) {
            size_t length = 0;
            g_autofree char *bytes = g_convert(*text, -1, *encoding, "UTF-8", NULL, &length, NULL);
            expect_objects(*encoding, bytes, (gssize)length, expected);
        }
    }
}

Test(manifest_reader, scalar_types_match_kubectl)
{
    static const struct {
        const char *yaml, *json;
    } cases[] = {
        {"", "null"},         {"~", "null"},        {"NULL", "null"},
        {"yes", "true"},      {"Off", "false"},     {"n", "false"},
        {"tRue", "'tRue'"},   {"'true'", "'true'"}, {"!!str 1", "'1'"},
        {"!!int '1'", "1"},   {"-12", "-12"},       {"+1_000", "1000"},
        {"010", "8"},         {"0o17", "15"},       {"0x1F", "31"},
        {"0b101", "5"},       {"089", "89"},        {"3.0", "3"},
        {"1e3", "1000"},      {".5", "0.5"},        {"1.2.3", "'1.2.3'"},
        {"10%", "'10%'"},     {"1:30", "'1:30'"},   {"2026-01-02", "'2026-01-02'"},
        {"500m", "'500m'"},   {"1e", "'1e'"},       {"0x", "'0x'"},
        {"1e999", "'1e999'"}, {"|\n  1", "'1'"},    {"{1: a, on: b}", "{'1': 'a', 'true': 'b'}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("kind: A\nv: ", cases[i].yaml, NULL);
        json_auto_t *expected = test_parse_json("[{'kind': 'A', 'v': %s}]", cases[i].json);
        expect_objects(cases[i].yaml, text, -1, expected);
    }
}

Test(manifest_reader, skipped_fields_are_omitted_but_their_anchors_resolve)
{
    json_auto_t *expected = test_parse_json("[{'kind': 'A', 'status': {'v': [1]}, 'spec': {'status': {'images': 2}}}]");
    expect_objects("YAML", "{kind: A, status: {images: [{a: &x [1], b: c}], v: *x}, spec: {status: {images: 2}}}", -1,
                   expected);
    expect_objects("JSON",
                   "[{\"kind\": \"A\", \"status\": {\"images\": [{\"a\": [1, null]}], \"v\": [1]},"
                   "\"spec\": {\"status\": {\"images\": 2}}}]",
                   -1, expected);
}

Test(manifest_reader, parse_error_includes_line_and_cause)
{
    static const struct {
        const char *name, *text, *message;
    } cases[] = {
        {"bad indentation", "kind: A\nspec:\n  a: 1\n b: 2\n", "f:4: "},
        {"a tab", "kind: A\nspec:\n\ta: 1\n", "spaces, not tabs"},
        {"Latin-1", "kind: A\n\n# caf\xe9 noir\na: b\n", "f:3: invalid trailing UTF-8 octet; save the file as UTF-8"},
        {"truncated JSON", "{\"kind\": \"A\",\n\"spec\": {\"a\": [", "f:2: spec.a: unexpected end of file"},
        {"YAML after JSON", JSON_A "\n\n---\na: b: c", "f:4: "},
        {"a duplicate key", "kind: A\nspec:\n  a: 1\n  a: 2\n", "f:4: spec.a: duplicate key"},
        {"a duplicate key in JSON", "{\"a\": 1,\n\"a\": 2}", "f:2: a: duplicate key"},
        {"a missing separator", "kind: A\nkind: B\n", "is a --- missing?"},
        {"a merge that would overwrite", "kind: A\na: 1\n<<: {a: 2}\n", "f:3: put << before a"},
        {"a merge of a scalar", "kind: A\n<<: a\n", "f:2: << requires a mapping"},
        {"an unknown alias", "kind: A\na: *b\n", "f:2: a: the alias *b"},
        {"a recursive alias", "kind: A\na: &a [*a]\n", "the alias *a"},
        {"an alias into another document", "kind: &a A\n---\nkind: *a\n", "f:3: kind: the alias *a"},
        {"an unrendered template", "kind: A\na: {{ .Values.a }}\n", "f:2: a: a key must be a string"},
        {"infinity", "kind: A\na: -.inf\n", "f:2: a: -.inf is not a number"},
        {"kubectl's table output", "NAME STATUS\nn1 Ready\n", "f:1: expected a Kubernetes object"},
        {"no kind", "kind: List\nitems:\n- kind: A\n- a: b\n", "f:4: kind: missing"},
        {"items is not a list", "kind: List\nitems: 3\n", "f:2: items: expected a list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(cases[i].name, cases[i].text, cases[i].message);
}

Test(manifest_reader, input_exceeding_a_limit_is_rejected)
{
    static const struct {
        const char *name, *prefix, *repeated;
        int repeat_count;
        const char *message;
    } cases[] = {
        {"deeply nested JSON", "{\"a\":", "[", 100000, "200 levels"},
        {"deeply nested YAML", "a: ", "{a: ", 100000, "200 levels"},
        {"deep nesting in a skipped field", "status:\n images: ", "[", 100000, "200 levels"},
        {"deep nesting through aliases", "a:\n- &a []\n", "- &a [*a]\n", 300, "200 levels"},
        {"exponential alias expansion", "a:\n- &a lol\n", "- &a [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a]\n", 9, "250000 values"},
        {"alias expansion across many items",
         "- {kind: A, a: [&a [1,1,1,1,1,1,1,1,1], &b [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a]]}\n",
         "- {kind: A, a: [*b,*b,*b,*b,*b,*b,*b,*b,*b,*b]}\n", 3100, "alias expansion exceeds"},
        {"anchors across many items", "- &b {kind: A, a: [1,1,1,1,1,1,1,1,1]}\n", "- &a {<<: *b}\n", 25000,
         "anchored values"},
        {"too many values in one object", "{\"a\":[", "null,", 250000, "250000 values"},
        {"too many items before the List's kind", "{\"items\":[", "{},", 250001,
         "put the List's kind before its items"},
        {"an oversized string", "{\"a\":\"", "0123456789abcdef0123456789abcdef", 600000, "16 MiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(cases[i].prefix);
        for (int n = 0; n < cases[i].repeat_count; n++)
            g_string_append(text, cases[i].repeated);
        expect_error(cases[i].name, text->str, cases[i].message);
    }
}

static bool reject_field(void *path, Manifest *manifest, GError **err)
{
    if (!field_get(manifest_get_value(manifest), "spec"))
        return true;
    error_set(err, "bad");
    return error_prepend_path(err, "%s", (char *)path);
}

Test(manifest_reader, visitor_error_includes_the_line_of_its_field)
{
    static const struct {
        const char *text, *path;
        int line;
    } cases[] = {
        {"kind: A\nspec:\n  steps:\n  - a: 1\n  - b: 1\n    a: 2\n", "spec.steps[1].a", 6},
        {"kind: A\nspec:\n  x:\n    example.com/y: 1\n", "spec.x.example.com/y", 4},
        {"kind: A\nspec:\n  x: {}\n", "spec.x.absent", 3},
        {"kind: A\n---\n\nkind: A\nspec: 1\n", "absent", 4},
        {"kind: A\nbase: &b {x: 1}\nspec: *b\n", "spec.x", 3},
        {"{\"items\": [\n{},\n{\"spec\":\n{\"x\": 1}}], \"kind\": \"AList\"}", "spec.x", 4},
        {"kind: List\nitems:\n- kind: AList\n  items:\n  - {}\n  - spec:\n      x: 1\n", "spec.x", 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) err = NULL;
        temp_directory_write_file("f", cases[i].text, -1);
        cr_assert_not(manifest_for_each_object("f", &(ManifestVisitor){reject_field, (void *)cases[i].path}, &err));
        g_autofree char *expected = g_strdup_printf("f:%d: %s: bad", cases[i].line, cases[i].path);
        cr_expect_str_eq(err->message, expected, "row %zu: %s", i, err->message);
    }
}

Test(manifest_reader, configuration_file_must_be_one_mapping)
{
    static const struct {
        const char *text, *json, *message;
    } cases[] = {
        {"# nothing\n", "{}"},
        {"---\nitems: [1]\n---\n", "{'items': [1]}"},
        {"a: 1\n---\nb: 2\n", NULL, "f:3: expected only one document"},
        {"[1]", NULL, "f:1: expected a mapping"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) err = NULL;
        temp_directory_write_file("f", cases[i].text, -1);
        g_autoptr(Manifest) manifest = manifest_read_file("f", &err);
        json_auto_t *expected = cases[i].json ? test_parse_json("%s", cases[i].json) : NULL;
        cr_expect(manifest ? json_equal(manifest_get_value(manifest), expected)
                           : !g_strcmp0(err->message, cases[i].message),
                  "%s", cases[i].text);
    }
}

/* Also relies on ASan and UBSan to detect memory errors. */
Test(manifest_reader, mutated_input_is_parsed_or_rejected_with_the_file_name)
{
    static const char *const samples[] = {
        "items:\n- &a\n  kind: A\n  status: {images: [&i {a: 1}], b: *i}\n- <<: [*a]\n  ? c\n  : |\n    d\nkind: "
        "AList\n",
        "{\"items\": [{\"status\": {\"images\": [{\"a\": 1.5}]}, \"b\": \"\\u00e9\"}, null], \"kind\": \"AList\"} [{}]",
    };
    static const char replacement_bytes[] = "{}[]:,-&*<!?|\"'\n \\ai0\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int iteration = 0; iteration < 3000; iteration++) {
        g_autofree char *text = g_strdup(samples[iteration % 2]);
        int length = (int)strlen(text);
        for (int n = 0; n <= iteration % 3; n++)
            text[g_rand_int_range(random, 0, length)] =
                replacement_bytes[g_rand_int_range(random, 0, sizeof replacement_bytes)];
        g_autoptr(GError) err = NULL;
        json_auto_t *objects = read_objects(text, length, &err);
        cr_assert(objects ? !err : err && g_str_has_prefix(err->message, "f:"), "iteration %d: %s", iteration, text);
    }
}
