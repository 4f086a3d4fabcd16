#include "loader/sources/kinesis/source.h"

#include "base/json_members.h"
#include "base/log.h"
#include "loader/sources/kinesis/checkpoint.h"
#include "loader/sources/kinesis/leases.h"
#include "loader/sources/kinesis/lineage.h"
#include "loader/sources/kinesis/poller.h"
#include "loader/sources/kinesis/shares.h"
#include "loader/sources/kinesis/start.h"

/* A quiet shard's time is stored this often, to show later that none of its records has expired. */
#define QUIET_SHARD_INTERVAL MILLIS_PER_HOUR
#define SHORTEST_SYNC_INTERVAL MICROS_PER_SECOND

/* What a window's commit does to one shard's position. */
struct shard_move {
    int32_t number;
    struct shard_position from, to;
    bool has_records;
};

/* A copy of all that the commit's thread needs, since the readers go on meanwhile. */
struct cut_window {
    VEC(struct shard_move) moves;
    struct kinesis_stream stream;
    const char *stream_name;
};

struct kinesis_source {
    struct source source;
    struct kinesis_input input;
    struct source_request request;
    struct poller poller;
    struct leases *leases; /* NULL if this instance does not share the shards. */

    /* As of the last sync, which reads all that other processes can change. */
    struct kinesis_stream stream;
    json_t *checkpoint; /* A dry run moves this copy, and stores nothing. */
    json_t *held;       /* The numbers of the shards that have a reader. */
    bool is_shared;
    bool others_have_moved; /* Other instances' watermarks wait for this one's shards' times. */
    bool has_new_share;     /* The readers must change, once the open window is committed. */
    int64_t synced_at, stored_at; /* On the monotonic clock. */

    struct cut_window cut;

    /* The newest event time counts only once every shard is loaded up to when that event arrived,
     * since a shard that lags may have older events. */
    struct topic_state watermark;
    int64_t newest_event;
    int64_t pending_event, pending_arrival;
};

static bool has_moved(const struct shard_position *from, const struct shard_position *to)
{
    return !place_equal(&from->place, &to->place);
}

static bool commits_positions(const struct kinesis_source *kinesis)
{
    return checkpoint_is_in_table(&kinesis->input) && !kinesis->request.dry_run;
}

static struct shard_move move_of(const struct shard_reader *reader, const struct shard_position *to)
{
    return (struct shard_move){reader->number, reader->stored, *to, reader->oldest_read != 0};
}

/* Makes the move if the checkpoint still has the place that it starts from. */
static bool move_position(json_t *checkpoint, struct shard_move move)
{
    struct shard_position found;
    position_get(checkpoint, move.number, &found);
    if (has_moved(&found, &move.from))
        return false;
    move.to.read_until = MAX(move.to.read_until, found.read_until);
    position_set(checkpoint, move.number, &move.to);
    return true;
}

static enum status check_same_stream(const struct kinesis_stream *stream, const char *name,
                                     const json_t *checkpoint, struct error *err)
{
    if (member_number(checkpoint, KEY_CREATED, 0) == stream->created_at)
        return STATUS_OK;
    return fail(err, STATUS_CONFLICT, "the positions in stream '%s' were reset or rolled back",
                name);
}

/* A shard that was never read has no position, and neither has one that another instance has read
 * to its end and that has since expired. Only the latter's records are all older than the
 * retention. */
static bool may_be_pruned(const struct kinesis_stream *stream, const json_t *checkpoint,
                          const struct shard_move *move)
{
    return move->has_records && move->to.read_until < clock_now_millis() - stream->retention &&
           !position_get(checkpoint, move->number, &(struct shard_position){0});
}

/* For the commit of a window to a lake table. */
static enum status store_window(void *context, json_t *checkpoint, struct error *err)
{
    const struct cut_window *window = context;
    enum status status = check_same_stream(&window->stream, window->stream_name, checkpoint, err);
    VEC_EACH (move, &window->moves) {
        bool is_stale =
            may_be_pruned(&window->stream, checkpoint, move) || !move_position(checkpoint, *move);
        if (status == STATUS_OK && is_stale && has_moved(&move->from, &move->to))
            status = fail(err, STATUS_CONFLICT,
                          "its position in shard %d of stream '%s' is no longer the one that this "
                          "commit starts from",
                          move->number, window->stream_name);
    }
    lineage_prune(&window->stream, checkpoint);
    return status;
}

