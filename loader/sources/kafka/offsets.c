#include "loader/sources/kafka/offsets.h"

#include "base/log.h"
#include "base/number.h"
#include "base/output.h"
#include "loader/sources/kafka/checkpoints.h"
#include "loader/sources/kafka/fingerprint.h"

#include <inttypes.h>

struct line {
    struct advance advance; /* `to` is `from` unless the partition is reset. */
    struct extent extent;
};

struct lines {
    VEC_MEMBERS(struct line);
};

enum status offsets_read_request(const struct options *options, struct offsets_request *out,
                                 struct error *err)
{
    const char *reset = option_value(options, OPTION_RESET);
    *out = (struct offsets_request){.partition = -1,
                                    .resets = reset != NULL,
                                    .dry_run = option_value(options, OPTION_DRY_RUN),
                                    .as_json = option_value(options, OPTION_JSON)};
    enum status status =
        option_number(options, OPTION_PARTITION, 0, INT32_MAX, &out->partition, err);
    if (status != STATUS_OK || !reset || landmark_parse(reset, &out->landmark))
        return status;
    if (out->partition >= 0 && parse_int64(view_of(reset), &out->offset))
        return STATUS_OK;
    return fail(err, STATUS_USAGE,
                "--reset is '%s', but must be earliest, latest, a time or, with --partition, an "
                "offset",
                reset);
}

static enum status plan_partition(struct consumer *consumer, const struct offsets_request *request,
                                  struct line *line, struct error *err)
{
    struct shard shard = line->advance.shard;
    enum status status = consumer_extent(consumer, shard, &line->extent, err);
    if (status != STATUS_OK || !request->resets)
        return status;
    if (request->landmark.kind != LANDMARK_NONE)
        return consumer_offset_at(consumer, shard, request->landmark, &line->advance.to, err);
    line->advance.to = request->offset;
    if (request->offset < line->extent.first || request->offset > line->extent.end)
        return fail(err, STATUS_USAGE, "partition %d has the offsets %" PRId64 " to %" PRId64,
                    shard.partition, line->extent.first, line->extent.end);
    return STATUS_OK;
}

static enum status plan_partitions(struct consumer *consumer, struct warehouse *table,
                                   const char *topic, const struct offsets_request *request,
                                   struct lines *out, struct error *err)
{
    struct positions stored = {0};
    bool rolled_back;
    int32_t count = 0;
    enum status status = checkpoints_of(table)->load(consumer, table, &stored, &rolled_back, err);
    if (status == STATUS_OK)
        status = consumer_partition_count(consumer, topic, &count, err);
    if (status == STATUS_OK && request->partition >= count)
        status = fail(err, STATUS_USAGE, "topic '%s' has the partitions 0 to %d", topic, count - 1);
    for (int32_t partition = 0; partition < count && status == STATUS_OK; partition++) {
        if (request->partition >= 0 && request->partition != partition)
            continue;
        struct shard shard = {topic, partition};
        int64_t offset = offset_of(&stored, shard);
        vec_push(out, (struct line){.advance = {shard, offset, offset}});
        status = plan_partition(consumer, request, vec_last(out), err);
    }
    /* A topic that was recreated may have fewer partitions. */
    VEC_EACH (gone, &stored)
        if (shard_is_of(gone->shard, topic) && gone->shard.partition >= count &&
            request->partition < 0)
            vec_push(out, (struct line){.advance = {gone->shard, gone->offset,
                                                    request->resets ? OFFSET_NONE : gone->offset}});
    vec_release(&stored);
    return status;
}

/* A recreated topic is only a warning here, since the user may be about to reset its offsets. */
static enum status warn_if_recreated(struct consumer *sampler, struct warehouse *table,
                                     struct error *err)
{
    const char *topic = sampler->topics->items[0];
    struct fingerprint fingerprint = table->ops->fingerprint(table, topic);
    int32_t count;
    enum status status = consumer_partition_count(sampler, topic, &count, err);
    if (status == STATUS_OK && fingerprint.partition < count)
        status = fingerprint_check(sampler, topic, fingerprint, err);
    if (status != STATUS_FATAL)
        return status;
    log_failure(LOG_WARNING, err);
    *err = ERROR_INIT;
    return STATUS_OK;
}

/* The fingerprint vouches for all of a topic's offsets, so a reset of another partition keeps it.
 */
