#include "loader/sources/pubsub/window.h"

#include "base/log.h"
#include "base/output.h"

enum { IS_ADDED = 1, IS_DONE = 2 };

static unsigned mark(struct message_window *window, struct message_key key, unsigned flags)
{
    return key_set_mark(&window->seen, row_key_of_digest(key.high, key.low), flags);
}

bool window_add(struct message_window *window, struct message_key key, int64_t published,
                enum message_fate fate)
{
    unsigned flag = fate == FATE_LOAD ? IS_ADDED : fate == FATE_IN_COMMIT ? 0 : IS_DONE;
    bool was_added = mark(window, key, flag) & IS_ADDED;
    if (fate != FATE_LOAD || was_added) {
        window->skipped += fate == FATE_BEFORE_START;
        window->repeats += fate != FATE_BEFORE_START;
        return false;
    }
    struct window_span *span = &window->span;
    span->oldest_published =
        window->keys.count ? MIN(span->oldest_published, published) : published;
    span->newest_published = MAX(span->newest_published, published);
    vec_push(&window->keys, key);
    return true;
}

void window_add_lease(struct message_window *window, struct lease *lease)
{
    vec_push(&window->leases, lease);
    window->message_count += lease->count;
    window->lease_bytes += lease->size_bytes;
    window->has_news = true;
}

void window_note_clock(struct message_window *window, int64_t ledger_clock)
{
    if (!window->has_clock || ledger_clock < window->pulled_at_clock)
        window->pulled_at_clock = ledger_clock;
    window->has_clock = true;
}

bool window_has(const struct message_window *window, struct message_key key, int64_t published)
{
    return published <= window->span.newest_published &&
           (key_set_flags(&window->seen, row_key_of_digest(key.high, key.low)) & IS_ADDED);
}

void window_announce(struct message_window *window)
{
    if (window->repeats)
        log_info("left out %lld message%s that Pub/Sub had delivered before",
                 (long long)window->repeats, plural(window->repeats));
    if (window->skipped)
        log_info("skipped %lld message%s published before the time of --start",
                 (long long)window->skipped, plural(window->skipped));
    window->repeats = window->skipped = 0;
    window->has_news = false;
}

void window_acknowledge_all(struct message_window *window)
{
    VEC_EACH (lease, &window->leases)
        for (size_t i = 0; i < (*lease)->count; i++)
            (*lease)->messages[i].is_done = true;
}

void window_acknowledge_repeats(struct message_window *window, const struct message_keys *overlap)
{
    VEC_EACH (key, overlap)
        mark(window, *key, IS_DONE);
    VEC_EACH (lease, &window->leases) {
        for (size_t i = 0; i < (*lease)->count; i++) {
            struct leased_message *message = &(*lease)->messages[i];
            message->is_done = mark(window, message->key, 0) & IS_DONE;
        }
    }
    window->repeats = 0; /* The conflict's message reports the repeats. */
    window_announce(window);
}

void window_end(struct message_window *window, struct lease_keeper *keeper, int64_t file)
{
    leases_end(keeper, &window->leases, file);
    vec_release(&window->leases);
    vec_release(&window->keys);
    key_set_release(&window->seen);
    *window = (struct message_window){0};
}
