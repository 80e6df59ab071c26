#include "controller/log.h"

#include <jansson.h>
#include <stdio.h>

static const char *const LEVEL_NAMES[] = {
    [LOG_DEBUG] = "DEBUG", [LOG_INFO] = "INFO", [LOG_WARN] = "WARN", [LOG_ERROR] = "ERROR", [LOG_FATAL] = "FATAL"};

static LogLevel configured_level = LOG_INFO;
static LogEncoder configured_encoder = LOG_JSON;

static void handle_glib_message(const char *domain, GLogLevelFlags flags, const char *message, void *data)
{
    LogLevel level = LOG_DEBUG;
    if (flags & (G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL))
        level = LOG_FATAL;
    else if (flags & G_LOG_LEVEL_CRITICAL)
        level = LOG_ERROR;
    else if (flags & G_LOG_LEVEL_WARNING)
        level = LOG_WARN;
    else if (flags & G_LOG_LEVEL_MESSAGE)
        level = LOG_INFO;
    log_message(level, message, "logger", domain);
}

void log_configure(LogLevel min_level, LogEncoder encoder)
{
    configured_level = min_level;
    configured_encoder = encoder;
    g_log_set_default_handler(handle_glib_message, NULL);
}

/* Appends `text` with JSON string escaping, but without the enclosing quotes. */
static void append_escaped(GString *line, const char *text)
{
    g_autofree char *valid_utf8 = g_utf8_make_valid(text, -1);
    json_auto_t *string = json_string(valid_utf8);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    g_string_append_len(line, quoted + 1, (gssize)strlen(quoted) - 2);
}

static void append_pair(GString *line, LogEncoder encoder, const char *key, const char *value)
{
    g_string_append_printf(line, encoder == LOG_JSON ? ",\"%s\":\"" : " %s=\"", key);
    append_escaped(line, value);
    g_string_append_c(line, '"');
}

char *log_format_line(LogEncoder encoder, LogLevel level, Time now, const char *const *fields, size_t field_count)
{
    g_autofree char *whole_seconds = time_format(now);
    g_autofree char *timestamp = g_strdup_printf("%.19s.%03dZ", whole_seconds, (int)(now % SECOND / MILLISECOND));
    GString *line = g_string_new(NULL);
    if (encoder == LOG_JSON) {
        g_string_append_printf(line, "{\"level\":\"%s\",\"ts\":\"%s\"", LEVEL_NAMES[level], timestamp);
        append_pair(line, encoder, "msg", fields[0]);
    } else {
        g_string_append_printf(line, "%s %-5s ", timestamp, LEVEL_NAMES[level]);
        append_escaped(line, fields[0]);
    }
    for (size_t i = 1; i + 1 < field_count; i += 2)
        if (fields[i + 1])
            append_pair(line, encoder, fields[i], fields[i + 1]);
    g_string_append(line, encoder == LOG_JSON ? "}\n" : "\n");
    return g_string_free(line, FALSE);
}

bool log_is_enabled(LogLevel level)
{
    return level >= configured_level;
}

void log_write(LogLevel level, const char *const *fields, size_t field_count)
{
    if (!log_is_enabled(level))
        return;
    g_autofree char *line = log_format_line(configured_encoder, level, g_get_real_time(), fields, field_count);
    /* A write error must not stop the controller. */
    (void)fputs(line, stdout);
    (void)fflush(stdout);
}
