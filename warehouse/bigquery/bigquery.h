/* BigQuery behind the one interface. */
#ifndef WAREHOUSE_BIGQUERY_BIGQUERY_H
#define WAREHOUSE_BIGQUERY_BIGQUERY_H
#include "warehouse/driver.h"

extern const struct warehouse_driver bigquery_driver;
#endif
