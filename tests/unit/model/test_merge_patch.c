#include "model/canonical_json.h"
#include "model/json_fields.h"
#include "model/merge_patch.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

static void expect_json(const char *case_name, const json_t *actual, const char *expected_text)
{
    json_auto_t *expected = test_parse_json("%s", expected_text);
    g_autofree char *actual_text = canonical_json_format(actual);
    cr_expect(json_equal(actual, expected), "%s: expected %s, got %s", case_name, expected_text, actual_text);
}

Test(merge_patch, set_field_does_not_modify_a_shared_object)
{
    static const struct {
        const char *name, *object, *value, *expected; /* `value` is set at a.b; NULL removes the field */
    } cases[] = {
        {"replaces a value", "{'a':{'b':1,'c':2}}", "3", "{'a':{'b':3,'c':2}}"},
        {"creates a missing parent", "{}", "1", "{'a':{'b':1}}"},
        {"replaces a parent that is not an object", "{'a':[]}", "1", "{'a':{'b':1}}"},
        {"removes a field", "{'a':{'b':1}}", NULL, "{'a':{}}"},
        {"sets an equal value", "{'a':{'b':[1]}}", "[1]", "{'a':{'b':[1]}}"},
        {"removes an absent field", "{}", NULL, "{}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *original = test_parse_json("%s", cases[i].object);
        json_auto_t *edited = json_incref(original);
        merge_patch_set_field(&edited, NAMES("a", "b"), cases[i].value ? test_parse_json("%s", cases[i].value) : NULL);
        expect_json(cases[i].name, edited, cases[i].expected);
        expect_json(cases[i].name, original, cases[i].object);
        cr_expect_eq(edited == original, g_str_equal(cases[i].object, cases[i].expected), "%s", cases[i].name);
    }
}

Test(merge_patch, set_field_copies_only_shared_objects_on_the_path)
{
    json_auto_t *original = test_parse_json("{'a':{'b':1},'sibling':{}}");
    json_auto_t *edited = json_incref(original);
    merge_patch_set_field(&edited, NAMES("a", "b"), json_integer(2));
    cr_expect_eq(field_get(edited, "sibling"), field_get(original, "sibling"));

    const json_t *root = edited;
    const json_t *parent = field_get(edited, "a");
    merge_patch_set_field(&edited, NAMES("a", "b"), json_integer(3));
    cr_expect(edited == root && field_get(edited, "a") == parent);
}

Test(merge_patch, create_contains_only_the_differences)
{
    static const struct {
        const char *name, *from, *to, *expected;
    } cases[] = {
        {"equal objects", "{'a':{'b':1}}", "{'a':{'b':1}}", "{}"},
        {"an added field", "{'a':1}", "{'a':1,'b':{}}", "{'b':{}}"},
        {"a removed field", "{'a':1,'b':2}", "{'a':1}", "{'b':null}"},
        {"nested changes", "{'a':{'b':1,'c':2,'d':3}}", "{'a':{'b':1,'c':4}}", "{'a':{'c':4,'d':null}}"},
        {"an array is replaced", "{'a':[1,2]}", "{'a':[1,3]}", "{'a':[1,3]}"},
        {"a changed type", "{'a':1,'b':{'c':1}}", "{'a':{'c':1},'b':1}", "{'a':{'c':1},'b':1}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *from = test_parse_json("%s", cases[i].from);
        json_auto_t *to = test_parse_json("%s", cases[i].to);
        json_auto_t *patch = merge_patch_create(from, to);
        expect_json(cases[i].name, patch, cases[i].expected);
    }
}
