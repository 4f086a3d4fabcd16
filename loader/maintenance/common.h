/* What the maintenance commands and automatic maintenance have in common. */
#ifndef LOADER_MAINTENANCE_COMMON_H
#define LOADER_MAINTENANCE_COMMON_H
#include "loader/config/options.h"
#include "loader/pipeline/progress.h"
#include "warehouse/driver.h"
#include "warehouse/maintenance.h"
#include "warehouse/warehouse.h"

/* The options that maintenance_open reads. */
#define MAINTENANCE_OPTIONS OPTION_TABLE, OPTION_DRY_RUN, OPTION_CONFIG, OPTION_SET, OPTION_JSON

/* The driver of the table that the options name, if its warehouse needs no maintenance; or NULL. */
const struct warehouse_driver *self_maintaining_driver(const struct options *options);
/* Opens an existing table. If its warehouse needs no maintenance, sets `*out` to NULL without
 * contacting it. */
MUST_CHECK enum status maintenance_open(const struct options *options, struct retry_policy retry,
                                        struct warehouse **out, struct error *err);
/* For a command that shows its progress, and that a signal stops. The caller sets `threads`. */
struct maintenance_resources maintenance_resources_of(const struct options *options,
                                                      struct progress *progress);
typedef enum status maintenance_task(const struct options *options, struct warehouse *table,
                                     void *request, struct error *err);
/* Opens the table and runs the task. If the table needs no maintenance, prints that as the
 * command's result instead. */
MUST_CHECK enum status maintenance_run(const struct options *options, maintenance_task *task,
                                       void *request, struct error *err);

/* Prints a command's result: with --json, `report` with the table's name added; otherwise `text`.
 * Releases both `report` and `text`. */
void maintenance_report(const struct options *options, const struct warehouse *table,
                        json_t *report, struct buf *text);
/* Adds "files_WHAT" and "bytes_WHAT". */
void report_add_files(json_t *report, const char *what, struct file_totals totals);
/* Adds "rows_added" and "rows_removed". */
void report_add_rows(json_t *report, const struct row_changes *changes);

/* As "12 rows added and 3 removed". */
void buf_add_row_changes(struct buf *out, const struct row_changes *changes);
/* As "3 files (1.5 MB)". */
void buf_add_files(struct buf *out, struct file_totals totals);
/* These append the words that follow "rewrote" and "expired" in a summary. */
void buf_add_optimized(struct buf *out, const struct optimize_result *result);
void buf_add_vacuumed(struct buf *out, const struct vacuum_result *result, bool dry_run);

static inline struct file_totals vacuumed_files(const struct vacuum_result *result)
{
    return (struct file_totals){result->expired.files + result->orphans.files,
                                result->expired.bytes + result->orphans.bytes};
}
#endif
