/* Splits one file's text into events. It does no I/O.
 *
 * An event is a line, or a JSON object. An object may span lines, share a line with others, or be
 * an item of an array. Only white space, byte-order marks, header lines and an array's punctuation
 * are skipped. Every other byte ends up in some event, however malformed. The result does not
 * depend on how the text is divided between calls.
 *
 *     do {
 *         size_t wanted = framer_begin(framer, chunk);
 *         last = append_text(&chunk->bytes, wanted) < wanted;
 *         status = framer_cut(framer, chunk, last, err);
 *     } while (!last);
 */
#ifndef LOADER_SOURCES_FILES_FRAMING_H
#define LOADER_SOURCES_FILES_FRAMING_H
#include "base/error.h"
#include "loader/sources/chunk.h"

struct framer;

/* Borrows `source` for the events' origins. */
struct framer *framer_new(const char *source, size_t max_event_bytes);
void framer_free(struct framer *framer); /* Accepts NULL. */
/* Roughly. */
size_t framer_held_bytes(const struct framer *framer);
/* Replaces the contents of `chunk` with the text that the last framer_cut left over. Returns how
 * many bytes the caller should append. That amount keeps chunks within the CPU cache, and the total
 * work linear in the file's size. */
size_t framer_begin(struct framer *framer, struct chunk *chunk);
/* Lists the events that end within the chunk's bytes. */
MUST_CHECK enum status framer_cut(struct framer *framer, struct chunk *chunk, bool last,
                                  struct error *err);
#endif
