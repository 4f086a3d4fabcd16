/* Chooses how a transaction reaches BigQuery: by a load job, through the Storage Write API, or as a
 * replay's batch. */
#ifndef WAREHOUSE_BIGQUERY_TRANSACTION_H
#define WAREHOUSE_BIGQUERY_TRANSACTION_H
#include "warehouse/warehouse.h"

/* The warehouse's `begin`. Only a stream may begin a transaction while another is open. */
enum status bigquery_begin(struct warehouse *warehouse, const struct transaction_options *options,
                           struct transaction **out, struct error *err);
#endif
