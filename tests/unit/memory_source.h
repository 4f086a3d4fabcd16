/* A source whose messages are in memory: one shard, whose position is a message's index. A message
 * has one event for each of its lines, and is unpacked one event at a time. */
#ifndef TESTS_UNIT_MEMORY_SOURCE_H
#define TESTS_UNIT_MEMORY_SOURCE_H
#include "loader/sources/source.h"

struct memory_source {
    struct source source;
    struct strings messages;
    /* Called before each read. It may fail the read, or set `state->must_seek`. */
    enum status (*before_read)(struct memory_source *memory, struct source_state *state,
                               struct error *err);
    int seeks, reads, finishes;

    struct warehouse *table;
    struct advance advance, cut; /* Of the open window, and of the one before. */
    int64_t finished;            /* The position, for a table that stores none. */
    const struct unpacking *unpacking;
};

struct memory_message {
    struct producer producer;
    const struct unpacking *unpacking;
    struct view unread;
    int64_t position;
};

static const struct shard memory_shard = {"memory", 0};

static enum status memory_attach(struct source *source, struct warehouse *table,
                                 const struct unpacking *unpacking, struct error *err)
{
    (void)err;
    ((struct memory_source *)source)->table = table;
    ((struct memory_source *)source)->unpacking = unpacking;
    return STATUS_OK;
}

static enum status memory_seek(struct source *source, struct source_state *state, struct error *err)
{
    struct memory_source *memory = (struct memory_source *)source;
    struct strings topics = {(const char *[]){memory_shard.topic}, 1, 1};
    struct positions stored = {0};
    bool rolled_back;
    const struct warehouse_ops *ops = memory->table->ops;
    enum status status = ops->positions
                             ? ops->positions(memory->table, &topics, &stored, &rolled_back, err)
                             : STATUS_OK;
    int64_t next = stored.count ? stored.items[0].offset : memory->finished;
    memory->advance = (struct advance){memory_shard, next, next};
    memory->seeks++;
    *state = (struct source_state){0};
    vec_release(&stored);
    return status;
}

static enum status memory_unpack(struct producer *producer, size_t worker, struct chunk *chunk,
                                 bool *is_last, struct error *err)
{
    (void)worker, (void)err;
    struct memory_message *message = (struct memory_message *)producer;
    struct message line = {.max_event_bytes = message->unpacking->max_event_bytes};
    struct view event;
    if (view_split(&message->unread, '\n', &event)) {
        message_start(&line, event,
                      (struct origin){memory_shard.topic, .position = message->position});
        message_read(&line, chunk, SIZE_MAX);
    }
    *is_last = !message->unread.data;
    unpacking_count(message->unpacking, chunk, &line);
    return STATUS_OK;
}

static void memory_message_free(struct producer *producer)
{
    free(producer);
}

static enum status memory_read(struct source *source, int millis, struct producer **out,
                               struct source_state *state, struct error *err)
{
    (void)millis;
    struct memory_source *memory = (struct memory_source *)source;
    struct advance *advance = &memory->advance;
    memory->reads++;
    enum status status = memory->before_read ? memory->before_read(memory, state, err) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    if (advance->to < (int64_t)memory->messages.count) {
        static const struct producer_ops ops = {.read = memory_unpack, .free = memory_message_free};
        struct memory_message *message = xmalloc(sizeof *message);
        *message = (struct memory_message){
            {&ops}, memory->unpacking, view_of(memory->messages.items[advance->to]), advance->to};
        *out = &message->producer;
        advance->to++;
    }
    state->has_window = advance->to > advance->from;
    state->is_caught_up = advance->to == (int64_t)memory->messages.count;
    return STATUS_OK;
}

static enum status memory_cut(struct source *source, struct window_times times,
                              struct commit *commit, struct error *err)
{
    (void)times, (void)err;
    struct memory_source *memory = (struct memory_source *)source;
    memory->cut = memory->advance;
    memory->advance.from = memory->advance.to;
    commit->advances = &memory->cut;
    commit->advance_count = 1;
    return STATUS_OK;
}

static void memory_finish(struct source *source)
{
    struct memory_source *memory = (struct memory_source *)source;
    memory->finished = memory->cut.to;
    memory->finishes++;
}

static enum status memory_idle(struct source *source, struct source_state *state, struct error *err)
{
    (void)source, (void)err;
    state->is_finished = state->is_caught_up;
    return STATUS_OK;
}

static void memory_lag(struct source *source, struct shard_lags *out)
{
    const struct memory_source *memory = (struct memory_source *)source;
    vec_push(out, (struct shard_lag){memory_shard,
                                     (int64_t)memory->messages.count - memory->advance.from});
}

/* The test owns the source, so this frees only its list of messages. */
static void memory_source_close(struct source *source)
{
    vec_release(&((struct memory_source *)source)->messages);
}

static const struct source_ops memory_source_ops = {
    .attach = memory_attach,
    .seek = memory_seek,
    .read = memory_read,
    .cut = memory_cut,
    .finish = memory_finish,
    .idle = memory_idle,
    .lag = memory_lag,
    .close = memory_source_close,
};
#endif
