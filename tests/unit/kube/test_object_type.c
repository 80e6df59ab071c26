#include "kube/informer/object_type.h"
#include "model/json_fields.h"
#include "model/packed_template.h"

#include <criterion/criterion.h>

Test(object_type, cached_revision_holds_its_template_as_text)
{
    const char *text = "{\"metadata\":{\"name\":\"a\"},\"spec\":{\"templateGeneration\":\"1\",\"template\":"
                       "{\"spec\":{\"args\":[\"\\u0000\",\"\\\"\",\"\\u00e9\",9007199254740993,0.1,null,{}]}}}}";
    WireObject object = {WIRE_JSON, {text, strlen(text)}};
    json_auto_t *cached = object_type_decode_record(&KUBE_ERS, true, object);
    cr_expect(json_is_string(field_get(field_get(cached, "spec"), "template")));
    json_auto_t *expected = json_loads(text, JSON_ALLOW_NUL, NULL);
    json_auto_t *unpacked = spec_unpack_template(field_get(cached, "spec"));
    cr_expect(json_equal(unpacked, field_get(expected, "spec")));
}
