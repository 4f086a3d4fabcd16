/* The distinct values of one column chunk, kept as its dictionary page will hold them. */
#ifndef FORMATS_PARQUET_DICTIONARY_H
#define FORMATS_PARQUET_DICTIONARY_H
#include "base/buf.h"
#include "base/vec.h"

enum { DICTIONARY_MAX_ENTRIES = UINT16_MAX };

struct indexes {
    VEC_MEMBERS(uint16_t);
};

/* All zeros is empty. */
struct dictionary {
    struct dictionary_slot *slots;
    uint32_t mask;
    uint32_t count;
    struct buf plain;
};

/* Appends the dictionary index of each of `values` to `out`, and adds new values to the dictionary.
 * `values` must come from the plain_add functions of plain.h. `width` is 4, 8, or 0 for strings.
 * Stops at a value that would exceed the dictionary's size limit or `max_entries`, and returns the
 * values from there on. */
struct view dictionary_encode(struct dictionary *dictionary, struct view values, uint32_t width,
                              uint32_t max_entries, struct indexes *out);
/* Appends the values that `indexes` stand for. */
void dictionary_decode(const struct dictionary *dictionary, const struct indexes *indexes,
                       uint32_t width, struct buf *out);
/* Frees the hash table, and keeps `plain` and `count`. */
void dictionary_freeze(struct dictionary *dictionary);
size_t dictionary_memory(const struct dictionary *dictionary);
#endif
