#include "loader/sources/kinesis/kcl.h"

#include "base/json_members.h"
#include "base/log.h"
#include "base/stop.h"
#include "loader/sources/kinesis/lease_table.h"

json_t *kcl_read_rows(const json_t *items)
{
    json_t *rows = json_object();
    const json_t *item;
    size_t i;
    json_array_foreach (items, i, item) {
        /* KCL 3 can keep its other state in the same table. */
        const char *type = dynamodb_text(item, "entityType");
        if (*type && strcmp(type, "LEASE") != 0)
            continue;
        json_int_t last_part = dynamodb_number(item, "checkpointSubSequenceNumber", 0);
        json_object_set_new(rows, dynamodb_text(item, "leaseKey"),
                            json_pack("{s:s, s:I, s:I, s:s}", "checkpoint",
                                      dynamodb_text(item, "checkpoint"), "parts",
                                      MIN(MAX(last_part, 0), INT32_MAX) + 1, "counter",
                                      (json_int_t)dynamodb_number(item, "leaseCounter", 0), "owner",
                                      dynamodb_text(item, "leaseOwner")));
    }
    return rows;
}

enum status kcl_read(const struct kinesis_input *input, const char *app, json_t **out,
                     struct error *err)
{
    struct aws_call call = {.action = "Scan"};
    json_t *items;
    enum status status = dynamodb_read_items(input->dynamodb, &call,
                                             json_pack("{s:s}", "TableName", app), &items, err);
    if (status != STATUS_OK && !aws_failed_with(&call, "ResourceNotFoundException")) {
        error_prefix(err, "cannot read the KCL's DynamoDB table '%s'", app);
        return status;
    }
    *out = kcl_read_rows(items);
    json_decref(items);
    return STATUS_OK;
}

static const char *find_active_worker(const json_t *before, const json_t *after)
{
    const char *id;
    const json_t *row;
    json_object_foreach ((json_t *)after, id, row)
        if (!json_equal(row, json_object_get(before, id)) && *member_text(row, "owner"))
            return member_text(row, "owner");
    return "unknown";
}

enum status kcl_check_stopped(const struct kinesis_input *input, const char *app,
                              const json_t *rows, struct error *err)
{
    int64_t duration = input->settings->lease_duration;
    log_info("waiting %.1f s to see that the KCL application '%s' has stopped",
             (double)duration / MICROS_PER_SECOND, app);
    if (!sleep_unless_stopped(duration))
        return fail(err, STATUS_RETRY, "stopped before taking over from '%s'", app);
    json_t *later = NULL;
    enum status status = kcl_read(input, app, &later, err);
    if (status == STATUS_OK && !json_equal(rows, later)) {
        status = fail(err, STATUS_SETUP,
                      "the KCL application '%s' is still running, as worker '%.100s', so Firn "
                      "cannot take over its position",
                      app, find_active_worker(rows, later));
        error_hint(err, "stop it first; or, for a trial beside it, give --start and another table");
    }
    json_decref(later);
    return status;
}

static bool read_place(const json_t *row, int64_t initial_time, struct shard_place *out)
{
    struct view text = view_of(member_text(row, "checkpoint"));
    if (is_sequence_number(text))
        place_set_record(out, text, member_number(row, "parts", 1));
    else if (view_is(text, "SHARD_END"))
        out->kind = PLACE_END;
    else if (view_is(text, "AT_TIMESTAMP") && initial_time)
        *out = (struct shard_place){.kind = PLACE_TIME, .time = initial_time};
    else /* LATEST does not say when the application began, so only the oldest record is safe. */
        return view_is(text, "TRIM_HORIZON") || view_is(text, "LATEST") ||
               view_is(text, "AT_TIMESTAMP");
    return true;
}

static enum status convert_row(const char *id, const json_t *row, int64_t initial_time,
                               json_t *checkpoint, struct error *err)
{
    struct shard_position position = {.chosen_at = clock_now_millis()};
    int32_t number;
    if (!shard_id_parse(id, &number))
        return fail(err, STATUS_USAGE,
                    "its lease '%.200s' is not that of a shard of a single stream", id);
    if (!read_place(row, initial_time, &position.place))
        return fail(err, STATUS_USAGE, "its checkpoint for shard %d is '%.200s'", number,
                    member_text(row, "checkpoint"));
    const char *stored = member_text(row, "checkpoint");
    if (position.place.kind == PLACE_OLDEST && strcmp(stored, "TRIM_HORIZON") != 0)
        log_warning("the KCL application has no checkpoint in shard %d, where it began at %s, so "
                    "that shard is read from its oldest record",
                    number, stored);
    position_set(checkpoint, number, &position);
    return STATUS_OK;
}

enum status kcl_convert(const json_t *rows, const struct kinesis_stream *stream,
                        int64_t initial_time, json_t *checkpoint, struct error *err)
{
    const char *id;
    const json_t *row;
    json_object_foreach ((json_t *)rows, id, row) {
        enum status status = convert_row(id, row, initial_time, checkpoint, err);
        if (status != STATUS_OK)
            return status;
    }
    /* The KCL deletes an ended shard's row once its children have rows. Children have higher
     * numbers, so one pass downwards reaches all ancestors. */
    const struct shard_position unread = {.chosen_at = clock_now_millis()};
    const struct shard_position ended = {.place.kind = PLACE_END, .chosen_at = unread.chosen_at};
    struct shard_position found;
    for (size_t i = stream->count; i--;) {
        const struct kinesis_shard *shard = &stream->items[i];
        if (!position_get(checkpoint, shard->number, &found)) {
            position_set(checkpoint, shard->number, &unread);
            continue;
        }
        for (size_t j = 0; j < ARRAY_LEN(shard->parents); j++)
            if (kinesis_find_shard(stream, shard->parents[j]) &&
                !position_get(checkpoint, shard->parents[j], &found))
                position_set(checkpoint, shard->parents[j], &ended);
    }
    return STATUS_OK;
}
