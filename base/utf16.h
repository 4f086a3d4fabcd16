/* UTF-16, which some Windows programs save text in. */
#ifndef BASE_UTF16_H
#define BASE_UTF16_H
#include "base/buf.h"

enum charset { CHARSET_UTF8, CHARSET_UTF16_LE, CHARSET_UTF16_BE };

/* What the text's byte-order mark says; CHARSET_UTF8 if it has none of UTF-16. */
enum charset charset_of_bom(struct view text);
/* Appends `text`, which is UTF-16, as UTF-8, with `replacement` for each unit that is broken.
 * Unless these are the `last` bytes, it stops before a character that is cut. Returns the bytes it
 * took. */
size_t buf_add_utf16(struct buf *out, struct view text, enum charset charset, bool last,
                     const char *replacement);
#endif
