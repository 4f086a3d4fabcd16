/* Streaming decompression of gzip and zstd, with any number of concatenated members, in bounded
 * memory and with no I/O. A decompressor has no lock. Its failures are STATUS_FATAL. After a
 * failure, only decompressor_free may be called. */
#ifndef BASE_DECOMPRESS_H
#define BASE_DECOMPRESS_H
#include "base/buf.h"
#include "base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

struct decompressor;

/* Detects the format from the first four bytes. */
enum compression compression_of(struct view start);

/* `compression` is not COMPRESSION_NONE. */
struct decompressor *decompressor_new(enum compression compression);
void decompressor_free(struct decompressor *decompressor); /* Accepts NULL. */
size_t decompressor_held_bytes(const struct decompressor *decompressor);
/* Consumes bytes from the front of `in`, and appends `wanted` decompressed bytes to `out`. It
 * appends fewer only when `in` is used up and no output is pending. */
MUST_CHECK enum status decompressor_run(struct decompressor *decompressor, struct view *in,
                                        struct buf *out, size_t wanted, struct error *err);
/* Call this at the end of the input, once decompressor_run has appended fewer bytes than wanted.
 * Fails if the last member is truncated. */
MUST_CHECK enum status decompressor_finish(const struct decompressor *decompressor,
                                           struct error *err);
#endif
