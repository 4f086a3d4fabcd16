#include "base/text_index.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "base/words.h"

enum { BLOCK_BYTES = 64 };

/* Sets the top bit of each byte that is below `limit`, which is at most 0x80. */
static uint64_t bytes_below(uint64_t bytes, unsigned limit)
{
    return ~(((bytes & EACH_BYTE(0x7F)) + EACH_BYTE(0x80 - limit)) | bytes);
}

static uint64_t bytes_equal(uint64_t bytes, unsigned char value)
{
    return bytes_below(bytes ^ EACH_BYTE(value), 1);
}

static uint64_t gather_top_bits(uint64_t bytes)
{
    return word_gather_bits(bytes >> 7 & EACH_BYTE(1));
}

static void mark_portable(const char *blocks, size_t count, struct text_index *index, size_t first)
{
    for (size_t word = first; word < first + count; word++) {
        uint64_t stops = 0, tabs = 0, high = 0;
        for (int shift = 0; shift < BLOCK_BYTES; shift += 8, blocks += 8) {
            uint64_t bytes = word_at(blocks);
            uint64_t found =
                bytes_equal(bytes, '"') | bytes_equal(bytes, '\\') | bytes_below(bytes, ' ');
            stops |= gather_top_bits(found) << shift;
            tabs |= gather_top_bits(bytes_equal(bytes, '\t')) << shift;
            high |= gather_top_bits(bytes) << shift;
        }
        index->stops[word] = stops;
        index->tabs[word] = tabs;
        index->high[word] = high;
    }
}

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("avx2"))) static void mark_avx2(const char *blocks, size_t count,
                                                      struct text_index *index, size_t first)
{
    for (size_t word = first; word < first + count; word++) {
        uint64_t stops = 0, tabs = 0, high = 0;
#pragma GCC unroll 2
        for (int shift = 0; shift < BLOCK_BYTES; shift += 32, blocks += 32) {
            __m256i bytes = _mm256_loadu_si256((const __m256i *)blocks);
            __m256i quote = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"'));
            __m256i backslash = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
            __m256i control =
                _mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8(' ' - 1)));
            __m256i found = _mm256_or_si256(_mm256_or_si256(quote, backslash), control);
            __m256i tab = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\t'));
            stops |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << shift;
            tabs |= (uint64_t)(uint32_t)_mm256_movemask_epi8(tab) << shift;
            high |= (uint64_t)(uint32_t)_mm256_movemask_epi8(bytes) << shift;
        }
        index->stops[word] = stops;
        index->tabs[word] = tabs;
        index->high[word] = high;
    }
}

const struct text_kernel *text_kernels(size_t *count)
{
    static const struct text_kernel kernels[] = {{"avx2", mark_avx2}, {"portable", mark_portable}};
    size_t unsupported = !__builtin_cpu_supports("avx2");
    *count = ARRAY_LEN(kernels) - unsupported;
    return kernels + unsupported;
}
#else
const struct text_kernel *text_kernels(size_t *count)
{
    static const struct text_kernel portable = {"portable", mark_portable};
    *count = 1;
    return &portable;
}
#endif

void text_index_build_with(const struct text_kernel *kernel, struct text_index *index,
                           struct view text)
{
    size_t whole = text.len / BLOCK_BYTES, rest = text.len % BLOCK_BYTES;
    size_t needed = whole + 2; /* The last block, and a word for unaligned reads to run into. */
    if (index->capacity < needed) {
        index->capacity = needed + needed / 2;
        index->stops = xrealloc(index->stops, index->capacity, 3 * sizeof(uint64_t));
        index->tabs = index->stops + index->capacity;
        index->high = index->tabs + index->capacity;
    }
    index->text = text;
    index->words = whole + 1;
    kernel->mark(text.data, whole, index, 0);

    /* The padding's zero bytes count as stops, so every search ends. */
    char last[BLOCK_BYTES] = {0};
    if (rest)
        memcpy(last, text.data + whole * BLOCK_BYTES, rest);
    kernel->mark(last, 1, index, whole);
    index->stops[whole + 1] = 0;
}

void text_index_build(struct text_index *index, struct view text)
{
    size_t count;
    text_index_build_with(text_kernels(&count), index, text);
}

void text_index_release(struct text_index *index)
{
    free(index->stops);
    *index = (struct text_index){0};
}

bool text_index_is_utf8(const struct text_index *index)
{
    size_t checked = 0;
    for (size_t word = 0; word < index->words; word++) {
        for (uint64_t bits = index->high[word]; bits; bits &= bits - 1) {
            size_t offset = word * BLOCK_BYTES + (size_t)__builtin_ctzll(bits);
            if (offset < checked)
                continue;
            int32_t code;
            checked = offset + utf8_decode(view_after(index->text, offset), &code);
            if (code < 0)
                return false;
        }
    }
    return true;
}

static ALWAYS_INLINE struct view field_between(const char *start, const char *end)
{
    return (struct view){start == end ? NULL : start, (size_t)(end - start)};
}

size_t text_index_split(const struct text_index *index, struct view *fields, size_t room)
{
    const char *block = index->text.data, *start = block;
    size_t count = 0;
    for (const uint64_t *word = index->tabs, *end = word + index->words; word < end; word++) {
        for (uint64_t bits = *word; bits; bits &= bits - 1, count++) {
            const char *tab = block + (unsigned)__builtin_ctzll(bits);
            if (likely(count < room))
                fields[count] = field_between(start, tab);
            start = tab + 1;
        }
        block += BLOCK_BYTES;
    }
    if (count < room)
        fields[count] = field_between(start, index->text.data + index->text.len);
    return count + 1;
}
