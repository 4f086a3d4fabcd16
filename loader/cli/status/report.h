/* The report of `firn status`. It is made once, as JSON (docs/status.md), and the advice, the
 * thresholds and the screen all go by that. */
#ifndef LOADER_CLI_STATUS_REPORT_H
#define LOADER_CLI_STATUS_REPORT_H
#include "base/json_members.h"
#include "loader/config/options.h"
#include "warehouse/warehouse.h"

/* Placeholders in a suggested command, for options that `firn status` was not given. */
#define UNNAMED_REGISTRY " --iglu \"$IGLU\""
#define UNNAMED_SETTINGS " --config \"$CONFIG\""

/* A part that is not in the table, such as a stream that does not answer, does not fail the report:
 * the part's figures are unknown, and its "error" says why. */
MUST_CHECK enum status status_gather(const struct options *options, struct warehouse *table,
                                     json_t **out, struct error *err);
/* Adds to each of "recovery_columns" its schema, why it exists and whether a repair can empty it.
 */
MUST_CHECK enum status status_explain_recovery(const struct options *options,
                                               const struct warehouse *table,
                                               const struct field *columns, json_t *entries,
                                               struct error *err);
/* Adds "next": what to run, with the options that this command was given. */
void status_advise(const struct options *options, json_t *report);
/* With `shows_all`, no list is cut short. */
void status_print(const json_t *report, bool shows_all);

static inline bool is_exceeded(const json_t *report, enum option threshold)
{
    return json_object_get(json_object_get(report, "exceeded"), option_name(threshold));
}

static inline bool has_registry(const struct options *options)
{
    return option_value(options, OPTION_IGLU) || option_value(options, OPTION_IGLU_CONFIG);
}
#endif
