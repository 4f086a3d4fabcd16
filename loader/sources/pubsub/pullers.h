/* Threads that pull messages into a queue of bounded size. Pub/Sub spreads a backlog over many
 * servers, so a subscriber must have several pulls open to get it at a good pace. */
#ifndef LOADER_SOURCES_PUBSUB_PULLERS_H
#define LOADER_SOURCES_PUBSUB_PULLERS_H
#include "loader/sources/pubsub/leases.h"

#include <stdatomic.h>

/* What one call returned. */
struct pull {
    struct pull *next;
    atomic_int sharers; /* Besides its first owner. Each of them calls pull_free too. */
    struct buf reply;
    struct received_messages messages; /* Never empty. They point into `reply`. */
    struct lease *lease;               /* It has the same messages, in the same order. */
    int64_t ledger_clock;              /* As the loader knew it when it made the call. */
};

void pull_free(struct pull *pull); /* Leaves its lease alone. Thread-safe. Accepts NULL. */

struct pullers_config {
    struct google_api api;
    const struct pubsub_source_settings *settings;
    struct lease_keeper *keeper;
    int64_t ledger_clock;
    size_t workers; /* That the pulls must keep busy. */
    /* Messages that were published before this time are the backlog. 0 if its end is of no
     * interest. */
    int64_t backlog_before;
};

struct pullers; /* One thread calls these functions. */

/* NULL if there is no room for a thread. */
struct pullers *pullers_start(struct pullers_config config);
/* Gives back the messages that are queued, and frees `pullers`. Accepts NULL. */
void pullers_stop(struct pullers *pullers);

struct pullers_state {
    bool is_answered; /* The latest call succeeded. */
    bool is_drained;  /* The queue is empty, and no backlog has come for the quiet period. */
};

/* The oldest pull, or NULL if none comes within `millis`. */
struct pull *pullers_take(struct pullers *pullers, int millis, struct pullers_state *state);
/* Reports, once, that calls keep failing. The threads go on trying by themselves. */
MUST_CHECK enum status pullers_take_failure(struct pullers *pullers, struct error *err);
void pullers_set_clock(struct pullers *pullers, int64_t ledger_clock);
/* Messages were given back, so the quiet period begins again. */
void pullers_expect_backlog(struct pullers *pullers);
#endif