static enum status commit_reset(struct consumer *sampler, struct warehouse *table,
                                const struct offsets_request *request, const struct lines *lines,
                                struct error *err)
{
    struct topic_state state = {.topic = sampler->topics->items[0]};
    struct fingerprint stored = table->ops->fingerprint(table, state.topic);
    struct advances advances = {0};
    struct positions offsets = {0};
    VEC_EACH (line, lines) {
        vec_push(&advances, line->advance);
        vec_push(&offsets, (struct position){line->advance.shard, line->advance.to});
    }
    enum status status = STATUS_OK;
    if (stored.digest && request->partition >= 0 && request->partition != stored.partition)
        state.fingerprint = stored;
    else
        status = fingerprint_take(sampler, state.topic, &offsets, &state.fingerprint, err);
    struct commit commit = {"reset", advances.items, advances.count, &state, 1, .resets = true};
    if (status == STATUS_OK)
        status = checkpoints_of(table)->set(sampler, table, &commit, err);
    vec_release(&offsets);
    if (status == STATUS_CONFLICT)
        error_hint(err, "a loader has just committed; try again");
    vec_release(&advances);
    return status;
}

static json_t *json_offset(int64_t offset)
{
    return offset == OFFSET_NONE ? json_null() : json_integer(offset);
}

static void print_json(const char *topic, const struct lines *lines, bool resets, bool dry_run)
{
    json_t *partitions = json_array();
    VEC_EACH (line, lines) {
        struct advance advance = line->advance;
        json_t *lag =
            advance.to == OFFSET_NONE ? json_null() : json_integer(line->extent.end - advance.to);
        json_t *entry =
            json_pack("{si so sI sI so}", "partition", advance.shard.partition, "offset",
                      json_offset(advance.to), "first", (json_int_t)line->extent.first, "end",
                      (json_int_t)line->extent.end, "lag", lag);
        if (resets)
            json_object_set_new(entry, "previous_offset", json_offset(advance.from));
        json_array_append_new(partitions, entry);
    }
    json_t *report =
        json_pack("{ss sb so}", "topic", topic, "dry_run", dry_run, "partitions", partitions);
    output_json(report);
    json_decref(report);
}

static void print_text(const struct lines *lines, bool resets, bool dry_run)
{
    struct buf text = BUF_INIT;
    VEC_EACH (line, lines) {
        struct advance advance = line->advance;
        text.len = 0;
        if (advance.from == OFFSET_NONE)
            buf_add_string(&text, "no offset");
        else
            buf_printf(&text, "offset %" PRId64, advance.from);
        if (resets && advance.to == OFFSET_NONE)
            buf_printf(&text, ", %s with its partition", dry_run ? "would go" : "gone");
        else if (resets)
            buf_printf(&text, ", %s to %" PRId64, dry_run ? "would be reset" : "reset", advance.to);
        if (advance.to != OFFSET_NONE)
            buf_printf(&text, ", lag %" PRId64, line->extent.end - advance.to);
        output_line("partition %d (%" PRId64 " to %" PRId64 "): %s", advance.shard.partition,
                    line->extent.first, line->extent.end, buf_string(&text));
    }
    buf_release(&text);
}

enum status offsets_run(const struct offsets_request *request, const struct kafka_input *input,
                        struct warehouse *table, struct error *err)
{
    struct consumer sampler = {0};
    struct lines lines = {0};
    enum status status =
        input->topics.count > 1
            ? fail(err, STATUS_USAGE, "--topic is given twice, but 'firn offsets' takes one")
            : sampler_open(&sampler, input, table, err);
    if (status == STATUS_OK)
        status = plan_partitions(&sampler, table, input->topics.items[0], request, &lines, err);
    if (status == STATUS_OK && (!request->resets || request->partition >= 0))
        status = warn_if_recreated(&sampler, table, err);
    if (status == STATUS_OK && request->resets && !request->dry_run)
        status = commit_reset(&sampler, table, request, &lines, err);
    if (status == STATUS_OK && request->as_json)
        print_json(input->topics.items[0], &lines, request->resets, request->dry_run);
    else if (status == STATUS_OK)
        print_text(&lines, request->resets, request->dry_run);
    vec_release(&lines);
    client_close(&sampler.client);
    return status;
}

static struct figure messages_behind(const struct line *line)
{
    int64_t offset = line->advance.to, end = line->extent.end;
    if (offset == OFFSET_NONE) /* Where a loader starts is up to its settings. */
        return (struct figure){.most = end - line->extent.first};
    return offset <= end ? figure_exact(end - offset) : FIGURE_UNKNOWN;
}

enum status offsets_measure_lag(const struct kafka_input *input, struct warehouse *table,
                                struct stream_lag *lag, struct error *err)
{
    struct consumer sampler = {0};
    struct lines lines = {0};
    enum status status = sampler_open(&sampler, input, table, err);
    VEC_EACH (topic, &input->topics)
        if (status == STATUS_OK)
            status = plan_partitions(&sampler, table, *topic,
                                     &(struct offsets_request){.partition = -1}, &lines, err);
    struct figure messages = {0};
    VEC_EACH (line, &lines)
        figure_add(&messages, messages_behind(line));
    if (status == STATUS_OK) {
        lag->messages = messages;
        lag->seconds = messages.most ? lag->seconds : figure_exact(0);
    }
    vec_release(&lines);
    client_close(&sampler.client);
    return status;
}
