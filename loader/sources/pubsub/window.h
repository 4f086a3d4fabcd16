/* The messages that were read between two cuts. */
#ifndef LOADER_SOURCES_PUBSUB_WINDOW_H
#define LOADER_SOURCES_PUBSUB_WINDOW_H
#include "loader/sources/pubsub/key_ledger.h"
#include "model/key_set.h"

/* All zeros is an empty window. */
struct message_window {
    struct lease_list leases;
    size_t message_count, lease_bytes; /* Of those leases. */
    bool has_news;                     /* A lease was added since window_announce. */

    struct key_set seen;
    struct message_keys keys; /* Of the messages to load. */
    struct window_span span;
    bool has_clock;
    int64_t pulled_at_clock;
    int64_t repeats, skipped; /* Messages that window_announce has yet to tell of. */
};

enum message_fate {
    FATE_LOAD,
    FATE_REPEAT,
    FATE_BEFORE_START,
    FATE_IN_COMMIT, /* A repeat only if the window before this one lands. */
};

/* Takes note of a message that was read. Returns whether its events are to be loaded, which they
 * are not if the window already has them. */
bool window_add(struct message_window *window, struct message_key key, int64_t published,
                enum message_fate fate);
void window_add_lease(struct message_window *window, struct lease *lease);
/* Keeps the earliest ledger clock among the window's pulls. */
void window_note_clock(struct message_window *window, int64_t ledger_clock);
/* Whether the window loads the message. */
bool window_has(const struct message_window *window, struct message_key key, int64_t published);
/* Logs how many messages were not loaded, and why. */
void window_announce(struct message_window *window);

/* These choose which messages window_end acknowledges. It gives the others back. */
void window_acknowledge_all(struct message_window *window);
/* For a window that is dropped: the messages that were left out, and those among `overlap`. */
void window_acknowledge_repeats(struct message_window *window, const struct message_keys *overlap);
/* Leaves the window empty. `file` is as for leases_end. */
void window_end(struct message_window *window, struct lease_keeper *keeper, int64_t file);
#endif
