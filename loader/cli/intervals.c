#include "base/clock.h"
#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "loader/replay/archive.h"
#include "loader/replay/coverage.h"

#include <unistd.h>

enum { LONGEST_MONTH = 31 };

static enum status find_coverage(const struct options *options, const json_t *ledgers,
                                 struct coverage *out, struct error *err)
{
    const char *given = option_value(options, OPTION_ARCHIVE), *name;
    const char *wanted_column = option_value(options, OPTION_TIME_COLUMN);
    char *wanted_archive = given ? archive_identity(given) : NULL;
    struct buf chosen = BUF_INIT;
    size_t count = 0;
    enum status status = STATUS_OK;
    json_t *records;
    json_object_foreach ((json_t *)ledgers, name, records) {
        const char *archive = ledger_member(records, "archive");
        const char *column = ledger_member(records, "time_column");
        if (status != STATUS_OK || (wanted_archive && strcmp(archive, wanted_archive) != 0) ||
            (wanted_column && strcmp(column, wanted_column) != 0))
            continue;
        status = coverage_add(out, records, err);
        buf_printf(&chosen, "%s%s by %s", count++ ? ", " : "", archive, column);
    }
    if (count > 1)
        log_note(
            "this report combines several ledgers: %s; choose one with --archive and --time-column",
            buf_string(&chosen));
    buf_release(&chosen);
    free(wanted_archive);
    return status;
}

static char symbol_of(const struct coverage *coverage, struct span day, struct span range)
{
    day = (struct span){MAX(day.from, range.from), MIN(day.to, range.to)};
    if (day.from >= day.to)
        return ' ';
    if (!spans_cover(&coverage->loaded, day))
        return spans_overlap(&coverage->known, day) ? '+' : '.';
    if (spans_overlap(&coverage->with_failures, day))
        return '!';
    return spans_overlap(&coverage->with_events, day) ? '#' : '0';
}

static void print_calendar(const struct coverage *coverage, struct span range)
{
    output_line("         1   5    10   15   20   25   30");
    for (int64_t hour = range.from; hour < range.to;) {
        struct span month = interval_at(UNIT_MONTH, hour);
        struct civil_date date = civil_from_days(month.from / HOURS_PER_DAY);
        char days[LONGEST_MONTH + 1] = {0}, *next = days;
        for (hour = month.from; hour < MIN(month.to, range.to); hour += HOURS_PER_DAY)
            *next++ = symbol_of(coverage, interval_at(UNIT_DAY, hour), range);
        output_line("%04d-%02d  %s", date.year, date.month, days);
    }
    output_line("%s", "");
    output_line("# loaded   ! with failed events   0 without events   + in part   . missing");
    output_line("%s", "");
}

static void print_spans(const char *label, const struct spans *spans)
{
    struct buf text = BUF_INIT;
    VEC_EACH (span, spans) {
        text.len = 0;
        buf_add_span(&text, *span);
        output_line("%-9s%s", label, buf_string(&text));
    }
    buf_release(&text);
}

static struct spans within(const struct spans *spans, struct span range)
{
    struct spans inside = {0};
    VEC_EACH (span, spans)
        spans_add(&inside, (struct span){MAX(span->from, range.from), MIN(span->to, range.to)});
    return inside;
}

static void print_coverage(const struct coverage *coverage, int64_t lost_ledgers, struct span range,
                           bool as_json)
{
    struct spans loaded = within(&coverage->loaded, range);
    struct spans missing = coverage_missing(coverage, range);
    struct spans failed = within(&coverage->with_failures, range);
    if (as_json) {
        json_t *report = json_pack("{so so}", "loaded", spans_to_json(&loaded), "missing",
                                   spans_to_json(&missing));
        if (failed.count)
            json_object_set_new(report, "failures", spans_to_json(&failed));
        if (json_array_size(coverage->unreadable))
            json_object_set(report, "unreadable_files", coverage->unreadable);
        if (lost_ledgers)
            json_object_set_new(report, "lost_ledgers", json_integer(lost_ledgers));
        output_json(report);
        json_decref(report);
    } else if (range.from >= range.to) {
        output_line(lost_ledgers ? "What has been replayed is not known."
                                 : "Nothing has been replayed.");
    } else {
        if (isatty(STDOUT_FILENO))
            print_calendar(coverage, range);
        print_spans("loaded", &loaded);
        print_spans("missing", &missing);
        print_spans("failures", &failed);
    }
    for (size_t i = 0; !as_json && i < json_array_size(coverage->unreadable); i++)
        output_line("unreadable %s", json_string_value(json_array_get(coverage->unreadable, i)));
    vec_release(&loaded);
    vec_release(&missing);
    vec_release(&failed);
}

static enum status intervals(const struct options *options, struct error *err)
{
    struct span range = {INT64_MAX, INT64_MIN};
    struct warehouse *table;
    enum status status = request_read_range(options, UNIT_HOUR, &range, err);
    if (status == STATUS_OK)
        status = setup_table(options, TABLE_READ, &table, err);
    if (status != STATUS_OK)
        return status;

    struct coverage coverage = {0};
    json_t *ledgers = NULL;
    int64_t lost_ledgers = 0;
    status = coverage_read_ledgers(table, &ledgers, &lost_ledgers, err);
    if (status == STATUS_OK)
        status = find_coverage(options, ledgers, &coverage, err);
    if (coverage.known.count && range.from == INT64_MAX)
        range.from = coverage.known.items[0].from;
    if (coverage.known.count && range.to == INT64_MIN)
        range.to = vec_last(&coverage.known)->to;
    /* With nothing loaded after --from, all that has ended since is missing. */
    if (!option_value(options, OPTION_TO) && range.to <= range.from)
        range.to = interval_at(UNIT_DAY, hour_of(clock_now())).from;
    if (range.to <= range.from)
        range = (struct span){0, 0};
    if (status == STATUS_OK)
        print_coverage(&coverage, lost_ledgers, range, option_value(options, OPTION_JSON));
    coverage_release(&coverage);
    json_decref(ledgers);
    table->ops->close(table);
    return status;
}

const struct command intervals_command = {
    .name = "intervals",
    .summary = "Show the time intervals that replays have loaded, and the gaps",
    .details = "It reads only the table's ledger. Without --from and --to, the range is from the\n"
               "first interval that was replayed to the last. A terminal gets a calendar too.",
    .example = "firn intervals --table lake/events --from 2026-01-01 --to 2026-04-01",
    .options = (const enum option[]){OPTION_TABLE, OPTION_FROM, OPTION_TO, OPTION_ARCHIVE,
                                     OPTION_TIME_COLUMN, OPTION_BRANCH, OPTION_CONFIG, OPTION_SET,
                                     OPTION_JSON, OPTION_END},
    .run = intervals,
};
