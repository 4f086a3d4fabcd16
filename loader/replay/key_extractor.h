/* Tells an event's hour and its unique key, without making a row of it. One thread uses a placer at
 * a time. */
#ifndef LOADER_REPLAY_KEY_EXTRACTOR_H
#define LOADER_REPLAY_KEY_EXTRACTOR_H
#include "loader/replay/request.h"
#include "model/key_set.h"
#include "transform/transformer.h"

/* What placers go by. */
struct key_rules {
    const struct transform_rules *rules;
    const struct field *key[ATOMIC_COUNT]; /* Columns of the table, with handles. */
    int key_fields[ATOMIC_COUNT];
    size_t key_count;
    bool overwrites; /* Then there is no unique key, and an event_identity stands in for it. */
};

/* Fails if the table, whose root struct is `columns`, lacks what the request names. */
MUST_CHECK enum status key_rules_init(struct key_rules *out, const struct request *request,
                                      const struct transform_rules *rules,
                                      const struct field *columns, struct arena *arena,
                                      struct error *err);

struct key_extractor;

/* Borrows `key_rules`. */
struct key_extractor *key_extractor_new(const struct key_rules *key_rules);
void key_extractor_free(struct key_extractor *extractor); /* Accepts NULL. */
/* An event without a time will fail. So that it does so once, it counts for `previous_hour`, that
 * of the event before it. Unless it is NULL, `*key` is set, to zeros if the event has none. */
int64_t key_extractor_run(struct key_extractor *extractor, const struct event *event,
                          int64_t previous_hour, struct row_key *key);
#endif
