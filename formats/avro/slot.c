#include "formats/avro/slot.h"

#include "base/alloc.h"

#include <errno.h>

enum status slot_open(struct slot *slot, struct view schema, struct error *err)
{
    if (avro_schema_from_json_length(schema.data, schema.len, &slot->schema) ||
        !(slot->class = avro_generic_class_from_schema(slot->schema)) ||
        avro_generic_value_new(slot->class, &slot->value))
        return fail(err, STATUS_FATAL, "its Avro schema is invalid: %s", avro_strerror());
    return STATUS_OK;
}

void slot_release(struct slot *slot)
{
    if (slot->value.self)
        avro_value_decref(&slot->value);
    if (slot->class)
        avro_value_iface_decref(slot->class);
    if (slot->schema)
        avro_schema_decref(slot->schema);
}

bool slot_write(struct slot *slot, struct buf *out)
{
    /* Measuring a record costs as much as writing it, so this first tries to write into the
     * buffer's free space. */
    for (size_t wanted = 1;;) {
        char *at = buf_reserve(out, wanted);
        size_t room = out->capacity - out->len;
        avro_writer_t writer = xcheck(avro_writer_memory(at, (int64_t)room));
        int failure = avro_value_write(writer, &slot->value);
        out->len += failure ? 0 : (size_t)avro_writer_tell(writer);
        avro_writer_free(writer);
        if (failure != ENOSPC)
            return !failure;
        wanted = room * 2;
    }
}
