/* How a field tree is declared in a Parquet footer, as Iceberg asks for it. */
#ifndef FORMATS_PARQUET_SCHEMA_WRITER_H
#define FORMATS_PARQUET_SCHEMA_WRITER_H
#include "formats/parquet/thrift_writer.h"
#include "model/field.h"

/* How values compare. ORDER_INTEGER includes booleans and big-endian decimals. */
enum value_order { ORDER_INTEGER, ORDER_REAL, ORDER_TEXT, ORDER_BYTES };

struct stored_type {
    enum physical_type physical;
    uint32_t width; /* Bytes of one plain value; 0 if that varies. */
    enum value_order order;
};

struct stored_type parquet_stored_type(const struct field *leaf);
/* The repeated group between a list or map and its children; NULL for any other field. */
const char *parquet_middle_name(const struct field *field);
/* Writes the footer's list of schema elements for the root struct `columns`. Field ids and stored
 * names come from `committed`, which is matched by name. */
void parquet_put_schema(struct thrift_out *to, int id, const struct field *columns,
                        const struct field *committed);
#endif
