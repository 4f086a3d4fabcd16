/* A reusable avro-c value that holds one record of a schema. */
#ifndef FORMATS_AVRO_SLOT_H
#define FORMATS_AVRO_SLOT_H
#include "base/buf.h"
#include "base/error.h"

#include <avro.h>

/* Starts zeroed. Release it even if slot_open fails. */
struct slot {
    avro_schema_t schema;
    avro_value_iface_t *class;
    avro_value_t value;
};

MUST_CHECK enum status slot_open(struct slot *slot, struct view schema, struct error *err);
void slot_release(struct slot *slot);
/* Appends the record that the slot holds. False if a part of it is not filled. */
MUST_CHECK bool slot_write(struct slot *slot, struct buf *out);
#endif
