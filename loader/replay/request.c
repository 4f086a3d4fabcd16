#include "loader/replay/request.h"

#include "base/clock.h"
#include "base/number.h"
#include "loader/replay/cron.h"

#define LONGEST_DURATION (MICROS_PER_DAY * 366 * 100)

enum { MAX_INTERVALS = 1000000 };

static const char *const units[] = {"hour", "day", "month", NULL};
static const char *const strategies[] = {"merge", "insert_overwrite", "append", NULL};

const char *strategy_name(enum strategy strategy)
{
    return strategies[strategy];
}

static enum status read_boundary(const struct options *options, enum option option, enum unit unit,
                                 int64_t *hour, struct error *err)
{
    const char *text = option_value(options, option);
    int64_t time;
    if (!text)
        return STATUS_OK;
    if (!parse_timestamp(view_of(text), TIME_ARGUMENT, &time))
        return fail(err, STATUS_USAGE,
                    "%s is '%s', but must be a time such as 2026-01-01 or 2026-01-01T05:00",
                    option_name(option), text);
    struct span around = interval_at(unit, hour_of(time));
    *hour = around.from;
    if (time == around.from * MICROS_PER_HOUR)
        return STATUS_OK;
    char from[TIMESTAMP_SIZE], to[TIMESTAMP_SIZE];
    error_set(err, "%s is '%s', where no %s begins in UTC", option_name(option), text, units[unit]);
    error_hint(err, "give %s or %s%s", format_timestamp(around.from * MICROS_PER_HOUR, from).data,
               format_timestamp(around.to * MICROS_PER_HOUR, to).data,
               unit == UNIT_HOUR ? "" : ", or a shorter --interval");
    return STATUS_USAGE;
}

enum status request_read_range(const struct options *options, enum unit unit, struct span *range,
                               struct error *err)
{
    enum status status = read_boundary(options, OPTION_FROM, unit, &range->from, err);
    if (status == STATUS_OK)
        status = read_boundary(options, OPTION_TO, unit, &range->to, err);
    if (status == STATUS_OK && option_value(options, OPTION_FROM) &&
        option_value(options, OPTION_TO) && range->to <= range->from)
        return fail(err, STATUS_USAGE, "--to must be after --from; its own time is not included");
    return status;
}

static enum status read_times(struct request *out, const struct options *options, struct error *err)
{
    const char *schedule = option_value(options, OPTION_CRON);
    struct cron cron;
    if (schedule && cron_parse(view_of(schedule), &cron, err) != STATUS_OK) {
        error_prefix(err, "--cron is '%s'", schedule);
        return STATUS_USAGE;
    }
    if (!option_value(options, OPTION_FROM))
        return fail(err, STATUS_USAGE, "'firn replay' needs --from");
    out->now = schedule ? cron_latest(&cron, clock_now()) : clock_now();
    int64_t end = interval_at(out->unit, hour_of(out->now - 1)).to;
    out->range.to = end;
    enum status status = request_read_range(options, out->unit, &out->range, err);
    if (status != STATUS_OK)
        return status;
    struct span *range = &out->range;
    range->to = MAX(MIN(range->to, end), range->from);
    if (interval_number(out->unit, range->to) - interval_number(out->unit, range->from) >
        MAX_INTERVALS)
        return fail(err, STATUS_USAGE, "the range has more than %d intervals", MAX_INTERVALS);
    return option_duration(options, OPTION_SETTLE, LONGEST_DURATION, &out->settle, err);
}

static enum status read_shard(struct request *out, const char *text, struct error *err)
{
    struct view rest = view_of(text ? text : "0/1"), index;
    if (view_split(&rest, '/', &index) && rest.data && parse_int64(index, &out->shard) &&
        parse_int64(rest, &out->shard_count) && out->shard >= 0 && out->shard < out->shard_count)
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "--shard is '%s', but must be I/N, with I from 0 to N-1", text);
}

bool request_key_has(const struct request *request, int field)
{
    for (size_t i = 0; i < request->key_count; i++)
        if (request->key[i] == atomic_fields[field].name)
            return true;
    return false;
}

static enum status read_columns(struct request *out, const struct options *options,
                                struct error *err)
{
    const char *time = option_value(options, OPTION_TIME_COLUMN);
    out->time_field = time ? atomic_find(view_of(time)) : ATOMIC_COLLECTOR_TSTAMP;
    if (out->time_field < 0 || atomic_fields[out->time_field].type != TYPE_TIMESTAMP)
        return fail(err, STATUS_USAGE,
                    "--time-column is '%s', but must be a time that events have, such as "
                    "collector_tstamp or derived_tstamp",
                    time);
    if (out->strategy != STRATEGY_MERGE)
        return STATUS_OK;

