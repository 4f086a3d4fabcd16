/* `firn offsets` for Kinesis. */
#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "base/retry.h"
#include "loader/sources/kinesis/checkpoint.h"
#include "loader/sources/kinesis/fetch.h"
#include "loader/sources/kinesis/lineage.h"
#include "loader/sources/kinesis/source.h"
#include "loader/sources/kinesis/start.h"

struct shard_offsets {
    const struct kinesis_input *input;
    int64_t shard;     /* Of --partition, or NO_SHARD. */
    const char *reset; /* Or NULL. */
    bool is_dry_run;
    int64_t now;
    struct kinesis_stream stream;
    json_t *before, *after; /* Checkpoints. */
};

static enum status reset_to_record(struct shard_offsets *offsets, struct error *err)
{
    struct shard_position position = {.chosen_at = offsets->now};
    place_set_record(&position.place, view_of(offsets->reset), 0);
    position_set(offsets->after, (int32_t)offsets->shard, &position);
    struct aws_call call;
    struct buf iterator = BUF_INIT;
    enum status status = kinesis_get_iterator(&offsets->input->client, (int32_t)offsets->shard,
                                              &position.place, &call, &iterator, err);
    buf_release(&iterator);
    if (status != STATUS_OK)
        error_prefix(err, "cannot reset shard %" PRId64 " to that record", offsets->shard);
    return aws_failed_with(&call, "InvalidArgumentException") ? STATUS_USAGE : status;
}

static void reset_to_landmark(struct shard_offsets *offsets, struct landmark landmark)
{
    if (offsets->shard == NO_SHARD) {
        json_object_clear(offsets->after);
        json_object_set_new(offsets->after, KEY_CREATED, json_integer(offsets->stream.created_at));
    } else if (!kinesis_find_shard(&offsets->stream, (int32_t)offsets->shard)) {
        /* It has expired, so there is nothing more to read. */
        position_set(offsets->after, (int32_t)offsets->shard,
                     &(struct shard_position){.place.kind = PLACE_END, .chosen_at = offsets->now});
    }
    VEC_EACH (shard, &offsets->stream) {
        struct shard_position position =
            position_at_landmark(landmark, shard->is_closed, offsets->now);
        if (offsets->shard == NO_SHARD || offsets->shard == shard->number)
            position_set(offsets->after, shard->number, &position);
    }
}

static enum status plan_reset(struct shard_offsets *offsets, struct error *err)
{
    struct landmark landmark;
    bool is_landmark = landmark_parse(offsets->reset, &landmark);
    if (!strcmp(offsets->reset, "current"))
        return STATUS_OK;
    if (!is_landmark &&
        (offsets->shard == NO_SHARD || !is_sequence_number(view_of(offsets->reset))))
        return fail(err, STATUS_USAGE,
                    "--reset is '%s', but must be earliest, latest, current, a time or, with "
                    "--partition, a sequence number",
                    offsets->reset);
    if (offsets->shard != NO_SHARD &&
        member_number(offsets->before, KEY_CREATED, 0) != offsets->stream.created_at)
        return fail(err, STATUS_USAGE,
                    "the other shards have no position in this stream, so reset all of them: leave "
                    "out --partition");
    if (!is_landmark)
        return reset_to_record(offsets, err);
    reset_to_landmark(offsets, landmark);
    return landmark_check_past(landmark, err);
}

/* The age of the first record after the position, or 0 if there is none. */
static enum status measure_lag(const struct shard_offsets *offsets, int32_t shard,
                               const struct shard_position *position, int64_t *out,
                               struct error *err)
{
    struct shard_fetch fetch = {.client = &offsets->input->client,
                                .stream_created_at = offsets->stream.created_at,
                                .shard = shard,
                                .limit = 1,
                                .place = position->place};
    /* A position from the KCL names a record that is usually done, so it is not counted. */
    if (fetch.place.parts > 0)
        fetch.place.parts = ALL_PARTS;
    struct retry retry = {.policy = offsets->input->options->settings.transient_retry};
    enum status status;
    do {
        fetch.iterator.len = 0;
        status = shard_fetch_run(&fetch, err);
    } while (retry_again(&retry, status, err));
    if (status == STATUS_OK) {
        size_t next = shard_fetch_first_unread(&fetch, &fetch.place);
        *out = next < fetch.batch.records.count
                   ? MAX(clock_now_millis() - fetch.batch.records.items[next].arrived_at, 1)
                   : fetch.batch.behind;
    }
    shard_fetch_release(&fetch);
    return status;
}

