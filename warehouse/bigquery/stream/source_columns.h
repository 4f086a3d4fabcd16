/* The columns that say where in Kafka a row came from, when it is delivered exactly once. */
#ifndef WAREHOUSE_BIGQUERY_STREAM_SOURCE_COLUMNS_H
#define WAREHOUSE_BIGQUERY_STREAM_SOURCE_COLUMNS_H
#include "model/row.h"

#define TOPIC_COLUMN "kafka_topic"
#define PARTITION_COLUMN "kafka_partition"
#define OFFSET_COLUMN "kafka_offset"
#define INDEX_COLUMN "kafka_index"

/* The root struct `columns` with them. NULL if it has one of their names with another type. */
const struct field *source_columns_add(struct arena *arena, const struct field *columns);
/* Adds them to the descriptor that ends `out`. */
void source_columns_describe(struct buf *out);
/* Appends them as fields of a row. */
void source_columns_encode(struct buf *out, struct row_source source);
#endif
