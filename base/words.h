/* Processing text eight bytes (one word) at a time. Reading past the end of the text and masking
 * off the excess is faster than branching on the length. So the caller must make sure that whole
 * words can be read. */
#ifndef BASE_WORDS_H
#define BASE_WORDS_H
#include "base/compiler.h"

#include <string.h>

enum { WORD_BYTES = sizeof(uint64_t), MAX_MASKED_WORDS = 4 };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static ALWAYS_INLINE uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Returns at least 57 bits of a bitmap, starting at index `bit`. */
static ALWAYS_INLINE uint64_t load_bits(const char *bytes, size_t bit)
{
    return word_at(bytes + bit / 8) >> bit % 8;
}

/* A mask for the `nth` word of a text of `len` bytes: ones for the bytes that lie within the text.
 * The text is at most MAX_MASKED_WORDS words long. */
static ALWAYS_INLINE uint64_t word_mask(size_t nth, size_t len)
{
    static const uint64_t ones_then_zeros[2 * MAX_MASKED_WORDS] = {UINT64_MAX, UINT64_MAX,
                                                                   UINT64_MAX, UINT64_MAX};
    return word_at((const char *)ones_then_zeros + (MAX_MASKED_WORDS + nth) * WORD_BYTES - len);
}

/* Compares `len` bytes. Reads `count` whole words from both `a` and `b`. */
static ALWAYS_INLINE bool words_equal(const char *a, const char *b, size_t len, size_t count)
{
    uint64_t differences = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, a += WORD_BYTES, b += WORD_BYTES)
        differences |= (word_at(a) ^ word_at(b)) & word_mask(i, len);
    return !differences;
}

/* Packs the lowest bit of each of the eight bytes into one byte. All other bits must be zero. */
static inline uint8_t word_gather_bits(uint64_t bytes)
{
    return (uint8_t)(bytes * UINT64_C(0x0102040810204080) >> 56);
}
#endif
