/* The load job for one Avro file. Its id is chosen here, and BigQuery runs no id twice, so any step
 * can be repeated. Only a job that is known to have failed is replaced by one with a new id. */
#ifndef WAREHOUSE_BIGQUERY_LOAD_JOB_H
#define WAREHOUSE_BIGQUERY_LOAD_JOB_H
#include "base/temp_file.h"
#include "warehouse/bigquery/table.h"

/* All zeros, but for `destination`, is a job that has not begun. */
struct load_job {
    const struct address *destination;
    char id[64];
    bool may_exist; /* Bytes were sent, so an error does not prove that there is no job. */
    bool exists;    /* BigQuery has said so. */
};

/* Returns once the rows are in the table. After a failure, calling again goes on from there. */
MUST_CHECK enum status load_job_run(struct bigquery *table, struct load_job *job,
                                    const struct temp_file *file, struct error *err);
#endif
