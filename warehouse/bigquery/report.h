/* The warehouse_ops behind `firn status`, `firn describe`, `firn history` and `firn scan`. */
#ifndef WAREHOUSE_BIGQUERY_REPORT_H
#define WAREHOUSE_BIGQUERY_REPORT_H
#include "warehouse/warehouse.h"

enum status bigquery_activity(struct warehouse *warehouse, struct table_activity *out,
                              struct error *err);
enum status bigquery_describe(struct warehouse *warehouse, json_t **out, struct error *err);
enum status bigquery_history(struct warehouse *warehouse, json_t **out, struct error *err);
enum status bigquery_scan(struct warehouse *warehouse, const struct scan_request *request,
                          struct error *err);
#endif
