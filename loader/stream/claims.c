#include "loader/stream/claims.h"

#include "loader/kafka/stored.h"

/* Returns whether there is a note. */
static bool publish(struct group *group, struct warehouse *table, struct position position)
{
    struct buf note = BUF_INIT;
    table->ops->note(table, position.shard, &note);
    group_publish(group, position, note.len ? buf_string(&note) : NULL);
    bool has_note = note.len > 0;
    buf_release(&note);
    return has_note;
}

enum status claims_make(struct fetcher *fetcher, struct group *group, struct warehouse *table,
                        const struct positions *starts, const struct positions *limits,
                        int64_t timeout, struct positions *owned, struct error *err)
{
    struct arena arena = ARENA_INIT;
    size_t count = owned->count;
    struct claim *claims = arena_new(&arena, struct claim, count);
    for (size_t i = 0; i < count; i++)
        claims[i] = group_claim(group, owned->items[i].shard, &arena);
    enum status status = stored_claims_read(&fetcher->consumer, claims, count, &arena, err);

    bool must_store = false;
    for (size_t i = 0; i < count; i++) {
        claims[i].is_unstored = claims[i].offset == OFFSET_NONE;
        must_store |= claims[i].is_unstored;
        if (claims[i].is_unstored)
            claims[i].offset = offset_of(starts, claims[i].shard);
    }
    if (status == STATUS_OK)
        status = table->ops->claim(table, claims, count, err);

    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        owned->items[i].offset = claims[i].offset;
        must_store |= publish(group, table, owned->items[i]);
    }
    if (status == STATUS_OK && must_store)
        status = group_store(group, timeout, err);
    if (status == STATUS_OK)
        status = fetcher_assign(fetcher, owned, limits, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        fetcher_cursor(fetcher, claims[i].shard)->skipped = claims[i].skipped;
    arena_release(&arena);
    return status;
}

void claims_renew(const struct fetcher *fetcher, struct group *group, struct warehouse *table)
{
    VEC_EACH (cursor, &fetcher->cursors)
        publish(group, table, (struct position){cursor->shard, cursor->committed});
}
