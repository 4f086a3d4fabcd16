#include "warehouse/bigquery/partitioning.h"

#include "base/json_members.h"
#include "model/partition.h"

#include <inttypes.h>

enum { MAX_CLUSTERING_COLUMNS = 4 };

static const char *const periods[] = {
    [TRANSFORM_YEAR] = "YEAR",
    [TRANSFORM_MONTH] = "MONTH",
    [TRANSFORM_DAY] = "DAY",
    [TRANSFORM_HOUR] = "HOUR",
};

static enum status refuse_partitioning(struct error *err)
{
    error_set(err, "BigQuery partitions on one column, by time or by ranges of integers");
    error_hint(err, "give hour, day, month or year, as in day(collector_tstamp); or "
                    "range(COLUMN,START,END,STEP); or none");
    return STATUS_USAGE;
}

static json_t *integer_as_text(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

/* `rest` follows "range(". */
static enum status parse_range(struct view rest, const struct field *columns, json_t *resource,
                               struct error *err)
{
    struct view name, piece;
    int64_t start, end, step;
    if (!rest.len || rest.data[--rest.len] != ')' || !view_split(&rest, ',', &name) ||
        !view_split(&rest, ',', &piece) || !parse_int64(view_trim(piece), &start) ||
        !view_split(&rest, ',', &piece) || !parse_int64(view_trim(piece), &end) || !rest.data ||
        !parse_int64(view_trim(rest), &step) || start >= end || step <= 0)
        return refuse_partitioning(err);
    const struct field *column = field_at(columns, view_trim(name));
    if (!column || column->type != TYPE_INT64)
        return fail(err, STATUS_USAGE, "there is no column of integers '%.*s'", VIEW_ARG(name));
    json_object_set_new(resource, "rangePartitioning",
                        json_pack("{ss s{so so so}}", "field", column->name, "range", "start",
                                  integer_as_text(start), "end", integer_as_text(end), "interval",
                                  integer_as_text(step)));
    return STATUS_OK;
}

static enum status parse_partitioning(const char *text, const struct field *columns,
                                      json_t *resource, struct error *err)
{
    struct view rest = view_trim(view_of(text));
    if (view_skip(&rest, VIEW("range(")))
        return parse_range(rest, columns, resource, err);
    struct arena arena = ARENA_INIT;
    struct partition_spec spec;
    enum status status = partition_spec_parse(&arena, text, columns, &spec, err);
    if (status == STATUS_OK && spec.count) {
        enum transform period = spec.fields[0].transform;
        if (spec.count > 1 || period >= ARRAY_LEN(periods) || !periods[period])
            status = refuse_partitioning(err);
        else
            json_object_set_new(
                resource, "timePartitioning",
                json_pack("{ss ss}", "type", periods[period], "field", spec.fields[0].source));
    }
    arena_release(&arena);
    return status;
}

static json_t *describe_partitioning(const json_t *resource)
{
    const json_t *time = json_object_get(resource, "timePartitioning");
    const json_t *ranges = json_object_get(resource, "rangePartitioning");
    const json_t *range = json_object_get(ranges, "range");
    if (range)
        return json_pack("[o]", json_sprintf("range(%s,%" PRId64 ",%" PRId64 ",%" PRId64 ")",
                                             member_text(ranges, "field"),
                                             member_number(range, "start", 0),
                                             member_number(range, "end", 0),
                                             member_number(range, "interval", 0)));
    enum transform period;
    if (!transform_parse(view_of(member_text(time, "type")), &period))
        return json_array();
    const char *column = member_text(time, "field");
    return json_pack(
        "[o]", json_sprintf("%s(%s)", transform_name(period), *column ? column : "_PARTITIONTIME"));
}

static enum status parse_clustering(const char *text, const struct field *columns, json_t *resource,
                                    struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct partition_spec spec;
    json_t *names = json_array();
    enum status status = partition_spec_parse(&arena, text, columns, &spec, err);
    for (size_t i = 0; status == STATUS_OK && i < spec.count; i++) {
        const struct partition_field *field = &spec.fields[i];
        if (i == MAX_CLUSTERING_COLUMNS || field->transform != TRANSFORM_IDENTITY ||
            type_is_real(field_at(columns, view_of(field->source))->type))
            status = fail(err, STATUS_USAGE,
                          "BigQuery clusters on up to %d columns, without transforms or floats",
                          MAX_CLUSTERING_COLUMNS);
        json_array_append_new(names, json_string(field->source));
    }
    if (json_array_size(names))
        json_object_set_new(resource, "clustering", json_pack("{sO}", "fields", names));
    json_decref(names);
    arena_release(&arena);
    return status;
}

static json_t *describe_clustering(const json_t *resource)
{
    const json_t *names = json_object_get(json_object_get(resource, "clustering"), "fields");
    return names ? json_deep_copy(names) : json_array();
}

const struct layout_option bigquery_partitioning = {"--partition-by", "day(load_tstamp)",
                                                    parse_partitioning, describe_partitioning};
const struct layout_option bigquery_clustering = {"--cluster-by", "event_name", parse_clustering,
                                                  describe_clustering};