/* For rows that are already in the table. If another process has moved a position, it wins, and the
 * next sync restarts that shard's reader. */
static enum status store_loaded(void *context, json_t *checkpoint, struct error *err)
{
    struct kinesis_source *kinesis = context;
    enum status status =
        check_same_stream(&kinesis->stream, kinesis->input.client.stream, checkpoint, err);
    if (status != STATUS_OK)
        return status;
    VEC_EACH (reader, &kinesis->poller.readers)
        move_position(checkpoint, move_of(*reader, &(*reader)->loaded));
    lineage_prune(&kinesis->stream, checkpoint);
    return STATUS_OK;
}

static bool has_unstored(const struct kinesis_source *kinesis)
{
    VEC_EACH (reader, &kinesis->poller.readers)
        if (has_moved(&(*reader)->stored, &(*reader)->loaded) ||
            (*reader)->stored.read_until != (*reader)->loaded.read_until)
            return true;
    return false;
}

/* Brings the checkpoint up to the table, where the table's own commits do not. */
static enum status store_checkpoint(struct kinesis_source *kinesis, struct error *err)
{
    if (!has_unstored(kinesis))
        return STATUS_OK;
    struct commit commit = {.checkpoint = {kinesis->input.name, store_loaded, kinesis}};
    enum status status = kinesis->request.dry_run
                             ? store_loaded(kinesis, kinesis->checkpoint, err)
                             : kinesis_store_checkpoint(&kinesis->input, &commit, err);
    if (status != STATUS_OK && status != STATUS_CONFLICT)
        return status;
    VEC_EACH (reader, &kinesis->poller.readers)
        (*reader)->stored = (*reader)->loaded;
    kinesis->stored_at = clock_monotonic();
    return STATUS_OK;
}

static bool holds(const json_t *shards, int32_t number)
{
    for (size_t i = 0; i < json_array_size(shards); i++)
        if (json_integer_value(json_array_get(shards, i)) == number)
            return true;
    return false;
}

static void log_share(const struct kinesis_source *kinesis)
{
    struct buf list = BUF_INIT;
    for (size_t i = 0; i < json_array_size(kinesis->held); i++)
        buf_printf(&list, "%s%" JSON_INTEGER_FORMAT, i ? ", " : "",
                   json_integer_value(json_array_get(kinesis->held, i)));
    log_info("reading these shards of stream '%s': %s", kinesis->input.client.stream,
             list.len ? buf_string(&list) : "none");
    buf_release(&list);
}

static bool is_displaced(const struct kinesis_source *kinesis, const struct shard_reader *reader,
                         const json_t *own)
{
    struct shard_position position;
    position_get(kinesis->checkpoint, reader->number, &position);
    return !holds(own, reader->number) || has_moved(&position, &reader->stored);
}

/* Whether a reader would have to go although the open window has events of it. */
static bool displaces_window(const struct kinesis_source *kinesis, const json_t *own)
{
    VEC_EACH (reader, &kinesis->poller.readers)
        if (has_moved(&(*reader)->loaded, &(*reader)->read) && is_displaced(kinesis, *reader, own))
            return true;
    return false;
}

/* Leaves a reader for each of `own`, at the checkpoint's position. One that is already there keeps
 * its iterator. */
static void place_readers(struct kinesis_source *kinesis, const json_t *own)
{
    struct poller *poller = &kinesis->poller;
    struct shard_position position;
    for (size_t i = poller->readers.count; i--;)
        if (is_displaced(kinesis, poller->readers.items[i], own))
            poller_remove(poller, i);
    for (size_t i = 0; i < json_array_size(own); i++) {
        int32_t number = (int32_t)json_integer_value(json_array_get(own, i));
        lineage_state(&kinesis->stream, kinesis->checkpoint,
                      kinesis_find_shard(&kinesis->stream, number), &position);
        if (!poller_find(poller, number))
            poller_add(poller, number, &position);
    }
}

