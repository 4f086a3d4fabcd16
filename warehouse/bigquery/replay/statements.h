/* The SQL of one batch of a replay. Every bound is a constant, so that BigQuery prunes partitions.
 * The functions return text for the caller to free, or NULL if there is nothing to run. */
#ifndef WAREHOUSE_BIGQUERY_REPLAY_STATEMENTS_H
#define WAREHOUSE_BIGQUERY_REPLAY_STATEMENTS_H
#include "warehouse/replay.h"

struct statement_plan {
    const struct replay_batch *batch;
    const json_t *resource; /* The table's. */
    const char *target;     /* Its name in SQL. */
    const char *staging;    /* That of a table with the same columns, which holds the rows. */
    int64_t now;
};

/* Steps through the intervals whose rows the batch may change, from NULL to NULL. */
const struct replayed_interval *next_touched(const struct replay_batch *batch,
                                             const struct replayed_interval *last);

/* The one statement that changes the table. */
char *change_sql(const struct statement_plan *plan);
/* A query that is billed for as much of the table as that statement is, at most. */
char *estimate_sql(const struct statement_plan *plan);
/* A query for one row, with the number of the table's rows in each interval that is touched. */
char *census_sql(const struct statement_plan *plan);
/* A query for the event_id and the time, in microseconds, of the table's rows in those intervals.
 * If there is a staging table, it may leave out the rows that have both in common with a staged
 * one. */
char *unmatched_sql(const struct statement_plan *plan, enum rows_wanted wanted);
#endif
