#include "model/packed_template.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"

void spec_pack_template(json_t *spec)
{
    const json_t *template = field_get(spec, "template");
    if (!json_is_object(template))
        return;
    g_autofree char *text = canonical_json_format(template);
    json_object_set_new(spec, "template", json_string_nocheck(text));
}

json_t *spec_copy_template(const json_t *spec)
{
    const json_t *template = field_get(spec, "template");
    return json_is_string(template) ? json_loads(json_string_value(template), JSON_ALLOW_NUL, NULL)
                                    : json_deep_copy(template);
}

json_t *spec_unpack_template(const json_t *spec)
{
    if (!json_is_string(field_get(spec, "template")))
        return json_incref((json_t *)spec);
    json_t *unpacked = json_copy((json_t *)spec);
    json_object_set_new(unpacked, "template", spec_copy_template(spec));
    return unpacked;
}
