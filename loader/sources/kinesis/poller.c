#include "loader/sources/kinesis/poller.h"

enum { MAX_FETCHES = 8 };

void poller_init(struct poller *poller)
{
    pthread_mutex_init(&poller->lock, NULL);
    pthread_cond_init(&poller->fetched, NULL);
    while (poller->slots.count < MAX_FETCHES)
        vec_push(&poller->slots, (struct fetch_slot){.poller = poller});
}

void poller_release(struct poller *poller)
{
    while (poller->readers.count)
        poller_remove(poller, 0);
    vec_release(&poller->readers);
    VEC_EACH (slot, &poller->slots) {
        thread_join(&slot->thread);
        shard_fetch_release(&slot->fetch);
    }
    vec_release(&poller->slots);
    pthread_cond_destroy(&poller->fetched);
    pthread_mutex_destroy(&poller->lock);
}

static void free_slot(struct poller *poller, struct fetch_slot *slot)
{
    if (slot->reader)
        slot->reader->is_fetching = false;
    slot->reader = NULL;
    slot->is_busy = false;
    if (poller->current == slot) {
        poller->current = NULL;
        slot->fetch.batch = (struct record_batch){0};
        shared_batch_release(poller->batch);
    }
}

static void abandon_fetch(struct poller *poller, struct shard_reader *reader)
{
    if (poller->current && poller->current->reader == reader)
        free_slot(poller, poller->current);
    VEC_EACH (slot, &poller->slots)
        if (slot->reader == reader)
            slot->reader = NULL;
    reader->is_fetching = false;
}

void poller_add(struct poller *poller, int32_t shard, const struct shard_position *position)
{
    struct shard_reader *reader = xcalloc(1, sizeof *reader);
    reader->number = shard;
    reader->stored = reader->loaded = reader->cut = reader->read = *position;
    vec_push(&poller->readers, reader);
}

void poller_remove(struct poller *poller, size_t index)
{
    struct shard_reader *reader = poller->readers.items[index];
    abandon_fetch(poller, reader);
    poller->readers.items[index] = poller->readers.items[--poller->readers.count];
    buf_release(&reader->iterator);
    free(reader);
}

struct shard_reader *poller_find(const struct poller *poller, int32_t shard)
{
    VEC_EACH (reader, &poller->readers)
        if ((*reader)->number == shard)
            return *reader;
    return NULL;
}

void poller_rewind(struct poller *poller)
{
    VEC_EACH (entry, &poller->readers) {
        struct shard_reader *reader = *entry;
        reader->cut = reader->loaded;
        if (place_equal(&reader->read.place, &reader->loaded.place) &&
            !(poller->current && poller->current->reader == reader))
            continue;
        abandon_fetch(poller, reader);
        reader_rewind(reader);
    }
}

static void *run_fetch(void *context)
{
    struct fetch_slot *slot = context;
    struct poller *poller = slot->poller;
    slot->status = shard_fetch_run(&slot->fetch, &slot->err);
    pthread_mutex_lock(&poller->lock);
    slot->done_turn = ++poller->turns;
    pthread_cond_signal(&poller->fetched);
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

static struct shard_reader *next_due(const struct poller *poller)
{
    struct shard_reader *first = NULL;
    VEC_EACH (entry, &poller->readers)
        if (!(*entry)->is_fetching && !poller_is_done_with(poller, &(*entry)->read) &&
            (!first || (*entry)->due_at < first->due_at))
            first = *entry;
    return first;
}

/* Returns how long it is until another fetch is due that has a slot. */
static int64_t start_fetches(struct poller *poller)
{
    int64_t now = clock_monotonic();
    VEC_EACH (slot, &poller->slots) {
        if (slot->is_busy)
            continue;
        struct shard_reader *reader = next_due(poller);
        if (!reader || reader->due_at > now)
            return reader ? reader->due_at - now : INT64_MAX;
        reader_prepare(reader, &poller->context, &slot->fetch);
        reader->is_fetching = slot->is_busy = true;
        slot->reader = reader;
        slot->done_turn = 0;
        thread_start_or_run(&slot->thread, run_fetch, slot);
    }
    return INT64_MAX;
}

static struct fetch_slot *first_done(struct poller *poller)
{
    ASSERT_LOCKED(&poller->lock);
    struct fetch_slot *first = NULL;
    VEC_EACH (slot, &poller->slots)
        if (slot->is_busy && slot->done_turn && (!first || slot->done_turn < first->done_turn))
            first = slot;
    return first;
}

/* NULL if no fetch ends within `micros`. */
static struct fetch_slot *await_fetch(struct poller *poller, int64_t micros)
{
    pthread_mutex_lock(&poller->lock);
    if (micros && !first_done(poller))
        clock_wait(&poller->fetched, &poller->lock, micros);
    struct fetch_slot *slot = first_done(poller);
    pthread_mutex_unlock(&poller->lock);
    if (slot)
        thread_join(&slot->thread);
    return slot;
}

/* Makes the slot current if it has a good reply, and frees it otherwise. */
static enum status take_reply(struct poller *poller, struct fetch_slot *slot, struct error *err)
{
    struct shard_reader *reader = slot->reader;
    enum status status = STATUS_OK;
    if (reader && slot->status == STATUS_OK) {
        poller->current = slot;
        poller->batch = shared_batch_new(&slot->fetch.batch); /* The slot borrows it from now on. */
        poller->next_record = shard_fetch_first_unread(&slot->fetch, &reader->read.place);
        return reader_accept(reader, &poller->context, &slot->fetch, err);
    }
    if (reader)
        status = reader_recover(reader, &poller->context, &slot->fetch, slot->status, &slot->err);
    if (status != STATUS_OK)
        *err = slot->err;
    free_slot(poller, slot);
    return status;
}

/* Hands out the next records of the current reply, or NULL if it has no more. */
static struct producer *read_slice(struct poller *poller)
{
    struct fetch_slot *slot = poller->current;
    struct shard_reader *reader = slot->reader;
    const struct kinesis_record *records = slot->fetch.batch.records.items;
    size_t count = slot->fetch.batch.records.count, bytes = 0;
    struct slice_config slice = {poller->unpacking, poller->context.client->stream, reader->number,
                                 poller->batch, .first = poller->next_record};
    const struct shard_place *place = &reader->read.place;
    if (slice.first < count && place->kind == PLACE_RECORD && place->parts > 0 &&
        view_is(records[slice.first].sequence, place->sequence))
        slice.done_parts = place->parts;

    for (slice.end = slice.first; slice.end < count && bytes < poller->unpacking->bundle_bytes;
         slice.end++) {
        const struct kinesis_record *record = &records[slice.end];
        bytes += record->base64.len / 4 * 3;
        reader_pass(reader, record);
        poller->newest_arrival = MAX(poller->newest_arrival, record->arrived_at);
    }
    poller->next_record = slice.end;
    struct producer *producer = slice.end > slice.first ? slice_new(slice) : NULL;
    if (slice.end == count) {
        reader_end_batch(reader, &poller->context, &slot->fetch);
        free_slot(poller, slot);
    }
    return producer;
}

enum status poller_read(struct poller *poller, int millis, struct producer **out, struct error *err)
{
    int64_t until_due = start_fetches(poller);
    int64_t wait = MIN(until_due, millis * MICROS_PER_MILLI);
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !*out) {
        if (poller->current) {
            *out = read_slice(poller);
        } else {
            struct fetch_slot *slot = await_fetch(poller, wait);
            if (!slot)
                break;
            status = take_reply(poller, slot, err);
        }
        wait = 0;
    }
    return status;
}
