/* A status for people. A line that starts with "!" wants attention. */
#include "base/output.h"
#include "base/utf8.h"
#include "loader/cli/status/figures.h"
#include "loader/cli/status/report.h"
#include "loader/replay/span.h"

#include <inttypes.h>

enum { SHOWN_CAUSES = 2, SHOWN_REPLAYS = 2, SHOWN_SCHEMAS = 6, SHOWN_RECOVERY_COLUMNS = 2 };
enum { BAR_WIDTH = 40, WIDEST_NAME = 44, LONGEST_CAUSE = 130 };

#define COUNT_OF(object, key) member_in_words(object, key, QUANTITY_COUNT).text
#define NUMBER(number) number_in_words((int64_t)(number), QUANTITY_COUNT).text
/* Prints a labelled line. Further lines of one fact have the label "". */
#define FACT(is_alarming, label, format, ...)                                                      \
    output_line("%c %-11s" format, (is_alarming) ? '!' : ' ', label, __VA_ARGS__)

struct screen {
    const json_t *report;
    bool shows_all;
};

static size_t shown_of(const struct screen *screen, const json_t *list, size_t usual)
{
    /* A line that says "and 1 more" could as well show that one. */
    size_t count = json_array_size(list);
    return screen->shows_all || count <= usual + 1 ? count : usual;
}

static void print_rest(int indent, const json_t *list, size_t shown)
{
    if (shown < json_array_size(list))
        output_line("%*sand %s more; --all lists them", indent, "",
                    NUMBER(json_array_size(list) - shown));
}

/* As "about 3 min ago". */
static struct words age_of(const json_t *object, const char *if_never)
{
    struct words words;
    bool is_known = member_figure(object, "age_seconds").least ||
                    member_figure(object, "age_seconds").most != UNBOUNDED;
    snprintf(words.text, sizeof words.text, "%.40s%s",
             json_is_null(json_object_get(object, "age_seconds"))
                 ? if_never
                 : member_in_words(object, "age_seconds", QUANTITY_SECONDS).text,
             is_known ? " ago" : "");
    return words;
}

static void print_last_load(const struct screen *screen)
{
    const char *time = member_text(screen->report, "last_load");
    FACT(is_exceeded(screen->report, OPTION_MAX_AGE), "Last load", "%s%s%s",
         age_of(screen->report, "never").text, *time ? ", at " : "", time);
}

static void print_lag(const struct screen *screen)
{
    const json_t *lag = json_object_get(screen->report, "lag");
    const char *error = member_text(lag, "error"), *stream = member_text(lag, "stream");
    bool is_alarming = *error || is_exceeded(screen->report, OPTION_MAX_LAG);
    struct figure messages = member_figure(lag, "messages");
    struct words time = member_in_words(lag, "seconds", QUANTITY_SECONDS);
    if (json_is_null(lag))
        FACT(is_alarming, "Lag", "%s", "no stream has written to this table");
    else if (!member_figure(lag, "seconds").most)
        FACT(is_alarming, "Lag", "%s", "none");
    else if (messages.most != UNBOUNDED)
        FACT(is_alarming, "Lag", "%s message%s; in time, %s", COUNT_OF(lag, "messages"),
             plural(messages.most), time.text);
    else
        FACT(is_alarming, "Lag", "%s", time.text);
    if (*member_text(lag, "watermark") && member_figure(lag, "seconds").most)
        FACT(false, "", "%s is loaded up to %s", *stream ? stream : "the stream",
             member_text(lag, "watermark"));
    if (*error)
        FACT(false, "", "%s", error);
}

static void print_failed(const struct screen *screen)
{
    const json_t *failed = json_object_get(screen->report, "failed");
    const json_t *causes = json_object_get(failed, "causes");
    struct figure pending = member_figure(failed, "pending");
    bool is_alarming = pending.least || is_exceeded(screen->report, OPTION_MAX_PENDING);
    if (json_object_get(failed, "error"))
        FACT(is_alarming, "Failed", "unknown: %s", member_text(failed, "error"));
    else if (!pending.most)
        FACT(is_alarming, "Failed", "none pending in %s", member_text(failed, "where"));
    else
        FACT(is_alarming, "Failed", "%s pending in %s%s", COUNT_OF(failed, "pending"),
             member_text(failed, "where"),
             pending.most == UNBOUNDED ? "; --all reads the older files too" : "");
    size_t shown = shown_of(screen, causes, SHOWN_CAUSES);
    for (size_t i = 0; i < shown; i++) {
        const json_t *cause = json_array_get(causes, i);
        struct view text = view_of(member_text(cause, "cause"));
        struct view head = utf8_head(text, screen->shows_all ? text.len : LONGEST_CAUSE);
        FACT(false, "", "%s x %.*s%s", NUMBER(member_number(cause, "count", 0)), VIEW_ARG(head),
             head.len < text.len ? "..." : "");
    }
    print_rest(13, causes, shown);
}

