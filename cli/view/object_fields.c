#include "cli/view/object_fields.h"

json_t *status_get_field(const json_t *object, const char *key)
{
    return field_get(field_get(object, "status"), key);
}

int status_get_int(const json_t *object, const char *key)
{
    return (int)json_integer_value(status_get_field(object, key));
}

json_t *template_get_containers(const json_t *object)
{
    return field_get(field_get(field_get(field_get(object, "spec"), "template"), "spec"), "containers");
}

char *template_format_images(const json_t *object)
{
    GString *images = g_string_new(NULL);
    size_t i;
    json_t *container;
    json_array_foreach (template_get_containers(object), i, container)
        if (field_get_string(container, "image"))
            g_string_append_printf(images, "%s%s", images->len ? "," : "", field_get_string(container, "image"));
    return g_string_free(images, FALSE);
}
