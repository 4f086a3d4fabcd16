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

/* Two words in one vector register, which every 64-bit processor has. */
typedef uint64_t word_pair __attribute__((vector_size(2 * WORD_BYTES)));

static ALWAYS_INLINE word_pair word_pair_at(const char *at)
{
    word_pair pair;
    memcpy(&pair, at, sizeof pair);
    return pair;
}

/* Returns at least 57 bits of a bitmap, starting at index `bit`. */
static ALWAYS_INLINE uint64_t load_bits(const char *bytes, size_t bit)
{
    return word_at(bytes + bit / 8) >> bit % 8;
}

/* Returns MAX_MASKED_WORDS words, in which the first `len` bytes are ones and the rest zeros. */
static ALWAYS_INLINE const char *mask_of_length(size_t len)
{
    _Alignas(64) static const uint64_t ones_then_zeros[2 * MAX_MASKED_WORDS] = {
        UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return (const char *)&ones_then_zeros[MAX_MASKED_WORDS] - len;
}

/* A mask for the `nth` word of a text of `len` bytes: ones for the bytes that lie within the text.
 * The text is at most MAX_MASKED_WORDS words long. */
static ALWAYS_INLINE uint64_t word_mask(size_t nth, size_t len)
{
    return word_at(mask_of_length(len) + nth * WORD_BYTES);
}

/* Compares `len` bytes. Reads `count` whole words, an even number, from both `a` and `b`. */
static ALWAYS_INLINE bool words_equal(const char *a, const char *b, size_t len, size_t count)
{
    word_pair differences = {0};
#pragma GCC unroll 2
    for (size_t at = 0; at < count * WORD_BYTES; at += sizeof differences)
        differences |=
            (word_pair_at(a + at) ^ word_pair_at(b + at)) & word_pair_at(mask_of_length(len) + at);
    return !(differences[0] | differences[1]);
}

/* Packs the lowest bit of each of the eight bytes into one byte. All other bits must be zero. */
static inline uint8_t word_gather_bits(uint64_t bytes)
{
    return (uint8_t)(bytes * UINT64_C(0x0102040810204080) >> 56);
}
#endif