static void print_recovery_column(const json_t *column, const char *label)
{
    struct figure rows = member_figure(column, "rows");
    const char *schema = member_text(column, "schema"), *cause = member_text(column, "cause");
    FACT(rows.most, label, "%s", member_text(column, "column"));
    if (!rows.most) {
        FACT(false, "", "  %s", "is empty");
        return;
    }
    if (rows.least || rows.most != UNBOUNDED)
        FACT(false, "", "  %s row%s, the last %s", COUNT_OF(column, "rows"),
             plural(rows.least ? rows.least : rows.most), age_of(column, "unknown").text);
    else
        FACT(false, "", "  %s", "has an unknown number of rows");
    FACT(false, "", "  %s%s broke: %s", *schema ? "" : "version ",
         *schema ? schema : member_text(column, "version"),
         *cause ? cause : "the table does not show why");
    struct view obstacle = view_of(member_text(column, "obstacle"));
    bool repeats_schema = *schema && view_skip(&obstacle, view_of(schema));
    if (obstacle.len)
        FACT(false, "", "  no repair yet: %s%s", repeats_schema ? "it" : "", obstacle.data);
    else if (json_is_true(json_object_get(column, "repairable")))
        FACT(false, "", "  %s", "a repair now moves the values that fit");
}

static void print_recovery(const struct screen *screen)
{
    const json_t *columns = json_object_get(screen->report, "recovery_columns");
    size_t shown = shown_of(screen, columns, SHOWN_RECOVERY_COLUMNS);
    if (!shown)
        FACT(false, "Recovery", "%s", "no recovery columns");
    for (size_t i = 0; i < shown; i++)
        print_recovery_column(json_array_get(columns, i), i ? "" : "Recovery");
    print_rest(13, columns, shown);
}

static void print_columns(const struct screen *screen)
{
    const json_t *report = screen->report;
    bool is_near = json_is_true(json_object_get(report, "near_column_limit"));
    FACT(is_near || is_exceeded(screen->report, OPTION_MAX_COLUMNS), "Columns",
         "%s of %s leaf columns%s", NUMBER(member_number(report, "leaf_columns", 0)),
         NUMBER(member_number(report, "leaf_column_limit", 0)),
         is_near ? "; past that, events that need more will fail" : "");
}

static void print_replay(const json_t *replay, const char *label)
{
    struct spans missing = spans_from_json(json_object_get(replay, "missing"));
    struct spans loaded = spans_from_json(json_object_get(replay, "loaded"));
    int64_t unreadable = member_number(replay, "unreadable_files", 0);
    struct buf text = BUF_INIT;
    buf_add_string(&text, missing.count ? "missing " : loaded.count ? "no gaps in " : "no gaps");
    buf_add_spans(&text, missing.count ? &missing : &loaded);
    if (unreadable)
        buf_printf(&text, "; %s unreadable file%s", NUMBER(unreadable), plural(unreadable));
    FACT(missing.count || unreadable, label, "%s: %s", member_text(replay, "archive"),
         buf_string(&text));
    buf_release(&text);
    vec_release(&missing);
    vec_release(&loaded);
}

static void print_replays(const struct screen *screen)
{
    const json_t *replays = json_object_get(screen->report, "replays");
    size_t shown = shown_of(screen, replays, SHOWN_REPLAYS);
    bool has_lost = member_number(screen->report, "lost_ledgers", 0);
    if (has_lost || !shown)
        FACT(has_lost, "Replays", "%s", has_lost ? "gaps are unknown: a ledger is lost" : "none");
    for (size_t i = 0; i < shown; i++)
        print_replay(json_array_get(replays, i), i || has_lost ? "" : "Replays");
    if (shown < json_array_size(replays))
        FACT(member_figure(screen->report, "gaps").least, "",
             "and %s more; --all lists them. Gaps in all: %s",
             NUMBER(json_array_size(replays) - shown), COUNT_OF(screen->report, "gaps"));
}

static int widest_count(const json_t *list, const char *key, size_t shown, int least)
{
    for (size_t i = 0; i < shown; i++)
        least = MAX(least, (int)strlen(COUNT_OF(json_array_get(list, i), key)));
    return least;
}

