/* What the commands that report on a table have in common. */
#ifndef LOADER_CLI_INSPECT_H
#define LOADER_CLI_INSPECT_H
#include "base/json_members.h"
#include "loader/config/options.h"
#include "warehouse/warehouse.h"

extern const enum option inspect_options[];

/* Opens the table, and prints the report that `fetch` returns: as JSON with --json, or else through
 * `print`. */
MUST_CHECK enum status inspect_table(const struct options *options,
                                     enum status (*fetch)(struct warehouse *warehouse, json_t **out,
                                                          struct error *err),
                                     void (*print)(const json_t *report), struct error *err);

/* Prints a line for each column in a description's "statistics". */
void print_distinct_values(const json_t *statistics);

/* As "events 0:120 1:98; other 0:7". With a state change's "offsets_moved", which may be NULL, a
 * partition that has moved is shown as "0:100->120". */
void buf_add_offsets(struct buf *out, const json_t *offsets, const json_t *moved);

/* Replaces the ledger records of a state change (warehouse/maintenance.h) by "intervals_added" and
 * "intervals_removed", which are null if they are unknown. */
void state_change_find_intervals(json_t *change);
/* For the result. As "adds the replay of 2026-01-01", after "; " unless `out` is empty. */
void buf_add_interval_changes(struct buf *out, const json_t *change);

/* As in scheme://user:password@host or scheme://token@host, or in the signature of a URL's query.
 */
bool may_hold_password(const char *url);
#endif