/* Adds this instance to `holdings`, which has the others. */
static void take_share(struct kinesis_source *kinesis, json_t *holdings)
{
    const char *own_id = kinesis->leases ? leases_own_id(kinesis->leases) : "";
    struct shard_position position;
    json_t *ready = json_array();
    VEC_EACH (shard, &kinesis->stream)
        if (lineage_state(&kinesis->stream, kinesis->checkpoint, shard, &position) == SHARD_READY)
            json_array_append_new(ready, json_integer(shard->number));
    kinesis->is_shared = json_object_size(holdings) > 0;
    json_object_set_new(holdings, own_id, kinesis->held ? json_copy(kinesis->held) : json_array());
    json_t *own = shares_plan(holdings, own_id, ready);
    json_decref(ready);

    kinesis->has_new_share = displaces_window(kinesis, own);
    if (kinesis->has_new_share) {
        json_decref(own);
        return;
    }
    place_readers(kinesis, own);
    bool is_news = !json_equal(own, kinesis->held);
    json_decref(kinesis->held);
    kinesis->held = own;
    if (kinesis->leases)
        leases_hold(kinesis->leases, own);
    if (is_news)
        log_share(kinesis);
}

static void adopt_checkpoint(struct kinesis_source *kinesis, json_t *checkpoint)
{
    struct shard_position before, after;
    VEC_EACH (shard, &kinesis->stream) {
        position_get(kinesis->checkpoint, shard->number, &before);
        position_get(checkpoint, shard->number, &after);
        kinesis->others_have_moved |= kinesis->checkpoint && kinesis->is_shared &&
                                      has_moved(&before, &after) &&
                                      !poller_find(&kinesis->poller, shard->number);
    }
    json_decref(kinesis->checkpoint);
    kinesis->checkpoint = checkpoint;
}

/* The leases are read before the checkpoint. An instance commits before it
 * gives up a shard, so the checkpoint then has all that the shard's last holder loaded. */
static enum status sync_state(struct kinesis_source *kinesis, struct error *err)
{
    json_t *holdings = NULL, *checkpoint = NULL;
    enum status status = store_checkpoint(kinesis, err);
    if (status == STATUS_OK && kinesis->leases)
        status = leases_take_others(kinesis->leases, &holdings, err);
    holdings = holdings ? holdings : json_object();
    if (status == STATUS_OK && kinesis->request.dry_run && kinesis->checkpoint)
        status = kinesis_list_shards(&kinesis->input.client, &kinesis->stream, err);
    else if (status == STATUS_OK)
        status = kinesis_survey(&kinesis->input, kinesis->request.dry_run, &kinesis->stream,
                                &checkpoint, err);
    if (checkpoint)
        adopt_checkpoint(kinesis, checkpoint);
    if (status == STATUS_OK)
        take_share(kinesis, holdings);
    kinesis->synced_at = clock_monotonic();
    json_decref(holdings);
    return status;
}

/* The time up to which the whole stream is read, counting the open window. */
static int64_t stream_read_until(const struct kinesis_source *kinesis)
{
    int64_t least = INT64_MAX;
    struct shard_position position;
    VEC_EACH (shard, &kinesis->stream) {
        if (lineage_state(&kinesis->stream, kinesis->checkpoint, shard, &position) != SHARD_READY)
            continue;
        const struct shard_reader *reader = poller_find(&kinesis->poller, shard->number);
        least = MIN(least, reader ? reader->read.read_until : position.read_until);
    }
    return least == INT64_MAX ? 0 : least;
}

static enum status attach(struct source *source, struct warehouse *table,
                          const struct unpacking *unpacking, struct error *err)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    kinesis->poller.unpacking = unpacking;
    enum status status = kinesis_use_table(&kinesis->input, table, err);
    if (status == STATUS_OK && kinesis->input.lease_table && !kinesis->request.dry_run)
        kinesis->leases = leases_start(&kinesis->input);
    return status;
}

static enum status seek(struct source *source, struct source_state *state, struct error *err)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    *state = (struct source_state){0};
    poller_rewind(&kinesis->poller);
    if (kinesis->request.dry_run) { /* It counts all its events again. */
        while (kinesis->poller.readers.count)
            poller_remove(&kinesis->poller, 0);
        json_decref(kinesis->checkpoint);
        kinesis->checkpoint = NULL;
    }
    return sync_state(kinesis, err);
}