static json_t *place_to_json(const json_t *checkpoint, int32_t shard)
{
    struct shard_position position;
    if (!position_get(checkpoint, shard, &position))
        return json_null();
    struct buf text = BUF_INIT;
    buf_add_place(&text, &position.place);
    json_t *value = json_string(buf_string(&text));
    buf_release(&text);
    return value;
}

/* `shard` is NULL if the checkpoint has this number, but the stream no longer does. */
static enum status add_entry(const struct shard_offsets *offsets, int32_t number,
                             const struct kinesis_shard *shard, json_t *entries, struct error *err)
{
    static const char *const states[] = {
        [SHARD_WAITING] = "waiting", [SHARD_READY] = "reading", [SHARD_ENDED] = "ended"};
    struct shard_position position;
    position_get(offsets->after, number, &position);
    enum shard_state state =
        shard ? lineage_state(&offsets->stream, offsets->after, shard, &position) : SHARD_ENDED;
    bool fits = member_number(offsets->after, KEY_CREATED, 0) == offsets->stream.created_at;
    int64_t lag = -1;
    enum status status = fits && state == SHARD_READY
                             ? measure_lag(offsets, number, &position, &lag, err)
                             : STATUS_OK;
    char time[TIMESTAMP_SIZE];
    format_timestamp(position.read_until * MICROS_PER_MILLI, time);
    /* clang-format off */
    json_t *entry = json_pack(
        "{s:i, s:o, s:s, s:o, s:s?, s:s?, s:o}",
        "partition", number,
        "shard", json_sprintf(SHARD_ID_FORMAT, number),
        "state", shard ? states[state] : "expired",
        "position", place_to_json(offsets->after, number),
        "sequence_number", position.place.kind == PLACE_RECORD ? position.place.sequence : NULL,
        "read_until", position.read_until ? time : NULL,
        "lag_millis", lag < 0 ? json_null() : json_integer(lag));
    /* clang-format on */
    if (offsets->reset)
        json_object_set_new(entry, "previous_position", place_to_json(offsets->before, number));
    json_array_append_new(entries, entry);
    return status;
}

static enum status add_entries(const struct shard_offsets *offsets, json_t *entries,
                               struct error *err)
{
    enum status status = STATUS_OK;
    const char *key;
    const json_t *value;
    int32_t number;
    json_object_foreach (offsets->before, key, value)
        if (status == STATUS_OK && position_key_parse(key, &number) &&
            !kinesis_find_shard(&offsets->stream, number) &&
            (offsets->shard == NO_SHARD || offsets->shard == number))
            status = add_entry(offsets, number, NULL, entries, err);
    VEC_EACH (shard, &offsets->stream)
        if (status == STATUS_OK && (offsets->shard == NO_SHARD || offsets->shard == shard->number))
            status = add_entry(offsets, shard->number, shard, entries, err);
    if (status == STATUS_OK && !json_array_size(entries))
        return fail(err, STATUS_USAGE, "stream '%s' has no shard %" PRId64,
                    offsets->input->client.stream, offsets->shard);
    return status;
}

static const char *place_text(const json_t *entry, const char *key)
{
    return *member_text(entry, key) ? member_text(entry, key) : "no position";
}

