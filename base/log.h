/* Messages for people, written to standard error from any thread. Each message is one line. Control
 * characters are escaped, so text from events and schemas cannot forge another log line. */
#ifndef BASE_LOG_H
#define BASE_LOG_H
#include "base/error.h"

enum log_level { LOG_INFO, LOG_NOTE, LOG_HINT, LOG_WARNING, LOG_ERROR };

enum log_format {
    LOG_PLAIN, /* The default. */
    LOG_TIMED, /* As LOG_PLAIN, with the time in front. */
    LOG_JSON,  /* An object with time, level, message and perhaps hint. */
};

/* Buffers messages until log_use_format is called. Use it while the format is not yet known. */
void log_hold(void);
/* Sets the format, and writes the messages that log_hold has buffered. */
void log_use_format(enum log_format format);

void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2);
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_note(...) log_write(LOG_NOTE, __VA_ARGS__)
#define log_hint(...) log_write(LOG_HINT, __VA_ARGS__)
#define log_warning(...) log_write(LOG_WARNING, __VA_ARGS__)

/* Logs the error's text, and its hint if it has one. */
void log_failure(enum log_level level, const struct error *err);
/* Shows a line that the next message overwrites; "" removes it. For terminals only. */
void log_status_line(const char *line);
#endif