static bool has_news(const struct kinesis_source *kinesis, const struct shard_reader *reader)
{
    int64_t before = reader->cut.read_until, now = reader->read.read_until;
    int64_t end = kinesis->poller.context.end_time;
    return has_moved(&reader->cut, &reader->read) ||
           now - MAX(before, reader->cut.chosen_at) > QUIET_SHARD_INTERVAL ||
           (kinesis->others_have_moved && now > before) ||
           (kinesis->is_shared && before < end && now >= end);
}

/* Whether the shards that this instance should read may have changed. */
static bool needs_sync(const struct kinesis_source *kinesis)
{
    VEC_EACH (reader, &kinesis->poller.readers)
        if ((*reader)->read.place.kind == PLACE_END)
            return true;
    return kinesis->has_new_share || (kinesis->leases && leases_have_changed(kinesis->leases));
}

static enum status read_records(struct source *source, int millis, struct producer **out,
                                struct source_state *state, struct error *err)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    struct poller *poller = &kinesis->poller;
    enum status status = poller_read(poller, millis, out, err);
    /* A dry run would count its events again after a seek, so it syncs only while it is idle. */
    state->must_seek = !kinesis->request.dry_run && needs_sync(kinesis);
    state->has_window = false;
    state->is_caught_up = true;
    VEC_EACH (reader, &poller->readers) {
        state->has_window |= has_news(kinesis, *reader);
        state->is_caught_up &= poller_is_done_with(poller, &(*reader)->read) ||
                               ((*reader)->is_at_tip && !kinesis->request.until_caught_up);
    }
    return status;
}

static int64_t next_watermark(struct kinesis_source *kinesis, int64_t newest_event)
{
    int64_t read_until = stream_read_until(kinesis), reached = kinesis->pending_event;
    kinesis->newest_event = MAX(kinesis->newest_event, newest_event);
    if (read_until < kinesis->pending_arrival)
        return 0;
    kinesis->pending_event = kinesis->newest_event;
    kinesis->pending_arrival = kinesis->poller.newest_arrival;
    return read_until >= kinesis->pending_arrival ? kinesis->pending_event : reached;
}

static enum status cut(struct source *source, struct window_times times, struct commit *commit,
                       struct error *err)
{
    (void)err;
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    const struct kinesis_input *input = &kinesis->input;
    int64_t watermark = next_watermark(kinesis, times.newest(times.context, input->client.stream));
    kinesis->watermark = (struct topic_state){input->name, .event_time = watermark};
    commit->topics = &kinesis->watermark;
    commit->topic_count = 1;
    kinesis->others_have_moved = false;

    struct cut_window *window = &kinesis->cut;
    window->moves.count = 0;
    VEC_EACH (entry, &kinesis->poller.readers) {
        struct shard_reader *reader = *entry;
        vec_push(&window->moves, move_of(reader, &reader->read));
        reader->cut = reader->read;
        reader->oldest_cut = reader->oldest_read;
        reader->oldest_read = 0;
    }
    vec_release(&window->stream);
    window->stream = (struct kinesis_stream){.created_at = kinesis->stream.created_at,
                                             .retention = kinesis->stream.retention};
    VEC_EACH (shard, &kinesis->stream)
        vec_push(&window->stream, *shard);
    window->stream_name = input->client.stream;
    if (commits_positions(kinesis))
        commit->checkpoint = (struct checkpoint_move){input->name, store_window, window};
    return STATUS_OK;
}

static void finish(struct source *source)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    VEC_EACH (entry, &kinesis->poller.readers) {
        struct shard_reader *reader = *entry;
        reader->loaded = reader->cut;
        reader->oldest_cut = 0;
        if (commits_positions(kinesis))
            reader->stored = reader->loaded;
    }
}

/* Syncs if the last sync is `interval` ago, and else stores the checkpoint if that is due. */
static enum status keep_in_sync(struct kinesis_source *kinesis, int64_t interval, struct error *err)
{
    int64_t now = clock_monotonic();
    if (needs_sync(kinesis) || now - kinesis->synced_at >= MAX(interval, SHORTEST_SYNC_INTERVAL))
        return sync_state(kinesis, err);
    bool is_due = now - kinesis->stored_at >= kinesis->input.settings->checkpoint_interval;
    return is_due ? store_checkpoint(kinesis, err) : STATUS_OK;
}

