/* Avro files of metadata, to and from JSON values, one record at a time.
 *
 * A record is a JSON object. Bytes and fixed are strings, which need not be UTF-8. A union is null
 * or the value of its other branch. NaN and the infinities are strings. An array whose logical type
 * is "map" stays encoded, as a string of bytes: such maps make up most of a manifest, and are
 * usually only copied or skipped. */
#ifndef FORMATS_AVRO_RECORDS_H
#define FORMATS_AVRO_RECORDS_H
#include "formats/avro/container.h"
#include "formats/avro/type.h"

#include <jansson.h>

/* Starts zeroed, and must not be moved. Release it even if records_begin fails. */
struct records_writer {
    struct buf file;
    struct container_writer container;
    struct arena arena;
    struct avro_type type;
    struct buf block; /* The records that are not in the file yet. */
    size_t block_count;
};

MUST_CHECK enum status records_begin(struct records_writer *writer,
                                     const struct container_header *header, struct error *err);
/* An absent member is written as null. After a failure, only records_release may be called. */
MUST_CHECK enum status records_add(struct records_writer *writer, const json_t *record,
                                   struct error *err);
/* The whole file, which the writer owns. */
struct view records_end(struct records_writer *writer);
void records_release(struct records_writer *writer); /* Leaves it zeroed. */

/* May change the record, or take a reference to it. A failure ends the reading. */
typedef enum status record_visitor(void *context, json_t *record, struct error *err);

/* Visits the file's records, converted to the fields and names of the schema `wanted`. Fields are
 * matched by their "field-id", since names differ between writers. A field that the file lacks is
 * left out, unless its default is 0. */
MUST_CHECK enum status records_read(struct view file, const char *wanted, record_visitor *visit,
                                    void *context, struct error *err);
/* The visitor that appends to a JSON array. */
enum status records_collect(void *array, json_t *record, struct error *err);

json_t *records_real(double value);
double records_real_value(const json_t *real);

static inline json_t *records_bytes(struct view bytes)
{
    return json_stringn_nocheck(bytes.len ? bytes.data : "", bytes.len);
}

#endif
