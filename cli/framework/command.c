#include "cli/framework/command.h"

#include "model/json_fields.h"

#include <string.h>

GPtrArray *program_list_commands(const Program *program)
{
    GPtrArray *commands = g_ptr_array_new();
    for (const Command *const *table = program->command_tables; *table; table++)
        for (const Command *command = *table; command->name; command++)
            g_ptr_array_add(commands, (void *)command);
    return commands;
}

const char *command_get_name_in_group(const Command *command, const char *group)
{
    if (!group)
        return command->name;
    size_t length = strlen(group);
    return g_str_has_prefix(command->name, group) && command->name[length] == ' ' ? command->name + length + 1 : NULL;
}

const char *resource_get_short_name(const KubeResource *resource)
{
    return resource == &KUBE_DAEMONSETS ? "ds" : resource == &KUBE_ERS ? "ers" : "eds";
}

bool argument_has_kind(const KubeResource *resource, const char *argument)
{
    g_autofree char *kind = g_ascii_strdown(argument, (gssize)strcspn(argument, "./"));
    g_autofree char *plural = g_strconcat(kind, "s", NULL);
    return g_strv_contains(NAMES(resource_get_short_name(resource), resource->plural), kind) ||
           g_str_equal(plural, resource->plural);
}

const char *argument_get_name(const KubeResource *resource, const char *argument)
{
    const char *slash = strchr(argument, '/');
    if (!slash)
        return argument;
    return argument_has_kind(resource, argument) && slash[1] ? slash + 1 : NULL;
}
