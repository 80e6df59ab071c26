#include "cli/framework/argument_parser.h"

#include <criterion/criterion.h>

static const GOptionEntry FILENAME_OPTIONS[] = {{"filename", 'f', 0, G_OPTION_ARG_STRING}, {0}};
static const GOptionEntry FOLLOW_OPTIONS[] = {{"follow", 'f', 0, G_OPTION_ARG_NONE}, {0}};
static const Command COMMANDS[] = {
    {"convert", .options = FILENAME_OPTIONS}, {"logs", .options = FOLLOW_OPTIONS}, {"canary pause"}, {0}};
static const Command *const COMMAND_TABLES[] = {COMMANDS, NULL};

Test(argument_parser, parses_flags_in_any_position_and_syntax)
{
    static const struct {
        const char *input, *expected;
    } cases[] = {
        {"logs a -n x", "logs|a|--namespace=x"},
        {"-nx logs a", "logs|a|--namespace=x"},
        {"canary -n=x pause a", "canary pause|a|--namespace=x"},
        {"--namespace logs logs logs", "logs|logs|--namespace=logs"},
        {"--namespace=a=b logs", "logs||--namespace=a=b"},
        {"-f logs a", "logs|a|--follow"},
        {"-f - convert", "convert||--filename=-"},
        {"logs -fnx a", "logs|a|--follow --namespace=x"},
        {"logs --follow=true", "logs||--follow"},
        {"logs --follow=false", "logs||"},
        {"logs --follow=False", "logs||"},
        {"logs -f=0", "logs||"},
        {"logs --follow=T", "logs||--follow"},
        {"logs -- -n", "logs|-n|"},
        {"logs --tokn=secret", "logs||--tokn"},
        {"canary stop a", "?|canary stop a|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) args = g_strsplit(cases[i].input, " ", 0);
        g_auto(CommandLine) line = {0};
        command_line_init(&line, &(Program){.command_tables = COMMAND_TABLES}, args);
        g_ptr_array_add(line.flags, NULL);
        g_autofree char *arguments = g_strjoinv(" ", (char **)line.arguments->pdata);
        g_autofree char *flags = g_strjoinv(" ", (char **)line.flags->pdata);
        g_autofree char *actual = g_strjoin("|", line.command ? line.command->name : "?", arguments, flags, NULL);
        cr_expect_str_eq(actual, cases[i].expected, "%s: got %s", cases[i].input, actual);
    }
}
