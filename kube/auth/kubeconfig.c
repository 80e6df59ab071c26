#include "kube/auth/kubeconfig.h"

#include "model/json_fields.h"
#include "model/string_utils.h"

typedef struct {
    const char *const *paths;
    GPtrArray *manifests; /* one for each path */
} KubeconfigFiles;

bool kubeconfig_add_error_location(const KubeconfigEntry *entry, GError **err)
{
    if (!entry->manifest)
        return false;
    error_prepend_path(err, "%s", entry->path);
    return manifest_add_error_location(entry->manifest, err);
}

static bool validate_section(const json_t *root, const char *kind, GError **err)
{
    g_autofree char *section = g_strconcat(kind, "s", NULL);
    json_t *entries = NULL;
    if (!field_read_array(root, section, &entries, err))
        return false;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *name = NULL;
        json_t *fields = NULL;
        const json_t *entry = json_array_get(entries, i);
        if (!field_read_string(entry, "name", &name, err) || !field_read_object(entry, kind, &fields, err))
            return error_prepend_path(err, "%s[%zu]", section, i);
    }
    return true;
}

static bool add_file(const KubeconfigFiles *files, const char *path, const char **context, GError **err)
{
    Manifest *manifest = manifest_read_file(path, err);
    if (!manifest)
        return false;
    g_ptr_array_add(files->manifests, manifest);
    const json_t *root = manifest_get_value(manifest);
    const char *current_context = NULL;
    if (!validate_section(root, "cluster", err) || !validate_section(root, "user", err) ||
        !validate_section(root, "context", err) || !field_read_string(root, "current-context", &current_context, err))
        return manifest_add_error_location(manifest, err);
    if (!string_is_set(*context))
        *context = current_context;
    return true;
}

/* The first file that defines an entry provides all of its fields. */
static bool find_entry(const KubeconfigFiles *files, const char *kind, const char *name, KubeconfigEntry *out,
                       GError **err)
{
    if (!string_is_set(name))
        return true;
    g_autofree char *section = g_strconcat(kind, "s", NULL);
    for (size_t file_index = 0; file_index < files->manifests->len; file_index++) {
        Manifest *manifest = files->manifests->pdata[file_index];
        const json_t *entries = field_get(manifest_get_value(manifest), section);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            if (g_strcmp0(field_get_string(entry, "name"), name) != 0)
                continue;
            g_autofree char *absolute_path = g_canonicalize_filename(files->paths[file_index], NULL);
            *out = (KubeconfigEntry){manifest_ref(manifest), g_path_get_dirname(absolute_path),
                                     g_strdup_printf("%s[%zu].%s", section, i, kind), field_get(entry, kind)};
            return true;
        }
    }
    g_autofree char *path_list = g_strjoinv(", ", (char **)files->paths);
    return error_set(err, "there is no %s \"%s\" in %s", kind, name, *path_list ? path_list : "any kubeconfig");
}

bool kubeconfig_init(Kubeconfig *kubeconfig, const char *const *paths, const KubeconfigOverrides *overrides,
                     GError **err)
{
    g_autoptr(GPtrArray) manifests = g_ptr_array_new_with_free_func((GDestroyNotify)manifest_unref);
    KubeconfigFiles files = {paths, manifests};
    const char *context = overrides->context;
    for (const char *const *path = paths; *path; path++)
        if (!add_file(&files, *path, &context, err))
            return false;
    if (!find_entry(&files, "context", context, &kubeconfig->context, err))
        return false;

    const char *cluster = NULL;
    const char *user = NULL;
    const json_t *fields = kubeconfig->context.fields;
    if (!field_read_string(fields, "cluster", &cluster, err) || !field_read_string(fields, "user", &user, err))
        return kubeconfig_add_error_location(&kubeconfig->context, err);
    /* As in kubectl, a missing user is an error only if --user specifies it. */
    if (string_is_set(overrides->user) && !find_entry(&files, "user", overrides->user, &kubeconfig->user, err))
        return false;
    if (!string_is_set(overrides->user))
        find_entry(&files, "user", user, &kubeconfig->user, NULL);
    return find_entry(&files, "cluster", string_is_set(overrides->cluster) ? overrides->cluster : cluster,
                      &kubeconfig->cluster, err);
}

static void entry_clear(KubeconfigEntry *entry)
{
    manifest_unref(entry->manifest);
    g_free(entry->directory);
    g_free(entry->path);
}

void kubeconfig_clear(Kubeconfig *kubeconfig)
{
    entry_clear(&kubeconfig->context);
    entry_clear(&kubeconfig->cluster);
    entry_clear(&kubeconfig->user);
}
