/* The distinct values of one column chunk, kept as its dictionary page will hold them. */
#ifndef FORMATS_PARQUET_DICTIONARY_H
#define FORMATS_PARQUET_DICTIONARY_H
#include "base/vec.h"
#include "formats/parquet/plain.h"

enum { DICTIONARY_MAX_ENTRIES = UINT16_MAX, DICTIONARY_MAX_BYTES = 2 << 20 };

struct indexes {
    VEC_MEMBERS(uint16_t);
};

/* All zeros is empty. */
struct dictionary {
    struct dictionary_bucket *buckets;
    uint32_t mask;
    uint32_t count, max_entries;
    struct buf plain;
    /* The size of every entry; or 0 once they differ, and then `offsets` says where each lies. */
    uint32_t stride;
    VEC(uint32_t) offsets;
};

/* The entry in its plain encoding. The dictionary must not be frozen. */
static ALWAYS_INLINE const char *dictionary_entry(const struct dictionary *dictionary, size_t index,
                                                  uint32_t width)
{
    size_t stride = width ? width : dictionary->stride;
    return dictionary->plain.data + (stride ? index * stride : dictionary->offsets.items[index]);
}

/* Appends the dictionary index of each of `values` to `out`, and adds new values to the dictionary.
 * `values` must come from the plain_add functions of plain.h. `width` is 4, 8, or 0 for strings.
 * Stops at a value that would exceed the dictionary's size limit or `max_entries`, and returns the
 * values from there on. */
struct view dictionary_encode(struct dictionary *dictionary, struct view values, uint32_t width,
                              uint32_t max_entries, struct indexes *out);
/* Appends the values that `indexes` stand for. */
void dictionary_decode(const struct dictionary *dictionary, const struct indexes *indexes,
                       uint32_t width, struct buf *out);
/* The same, but each value only once. */
void dictionary_decode_distinct(const struct dictionary *dictionary, const struct indexes *indexes,
                                uint32_t width, struct buf *out);
/* Frees all but `plain` and `count`. */
void dictionary_freeze(struct dictionary *dictionary);
size_t dictionary_memory(const struct dictionary *dictionary);
#endif
