/* Decides when to warn of what needs a person although loading goes on, and keeps the warnings from
 * becoming a flood. Times are on the monotonic clock. It has no lock. */
#ifndef LOADER_MONITOR_WARNINGS_H
#define LOADER_MONITOR_WARNINGS_H
#include "loader/pipeline/pipeline.h"

enum warning_kind {
    WARNING_RECOVERY_COLUMN,
    WARNING_MOST_EVENTS_FAIL,
    WARNING_COLUMN_LIMIT,
    WARNING_KINDS,
};

enum { WARNING_SUBJECTS = 64 };

/* Starts zeroed. */
struct warnings {
    struct warning_state {
        struct error latest;
        size_t unsent;      /* Only the latest of these is kept. */
        int64_t paid_until; /* Each warning that is sent moves this on by one interval. */
        /* For each subject, the time until which a warning about it is a repeat. */
        int64_t repeats_until[WARNING_SUBJECTS];
    } kinds[WARNING_KINDS];
};

struct warning {
    const char *name; /* The same as that of the alert in deploy/prometheus-rules.yaml. */
    struct error message;
};

void warnings_check_window(struct warnings *warnings, const struct result *window, int64_t now);
/* With `is_silent`, only further growth will give a warning. */
void warnings_check_columns(struct warnings *warnings, const struct census *columns, bool is_silent,
                            int64_t now);
/* Takes a warning that may be sent now, if there is one. With `is_last_chance`, any may be. */
bool warnings_take(struct warnings *warnings, int64_t now, bool is_last_chance,
                   struct warning *out);
#endif
