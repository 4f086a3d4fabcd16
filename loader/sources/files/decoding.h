/* From a file's bytes to its text: decompressed, and in UTF-8 if it was UTF-16. */
#ifndef LOADER_SOURCES_FILES_DECODING_H
#define LOADER_SOURCES_FILES_DECODING_H
#include "base/buf.h"
#include "base/error.h"

struct decoding;

/* Appends `wanted` of the file's bytes; fewer only at its end. */
typedef enum status stored_reader(void *context, struct buf *out, size_t wanted, struct error *err);

/* Reads the first bytes to learn the format, and refuses one that cannot hold events. */
MUST_CHECK enum status decoding_open(stored_reader *read, void *context, struct decoding **out,
                                     struct error *err);
/* Appends `wanted` bytes or more; fewer only at the end. Broken UTF-16 becomes invalid UTF-8. */
MUST_CHECK enum status decoding_read(struct decoding *decoding, struct buf *out, size_t wanted,
                                     struct error *err);
size_t decoding_held_bytes(const struct decoding *decoding);
void decoding_close(struct decoding *decoding); /* Accepts NULL. */
#endif
