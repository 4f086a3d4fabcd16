/* UTF-8: checking, repairing and cutting it. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H
#include "base/buf.h"

enum { UTF8_REPLACEMENT = 0xFFFD, UTF8_MAX_BYTES = 4 };
#define UTF8_BOM "\xEF\xBB\xBF"

/* Reads the character at the start of `text`, which is not empty, and returns its length. An
 * invalid sequence gives -1 as its code, and the length that one U+FFFD should replace. */
size_t utf8_decode(struct view text, int32_t *code);
/* Returns the number of bytes written. A surrogate becomes U+FFFD. */
size_t utf8_encode(int32_t code, char out[UTF8_MAX_BYTES]);
/* Appends `text` with U+FFFD for each invalid sequence, and returns how many there were. */
size_t utf8_add_repaired(struct buf *out, struct view text);
/* Appends `text` with control characters and invalid bytes written as \xNN. */
void utf8_add_printable(struct buf *out, struct view text);

size_t utf8_length(struct view text);
/* At most the first `characters` characters. */
struct view utf8_head(struct view text, size_t characters);
/* Appends a string of at most `characters` characters that sorts at or after `text`, for use as a
 * truncated maximum. Returns false, with nothing appended, if no such string exists. */
bool utf8_add_upper_bound(struct buf *out, struct view text, size_t characters);

static inline bool is_high_surrogate(int32_t code)
{
    return code >= 0xD800 && code < 0xDC00;
}

static inline bool is_low_surrogate(int32_t code)
{
    return code >= 0xDC00 && code < 0xE000;
}

static inline int32_t join_surrogates(int32_t high, int32_t low)
{
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}
#endif