static void print_entry(const struct shard_offsets *offsets, const json_t *entry)
{
    struct buf text = BUF_INIT;
    if (offsets->reset)
        buf_printf(&text, "%s, %s ", place_text(entry, "previous_position"),
                   offsets->is_dry_run ? "would be" : "now");
    buf_add_string(&text, place_text(entry, "position"));
    int64_t lag = member_number(entry, "lag_millis", -1);
    if (lag >= 0)
        buf_printf(&text, ", lag %.1f s", (double)lag / 1000);
    output_line("shard %" PRId64 " (%s): %s", member_number(entry, "partition", 0),
                member_text(entry, "state"), buf_string(&text));
    buf_release(&text);
}

static enum status run_offsets(struct shard_offsets *offsets, json_t *entries, struct error *err)
{
    const struct kinesis_input *input = offsets->input;
    bool rolled_back;
    enum status status = kinesis_load_checkpoint(input, &offsets->before, &rolled_back, err);
    if (status == STATUS_OK)
        status = kinesis_describe(&input->client, &offsets->stream, err);
    if (status == STATUS_OK)
        status = kinesis_list_shards(&input->client, &offsets->stream, err);
    if (status != STATUS_OK)
        return status;
    offsets->after = json_deep_copy(offsets->before);
    if (offsets->reset)
        status = plan_reset(offsets, err);
    if (status == STATUS_OK)
        status = add_entries(offsets, entries, err);
    if (status == STATUS_OK && offsets->reset && !offsets->is_dry_run)
        status = kinesis_replace_checkpoint(input, true, offsets->before, offsets->after, err);
    if (status == STATUS_CONFLICT)
        error_hint(err, "try again, or stop the loaders first");
    /* An unusable position is only a warning here, since the user may be about to reset it. */
    struct error problem = ERROR_INIT;
    if (status == STATUS_OK && json_object_size(offsets->after) &&
        lineage_check(input->client.stream, &offsets->stream, offsets->after, &problem) !=
            STATUS_OK)
        log_failure(LOG_WARNING, &problem);
    return status;
}

static void release_offsets(struct shard_offsets *offsets)
{
    json_decref(offsets->after);
    json_decref(offsets->before);
    vec_release(&offsets->stream);
}

enum status kinesis_manage_offsets(const struct kinesis_input *input, struct error *err)
{
    const struct options *options = input->options;
    struct shard_offsets offsets = {input, NO_SHARD, option_value(options, OPTION_RESET),
                                    option_value(options, OPTION_DRY_RUN) != NULL,
                                    .now = clock_now_millis()};
    json_t *entries = json_array();
    enum status status =
        option_number(options, OPTION_PARTITION, 0, INT32_MAX, &offsets.shard, err);
    if (status == STATUS_OK)
        status = run_offsets(&offsets, entries, err);
    if (status == STATUS_OK && option_value(options, OPTION_JSON)) {
        json_t *report = json_pack("{s:s, s:b, s:O}", "stream", input->client.stream, "dry_run",
                                   offsets.is_dry_run, "shards", entries);
        output_json(report);
        json_decref(report);
    } else if (status == STATUS_OK) {
        for (size_t i = 0; i < json_array_size(entries); i++)
            print_entry(&offsets, json_array_get(entries, i));
    }
    json_decref(entries);
    release_offsets(&offsets);
    return status;
}

enum status kinesis_measure_lag(const struct kinesis_input *input, struct stream_lag *lag,
                                struct error *err)
{
    struct shard_offsets offsets = {input, NO_SHARD, .now = clock_now_millis()};
    json_t *entries = json_array(), *entry;
    enum status status = run_offsets(&offsets, entries, err);
    struct figure slowest = {0};
    size_t i;
    json_array_foreach (entries, i, entry) {
        int64_t millis = member_number(entry, "lag_millis", -1);
        if (!strcmp(member_text(entry, "state"), "reading"))
            figure_raise(&slowest,
                         millis < 0 ? FIGURE_UNKNOWN : figure_exact((millis + 999) / 1000));
    }
    if (status == STATUS_OK && json_object_size(offsets.before))
        lag->seconds = slowest;
    json_decref(entries);
    release_offsets(&offsets);
    return status;
}
