/* Structured logging to standard output, one line per record. */
#pragma once

#include "model/time.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_FATAL } LogLevel;
typedef enum { LOG_JSON, LOG_CONSOLE } LogEncoder;

/* Also redirects GLib's messages to this log. */
void log_configure(LogLevel min_level, LogEncoder encoder);

bool log_is_enabled(LogLevel level);

/* The arguments after `level` are strings: the message, then key-value pairs. A pair with a NULL value is omitted. */
#define log_message(level, ...) \
    log_write(level, (const char *const[]){__VA_ARGS__}, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

/* `fields` contains the arguments of log_message. */
void log_write(LogLevel level, const char *const *fields, size_t field_count);

/* Returns the line that log_write prints. It is ASCII for any bytes in the message and values. The caller frees it. */
char *log_format_line(LogEncoder encoder, LogLevel level, Time now, const char *const *fields, size_t field_count);
