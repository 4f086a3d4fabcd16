#include "base/calendar.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/status/figures.h"
#include "loader/cli/status/report.h"
#include "loader/config/setup.h"
#include "loader/sources/source.h"

static struct figure age(const json_t *report)
{
    return member_figure(report, "age_seconds");
}

static struct figure lag(const json_t *report)
{
    return member_figure(json_object_get(report, "lag"), "seconds");
}

static struct figure pending(const json_t *report)
{
    return member_figure(json_object_get(report, "failed"), "pending");
}

static struct figure recovered(const json_t *report)
{
    const json_t *columns = json_object_get(report, "recovery_columns");
    struct figure sum = {0};
    for (size_t i = 0; i < json_array_size(columns); i++)
        figure_add(&sum, member_figure(json_array_get(columns, i), "rows"));
    return sum;
}

static struct figure leaves(const json_t *report)
{
    return figure_exact(member_number(report, "leaf_columns", 0));
}

static struct figure gaps(const json_t *report)
{
    return member_figure(report, "gaps");
}

static const struct threshold {
    enum option option;
    enum quantity quantity;
    const char *subject;
    struct figure (*measure)(const json_t *report);
} thresholds[] = {
    {OPTION_MAX_AGE, QUANTITY_SECONDS, "the time since the last load", age},
    {OPTION_MAX_LAG, QUANTITY_SECONDS, "the lag", lag},
    {OPTION_MAX_PENDING, QUANTITY_COUNT, "the number of pending failed events", pending},
    {OPTION_MAX_RECOVERED, QUANTITY_COUNT, "the number of rows in recovery columns", recovered},
    {OPTION_MAX_COLUMNS, QUANTITY_COUNT, "the number of leaf columns", leaves},
    {OPTION_MAX_GAPS, QUANTITY_COUNT, "the number of gaps in replays", gaps},
};

/* UNBOUNDED if the option is not given. */
static enum status read_limit(const struct options *options, const struct threshold *threshold,
                              int64_t *out, struct error *err)
{
    *out = UNBOUNDED;
    if (!option_value(options, threshold->option) || threshold->quantity == QUANTITY_COUNT)
        return option_number(options, threshold->option, 0, INT64_MAX, out, err);
    enum status status = option_duration(options, threshold->option, INT64_MAX, out, err);
    *out /= MICROS_PER_SECOND;
    return status;
}

/* Adds "exceeded", and describes it in `err`. A figure passes only if it is sure to, so that a
 * scheduler is never told that all is well for lack of knowledge. */
static enum status check_limits(const struct options *options, const int64_t *limits,
                                json_t *report, struct error *err)
{
    json_t *exceeded = json_object();
    struct buf text = BUF_INIT;
    for (size_t i = 0; i < ARRAY_LEN(thresholds); i++) {
        const struct threshold *threshold = &thresholds[i];
        const char *name = option_name(threshold->option);
        struct figure figure = threshold->measure(report);
        if (figure.most <= limits[i])
            continue;
        json_object_set_new(exceeded, name, figure_to_json(figure, threshold->quantity));
        buf_printf(&text, "%s%s is %s, which %s more than %s %s", text.len ? "; " : "",
                   threshold->subject, member_in_words(exceeded, name, threshold->quantity).text,
                   figure.least > limits[i] ? "is" : "may be", name,
                   option_value(options, threshold->option));
    }
    json_object_set_new(report, "exceeded", exceeded);
    enum status status = text.len ? fail(err, STATUS_FATAL, "%s", buf_string(&text)) : STATUS_OK;
    buf_release(&text);
    return status;
}

static enum status run(const struct options *options, struct error *err)
{
    int64_t limits[ARRAY_LEN(thresholds)];
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < ARRAY_LEN(thresholds); i++)
        status = read_limit(options, &thresholds[i], &limits[i], err);
    struct warehouse *table;
    if (status == STATUS_OK)
        status = setup_table(options, TABLE_READ, &table, err);
    if (status != STATUS_OK)
        return status;

    json_t *report = NULL;
    status = status_gather(options, table, &report, err);
    if (status == STATUS_OK) {
        status = check_limits(options, limits, report, err);
        status_advise(options, report);
        if (option_value(options, OPTION_JSON))
            output_json(report);
        else
            status_print(report, option_value(options, OPTION_SHOW_ALL));
    }
    json_decref(report);
    table->ops->close(table);
    return status;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show on one screen how a table is doing, and what to run next",
    .details = "It reads the table's metadata and its failed events, but no rows. A figure that\n"
               "these do not give exactly says so. With a stream, it asks that for the lag, and\n"
               "with registries, it says whether recovery columns can be repaired. The exit\n"
               "code is 1 if a figure is above its --max- option, or may be.",
    .example = "firn status --table lake/events --iglu schemas/ --max-age 30m --max-failed 0",
    .options = (const enum option[]){OPTION_TABLE, OPTION_BRANCH, OPTION_IGLU, OPTION_IGLU_CONFIG,
                                     OPTION_BAD, SOURCE_OPTIONS, OPTION_DAYS, OPTION_SHOW_ALL,
                                     OPTION_MAX_AGE, OPTION_MAX_LAG, OPTION_MAX_PENDING,
                                     OPTION_MAX_RECOVERED, OPTION_MAX_COLUMNS, OPTION_MAX_GAPS,
                                     OPTION_CONFIG, OPTION_SET, OPTION_JSON, OPTION_END},
    .run = run,
};