/* A bar is solid for the rows that the day is known to have. */
static void print_days(const struct screen *screen)
{
    const json_t *days = json_object_get(screen->report, "days"), *day;
    if (!json_array_size(days)) {
        output_line("Rows for each day are unknown.");
        return;
    }
    size_t i;
    int64_t tallest = 1;
    json_array_foreach (days, i, day)
        tallest = MAX(tallest, member_figure(day, "rows").least);
    int width = widest_count(days, "rows", json_array_size(days), 0);
    output_line("Rows by %s (UTC)", member_text(screen->report, "day_column"));
    struct buf bar = BUF_INIT;
    json_array_foreach (days, i, day) {
        int128 rows = member_figure(day, "rows").least;
        bar.len = 0;
        for (int128 length = (rows * BAR_WIDTH + tallest - 1) / tallest; length > 0; length--)
            buf_add_string(&bar, bar.len ? "#" : "  #");
        output_line("  %s  %*s%s", member_text(day, "day"), width, COUNT_OF(day, "rows"),
                    buf_string(&bar));
    }
    buf_release(&bar);
}

/* A column's name without "unstruct_event_" or "contexts_", for which its kind stands. */
static const char *short_name(const json_t *schema)
{
    struct view name = view_of(member_text(schema, "column"));
    (void)(view_skip(&name, VIEW("unstruct_event_")) || view_skip(&name, VIEW("contexts_")));
    return name.data;
}

static void print_schemas(const struct screen *screen)
{
    const json_t *schemas = json_object_get(screen->report, "schemas"), *schema;
    size_t i, shown = shown_of(screen, schemas, SHOWN_SCHEMAS), idle = 0;
    int64_t uncounted = member_number(screen->report, "uncounted_files", -1);
    if (uncounted < 0 && !screen->shows_all) {
        output_line("Schemas have %s column%s, of which this warehouse keeps no figures.",
                    NUMBER(json_array_size(schemas)), plural((int64_t)json_array_size(schemas)));
        return;
    }
    size_t days = json_array_size(json_object_get(screen->report, "days"));
    char recent[32];
    snprintf(recent, sizeof recent, days ? "%zu day%s" : "Recent", days, plural((int64_t)days));
    int name_width = 0;
    for (i = 0; i < shown; i++)
        name_width =
            MAX(name_width, (int)MIN(strlen(short_name(json_array_get(schemas, i))), WIDEST_NAME));
    int recent_width = widest_count(schemas, "recent_rows", shown, (int)strlen(recent));
    int rows_width = widest_count(schemas, "rows", shown, (int)strlen("All rows"));

    output_line("%-*s  %*s  %*s  Leaves  Last arrival", name_width + 9, "Schemas", recent_width,
                recent, rows_width, "All rows");
    json_array_foreach (schemas, i, schema) {
        if (i >= shown)
            idle += !member_figure(schema, "recent_rows").most;
        else
            output_line("  %-6s %-*s  %*s  %*s  %6s  %s", member_text(schema, "kind"), name_width,
                        short_name(schema), recent_width, COUNT_OF(schema, "recent_rows"),
                        rows_width, COUNT_OF(schema, "rows"),
                        NUMBER(member_number(schema, "leaves", 0)), age_of(schema, "never").text);
    }
    if (idle)
        output_line("  and %s more, %s of them without rows in those days; --all lists them",
                    NUMBER(json_array_size(schemas) - shown), NUMBER(idle));
    else
        print_rest(2, schemas, shown);
    if (uncounted > 0)
        output_line("  Not counted: %s file%s of other engines, or of Firn up to 0.3.0",
                    NUMBER(uncounted), plural(uncounted));
}

static bool any_command_has(const json_t *next, const char *text)
{
    for (size_t i = 0; i < json_array_size(next); i++)
        if (strstr(member_text(json_array_get(next, i), "command"), text))
            return true;
    return false;
}

static void print_next(const json_t *next)
{
    const json_t *step;
    size_t i;
    output_line(json_array_size(next) ? "Run next" : "Nothing to run next.");
    if (any_command_has(next, UNNAMED_REGISTRY))
        output_line("  # Set IGLU to the registry of the loader, or run firn status with --iglu");
    if (any_command_has(next, UNNAMED_SETTINGS))
        output_line(
            "  # Set CONFIG to the settings of the loader, or run firn status with --config");
    json_array_foreach (next, i, step) {
        output_line("  # %s", member_text(step, "why"));
        output_line("  %s", member_text(step, "command"));
    }
}

void status_print(const json_t *report, bool shows_all)
{
    struct screen screen = {report, shows_all};
    const char *rows = member_figure(report, "rows").least == 1 ? "row" : "rows";
    output_line("%s (%s): %s %s", member_text(report, "table"), member_text(report, "format"),
                COUNT_OF(report, "rows"), rows);
    print_last_load(&screen);
    print_lag(&screen);
    print_failed(&screen);
    print_recovery(&screen);
    print_columns(&screen);
    print_replays(&screen);
    output_line("%s", "");
    print_days(&screen);
    output_line("%s", "");
    if (json_array_size(json_object_get(report, "schemas"))) {
        print_schemas(&screen);
        output_line("%s", "");
    }
    print_next(json_object_get(report, "next"));
}
