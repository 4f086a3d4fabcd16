/* An index of an event's text, built in a single pass. It has three bitmaps, with one bit for each
 * byte of text, that mark the few bytes that parsers must look at. Splitting fields, lexing strings
 * and checking UTF-8 then jump from one marked byte to the next. */
#ifndef BASE_TEXT_INDEX_H
#define BASE_TEXT_INDEX_H
#include "base/view.h"
#include "base/words.h"

/* All zeros is ready for use. */
struct text_index {
    struct view text; /* Borrowed. */
    uint64_t *stops;  /* Quotes, backslashes, control characters, and the end of the text. */
    uint64_t *tabs;
    uint64_t *high; /* Bytes past ASCII. */
    size_t words;   /* The length of each bitmap. */
    size_t capacity;
};

void text_index_build(struct text_index *index, struct view text);
void text_index_release(struct text_index *index);
bool text_index_is_utf8(const struct text_index *index);
/* Returns the number of tab-separated fields, and stores the first `room` of them in `fields`. An
 * empty field is stored as VIEW_NONE. */
size_t text_index_split(const struct text_index *index, struct view *fields, size_t room);

/* The first stop at or after `at`, which lies in the text or at its end. */
static ALWAYS_INLINE const char *text_index_next_stop(const struct text_index *index,
                                                      const char *at)
{
    for (;; at += 56) {
        uint64_t bits = load_bits((const char *)index->stops, (size_t)(at - index->text.data));
        if (likely(bits))
            return at + (unsigned)__builtin_ctzll(bits);
    }
}

/* One implementation of the indexing pass, such as the one for AVX2. `mark` indexes `count` blocks
 * of 64 bytes, and fills the bitmaps from word `first` on. */
struct text_kernel {
    const char *name;
    void (*mark)(const char *blocks, size_t count, struct text_index *index, size_t first);
};

/* The kernels that this processor can run: the fastest first, the portable one last. */
const struct text_kernel *text_kernels(size_t *count);
void text_index_build_with(const struct text_kernel *kernel, struct text_index *index,
                           struct view text);
#endif
