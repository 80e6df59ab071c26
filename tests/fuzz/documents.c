/* Fuzzes the YAML and JSON file readers, for API objects and for configuration files. */
#include "kube/codec/decode.h"
#include "kube/manifest/reader.h"
#include "model/json_fields.h"
#include "tests/fuzz/fuzz.h"

static bool visit_object(void *data, Manifest *manifest, GError **err)
{
    const json_t *object = manifest_get_value(manifest);
    g_assert(json_is_object(object) && field_get(object, "kind"));
    g_autoptr(Node) node = node_from_json(object, err);
    return node != NULL;
}

static bool is_not_pod(const json_t *object)
{
    return g_strcmp0(field_get_string(object, "kind"), "Pod") != 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = write_temp_file(data, size);
    g_autoptr(GError) error = NULL;
    ManifestVisitor visitor = {.visit = visit_object, .skipped_fields = NAMES("status.images"), .filter = is_not_pod};
    bool succeeded = manifest_for_each_object(path, &visitor, &error);
    g_assert(succeeded == !error);
    g_clear_error(&error);
    g_autoptr(Manifest) config = manifest_read_file(path, &error);
    g_assert(config ? json_is_object(manifest_get_value(config)) : error != NULL);
    return 0;
}