    const char *key = option_value(options, OPTION_UNIQUE_KEY);
    struct view rest = view_of(key ? key : "event_id,collector_tstamp"), name;
    while (view_split(&rest, ',', &name)) {
        int field = atomic_find(view_trim(name));
        if (field < 0 || atomic_fields[field].type == TYPE_JSON)
            return fail(err, STATUS_USAGE,
                        "--unique-key has '%.*s', which is no plain field of an event; "
                        "--id-field takes event_id from an event's data",
                        VIEW_ARG(name));
        if (request_key_has(out, field))
            continue;
        out->key[out->key_count++] = atomic_fields[field].name;
        if (field != out->time_field)
            out->naming_fields[out->naming_count++] = field;
    }
    out->lookback = MICROS_PER_DAY;
    enum status status =
        option_duration(options, OPTION_LOOKBACK, LONGEST_DURATION, &out->lookback, err);
    if (request_key_has(out, out->time_field))
        out->lookback = 0;
    return status;
}

static enum status check_strategy(const struct request *request, const struct options *options,
                                  struct error *err)
{
    static const struct {
        enum option option;
        enum strategy strategy;
    } only_for[] = {{OPTION_UNIQUE_KEY, STRATEGY_MERGE},
                    {OPTION_LOOKBACK, STRATEGY_MERGE},
                    {OPTION_PARTITIONS, STRATEGY_OVERWRITE},
                    {OPTION_ALLOW_SHRINK, STRATEGY_OVERWRITE},
                    {OPTION_ALLOW_UNMATCHED, STRATEGY_OVERWRITE}};
    for (size_t i = 0; i < ARRAY_LEN(only_for); i++)
        if (option_value(options, only_for[i].option) && request->strategy != only_for[i].strategy)
            return fail(err, STATUS_USAGE, "%s is only for --strategy %s",
                        option_name(only_for[i].option), strategies[only_for[i].strategy]);
    if (request->strategy != STRATEGY_APPEND || !request->restates)
        return STATUS_OK;
    error_set(err, "--restate with --strategy append would load every event twice");
    error_hint(err, "use --strategy merge or insert_overwrite");
    return STATUS_USAGE;
}

enum status request_read(struct request *out, const struct options *options, struct error *err)
{
    if (options->arguments.count > 1)
        return fail(err, STATUS_USAGE,
                    "'firn replay' takes one ARCHIVE; --path chooses among its files");
    int unit = UNIT_DAY, strategy = STRATEGY_MERGE, is_static = false;
    enum status status = option_choice(options, OPTION_INTERVAL, units, &unit, err);
    if (status == STATUS_OK)
        status = option_choice(options, OPTION_STRATEGY, strategies, &strategy, err);
    if (status == STATUS_OK)
        status = option_choice(options, OPTION_PARTITIONS,
                               (const char *const[]){"dynamic", "static", NULL}, &is_static, err);
    bool forces = option_value(options, OPTION_FORCE);
    *out = (struct request){
        .archive = options->arguments.items[0],
        .paths = &options->given[OPTION_PATH],
        .unit = (enum unit)unit,
        .batch_size = 1,
        .settle = MICROS_PER_HOUR,
        .allows_partial = option_value(options, OPTION_ALLOW_PARTIAL),
        .restates = option_value(options, OPTION_RESTATE),
        .ignores_stream = forces || option_value(options, OPTION_IGNORE_STREAM),
        .allows_shrink = forces || option_value(options, OPTION_ALLOW_SHRINK),
        .allows_unmatched = forces || option_value(options, OPTION_ALLOW_UNMATCHED),
        .strategy = (enum strategy)strategy,
        .is_static = is_static,
    };
    if (status == STATUS_OK)
        status = check_strategy(out, options, err);
    if (status == STATUS_OK)
        status = read_times(out, options, err);
    if (status == STATUS_OK)
        status = option_number(options, OPTION_BATCH_SIZE, 1, INT64_MAX, &out->batch_size, err);
    if (status == STATUS_OK)
        status = read_shard(out, option_value(options, OPTION_SHARD), err);
    if (status == STATUS_OK)
        status = read_columns(out, options, err);
    out->batches_may_grow = !option_value(options, OPTION_BATCH_SIZE) &&
                            !option_value(options, OPTION_MAX_FAILED) &&
                            (!out->key_count || request_key_has(out, out->time_field));
    return status;
}
