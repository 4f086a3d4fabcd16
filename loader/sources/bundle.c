#include "loader/sources/bundle.h"

enum { LEAST_MESSAGE_BYTES = 64 }; /* So that empty messages fill a bundle too. */

struct bundle {
    struct producer producer;
    const struct unpacking *unpacking;
    VEC(struct bundled_message) messages;
    size_t bytes;
    VEC(void *) owners;
    void (*release)(void *owner);

    size_t next; /* The first message that is not read to its end. */
    bool is_amid_message;
    struct message message;
};

void unpacking_count(const struct unpacking *unpacking, const struct chunk *chunk,
                     struct message *message)
{
    unpacking->count(unpacking->context, chunk->events.count, message->empty_count);
    message->empty_count = 0;
}

static enum status read_bundle(struct producer *producer, size_t worker, struct chunk *chunk,
                               bool *is_last, struct error *err)
{
    (void)worker, (void)err;
    struct bundle *bundle = (struct bundle *)producer;
    size_t chunk_bytes = bundle->unpacking->chunk_bytes;
    while (bundle->next < bundle->messages.count && chunk->bytes.len < chunk_bytes) {
        if (!bundle->is_amid_message) {
            const struct bundled_message *next = &bundle->messages.items[bundle->next];
            message_start(&bundle->message, next->value, next->origin);
            bundle->message.skipped = next->skipped;
        }
        bundle->is_amid_message = !message_read(&bundle->message, chunk, chunk_bytes);
        bundle->next += !bundle->is_amid_message;
    }
    *is_last = bundle->next == bundle->messages.count;
    unpacking_count(bundle->unpacking, chunk, &bundle->message);
    return STATUS_OK;
}

static void free_bundle(struct producer *producer)
{
    struct bundle *bundle = (struct bundle *)producer;
    message_drop(&bundle->message);
    VEC_EACH (owner, &bundle->owners)
        bundle->release(*owner);
    vec_release(&bundle->owners);
    vec_release(&bundle->messages);
    free(bundle);
}

struct bundle *bundle_new(const struct unpacking *unpacking, void (*release)(void *owner))
{
    static const struct producer_ops ops = {.read = read_bundle, .free = free_bundle};
    struct bundle *bundle = xmalloc(sizeof *bundle);
    *bundle = (struct bundle){.producer.ops = &ops,
                              .unpacking = unpacking,
                              .release = release,
                              .message.max_event_bytes = unpacking->max_event_bytes};
    return bundle;
}

void bundle_add(struct bundle *bundle, struct bundled_message message)
{
    vec_push(&bundle->messages, message);
    bundle->bytes += MAX(message.value.len, LEAST_MESSAGE_BYTES);
}

void bundle_hold(struct bundle *bundle, void *owner)
{
    vec_push(&bundle->owners, owner);
}

bool bundle_is_full(const struct bundle *bundle)
{
    return bundle->bytes >= bundle->unpacking->bundle_bytes;
}

struct producer *bundle_close(struct bundle *bundle)
{
    if (bundle->messages.count)
        return &bundle->producer;
    free_bundle(&bundle->producer);
    return NULL;
}
