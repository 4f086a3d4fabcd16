/* Avro files of metadata, to and from JSON values, one record at a time.
 *
 * A record is an object, bytes and fixed are strings that need not be UTF-8, and a union is null or
 * its other branch. NaN and the infinities are strings too. So is an array whose logical type is
 * "map", which stays encoded: such maps are most of a manifest, and are mostly copied or skipped.
 */
#ifndef FORMATS_AVRO_RECORDS_H
#define FORMATS_AVRO_RECORDS_H
#include "formats/avro/container.h"
#include "formats/avro/type.h"

#include <jansson.h>

/* Starts zeroed, stays in its place, and is to be released even if it does not begin. */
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
/* An absent member is null. Only release may follow a failure. */
MUST_CHECK enum status records_add(struct records_writer *writer, const json_t *record,
                                   struct error *err);
/* The whole file, which the writer owns. */
struct view records_end(struct records_writer *writer);
void records_release(struct records_writer *writer); /* Leaves it zeroed. */

/* May change the record, or take a reference to it. A failure ends the reading. */
typedef enum status record_visitor(void *context, json_t *record, struct error *err);

/* Visits the file's records, with the fields and the names that the schema `wanted` has. Fields are
 * matched by their "field-id", since names differ between writers. One that the file lacks is
 * absent, unless its default is 0. */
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

/* VIEW_NONE unless it is a string. */
static inline struct view records_view(const json_t *bytes)
{
    return (struct view){json_string_value(bytes), json_string_length(bytes)};
}
#endif
