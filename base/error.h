/* How calls fail: the status tells the caller what to do next, and the caller's `struct error`
 * tells the user what happened. Neither allocates. No message holds a secret or an event's values.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H
#include "base/compiler.h"

enum status {
    STATUS_OK,
    STATUS_BAD_EVENT, /* This event cannot be loaded; others can. */
    STATUS_RETRY,     /* Transient: a timeout, or a server that is down. */
    STATUS_CONFLICT,  /* Another writer was first. */
    STATUS_SETUP,     /* Lasts until someone acts: a permission, a full disk. */
    STATUS_USAGE,     /* A wrong option or setting. */
    STATUS_FATAL,
};

struct error {
    char text[1536]; /* What failed and why. */
    char hint[512];  /* What to do about it; may be empty. */
};

#define ERROR_INIT ((struct error){0})

/* Describes a failure and evaluates to its status: `return fail(err, STATUS_FATAL, "...")`. */
#define fail(err, status, ...) (error_set(err, __VA_ARGS__), (status))
/* As fail(), for a system call: appends the text of errno, and derives the status from errno. */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__) ? STATUS_RETRY : STATUS_SETUP)

/* Replaces the text and clears the hint. */
void error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Returns whether errno stands for a transient fault. Does not change errno. */
bool error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts context and ": " before the text. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2);
#endif
