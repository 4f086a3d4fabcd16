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
    uint64_t *high;    /* Bytes past ASCII. */
    size_t words;      /* The length of each bitmap. */
    size_t high_words; /* All words of `high` from this one on are zero. */
    size_t capacity;
    const struct text_kernel *kernel; /* The first build sets the fastest, unless one is set. */
};

enum { FIELD_SET_SIZE = 192 };

/* Some of a line's fields, by their numbers. */
struct field_set {
    uint64_t words[FIELD_SET_SIZE / 64];
};

static inline void field_set_add(struct field_set *set, size_t number)
{
    set->words[number / 64] |= UINT64_C(1) << number % 64;
}

void text_index_build(struct text_index *index, struct view text);
void text_index_release(struct text_index *index);
bool text_index_is_utf8(const struct text_index *index);
/* Returns the number of tab-separated fields, and stores the first `room` of them in `fields`. An
 * empty field is stored as VIEW_NONE, and the others are also listed in `filled`. `room` is at most
 * FIELD_SET_SIZE. */
size_t text_index_split(const struct text_index *index, struct view *fields, size_t room,
                        struct field_set *filled);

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
#endif
