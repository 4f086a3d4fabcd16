/* The properties that say how a table's files are encrypted, stored and labelled, as headers for
 * the bucket's requests. They are named as in Iceberg's Java client. */
#ifndef WAREHOUSE_ICEBERG_REST_FILE_HEADERS_H
#define WAREHOUSE_ICEBERG_REST_FILE_HEADERS_H
#include "base/arena.h"
#include "storage/store.h"

#include <jansson.h>

/* Both fill `options->headers` from `arena`. A value that cannot be honoured is STATUS_SETUP. */
MUST_CHECK enum status file_headers_for_s3(json_t *properties, struct arena *arena,
                                           struct store_options *options, struct error *err);
MUST_CHECK enum status file_headers_for_gcs(const json_t *properties, struct arena *arena,
                                            struct store_options *options, struct error *err);
#endif