static enum status tend(struct source *source, struct source_state *state, struct error *err)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    int64_t created_at = kinesis->stream.created_at;
    enum status status = keep_in_sync(kinesis, kinesis->request.options->settings.window, err);
    state->must_seek |= !kinesis->request.dry_run && kinesis->has_new_share;
    if (status != STATUS_OK || kinesis->stream.created_at == created_at)
        return status;
    return fail(err, STATUS_CONFLICT, "stream '%s' was recreated", kinesis->input.client.stream);
}

static enum status idle(struct source *source, struct source_state *state, struct error *err)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    bool may_be_finished = kinesis->request.until_caught_up && state->is_caught_up;
    enum status status =
        keep_in_sync(kinesis, may_be_finished ? 0 : kinesis->request.options->settings.window, err);
    if (status != STATUS_OK || !may_be_finished ||
        stream_read_until(kinesis) < kinesis->poller.context.end_time)
        return status;
    status = store_checkpoint(kinesis, err);
    state->is_finished = status == STATUS_OK;
    return status;
}

static void add_lags(struct source *source, struct shard_lags *out)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    out->unit = LAG_MILLIS;
    VEC_EACH (reader, &kinesis->poller.readers)
        vec_push(out, (struct shard_lag){{kinesis->input.client.stream, (*reader)->number},
                                         reader_lag(*reader)});
}

static enum status manage_checkpoints(struct source *source, struct warehouse *table,
                                      struct error *err)
{
    struct kinesis_input *input = &((struct kinesis_source *)source)->input;
    enum status status = kinesis_use_table(input, table, err);
    return status == STATUS_OK ? kinesis_manage_offsets(input, err) : status;
}

static enum status measure_lag(struct source *source, struct warehouse *table,
                               struct stream_lag *lag, struct error *err)
{
    struct kinesis_input *input = &((struct kinesis_source *)source)->input;
    enum status status = kinesis_use_table(input, table, err);
    return status == STATUS_OK ? kinesis_measure_lag(input, lag, err) : status;
}

static void check(struct source *source, struct warehouse *table, struct checklist *list)
{
    struct kinesis_input *input = &((struct kinesis_source *)source)->input;
    struct error err = ERROR_INIT;
    enum status status = table ? kinesis_use_table(input, table, &err) : STATUS_OK;
    if (status == STATUS_OK)
        kinesis_check_access(input, list);
    else
        checklist_add(list, status, &err, "store the position in stream '%s'",
                      input->client.stream);
}

void kinesis_input_release(struct kinesis_input *input)
{
    aws_service_close(input->client.service);
    aws_service_close(input->dynamodb);
    free(input->name);
    free(input->table_key);
}

static void close_source(struct source *source)
{
    struct kinesis_source *kinesis = (struct kinesis_source *)source;
    struct error err = ERROR_INIT;
    if (store_checkpoint(kinesis, &err) != STATUS_OK)
        log_warning("%s; the events since the last stored position will be loaded again", err.text);
    leases_stop(kinesis->leases);
    poller_release(&kinesis->poller);
    json_decref(kinesis->checkpoint);
    json_decref(kinesis->held);
    vec_release(&kinesis->stream);
    vec_release(&kinesis->cut.moves);
    vec_release(&kinesis->cut.stream);
    kinesis_input_release(&kinesis->input);
    free(kinesis);
}

struct source *kinesis_source_new(struct kinesis_input input, const struct source_request *request)
{
    static const struct source_ops ops = {
        .attach = attach,
        .seek = seek,
        .read = read_records,
        .cut = cut,
        .finish = finish,
        .tend = tend,
        .idle = idle,
        .lag = add_lags,
        .manage_checkpoints = manage_checkpoints,
        .measure_lag = measure_lag,
        .check = check,
        .close = close_source,
    };
    struct kinesis_source *kinesis = xcalloc(1, sizeof *kinesis);
    kinesis->source.ops = &ops;
    kinesis->input = input;
    kinesis->request = *request;
    struct poller *poller = &kinesis->poller;
    poller->context =
        (struct reader_context){&kinesis->input.client, input.settings, &kinesis->stream,
                                request->until_caught_up ? clock_now_millis() + 1 : INT64_MAX};
    poller_init(poller);
    return &kinesis->source;
}
