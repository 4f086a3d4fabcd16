/* A table's partitioning and clustering, between the options' text and the table's JSON. */
#ifndef WAREHOUSE_BIGQUERY_PARTITIONING_H
#define WAREHOUSE_BIGQUERY_PARTITIONING_H
#include "base/error.h"
#include "model/field.h"

#include <jansson.h>

struct layout_option {
    const char *option;
    const char *preset;
    /* Adds what `text` says to a table's resource. Fails with STATUS_USAGE. */
    enum status (*parse)(const char *text, const struct field *columns, json_t *resource,
                         struct error *err);
    /* A new array of strings, as the option takes them; empty for "none". */
    json_t *(*describe)(const json_t *resource);
};

extern const struct layout_option bigquery_partitioning, bigquery_clustering;
#endif
