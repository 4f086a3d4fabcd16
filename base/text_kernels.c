#include "base/text_kernels.h"

/* A bit for each byte of one block, as in the bitmaps of a text_index. */
struct marks {
    uint64_t stops, tabs, high;
};

static ALWAYS_INLINE void mark_blocks(struct marks marks_of(const char *block), const char *blocks,
                                      size_t count, struct text_index *index, size_t first)
{
    size_t high_words = index->high_words;
    for (size_t word = first; word < first + count; word++, blocks += TEXT_BLOCK_BYTES) {
        __builtin_prefetch(blocks + count * TEXT_BLOCK_BYTES);
        struct marks marks = marks_of(blocks);
        index->stops[word] = marks.stops;
        index->tabs[word] = marks.tabs;
        index->high[word] = marks.high;
        high_words = marks.high ? word + 1 : high_words;
    }
    index->high_words = high_words;
}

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

static inline struct marks portable_marks(const char *block)
{
    struct marks marks = {0};
    for (int at = 0; at < TEXT_BLOCK_BYTES; at += WORD_BYTES) {
        uint64_t bytes = word_at(block + at);
        uint64_t stops =
            bytes_equal(bytes, '"') | bytes_equal(bytes, '\\') | bytes_below(bytes, ' ');
        marks.stops |= gather_top_bits(stops) << at;
        marks.tabs |= gather_top_bits(bytes_equal(bytes, '\t')) << at;
        marks.high |= gather_top_bits(bytes) << at;
    }
    return marks;
}

static void mark_portable(const char *blocks, size_t count, struct text_index *index, size_t first)
{
    mark_blocks(portable_marks, blocks, count, index, first);
}

/* The offset after the last of `tabs`, which lie in the block at `offset`; or `otherwise`. */
static ALWAYS_INLINE size_t after_last_tab(uint64_t tabs, size_t offset, size_t otherwise)
{
    return tabs ? offset + TEXT_BLOCK_BYTES - (unsigned)__builtin_clzll(tabs) : otherwise;
}

/* Most fields are empty, so this visits only the others. Each byte between two of those is a tab,
 * which gives the later one's number. */
static ALWAYS_INLINE size_t split_by_bits(const struct text_index *index, struct view *fields,
                                          size_t room, struct field_set *filled)
{
    memset(fields, 0, room * sizeof *fields);
    *filled = (struct field_set){0};
    struct view text = index->text;
    size_t number = 0, end = 0, open_start = 0;
    for (size_t word = 0; word < index->words; word++) {
        uint64_t tabs = index->tabs[word];
        size_t offset = word * TEXT_BLOCK_BYTES;
        if (!tabs)
            continue;
        for (uint64_t ends = tabs & ~(tabs << 1 | (open_start == offset)); ends; ends &= ends - 1) {
            size_t start = after_last_tab(tabs & ~ends & (ends - 1), offset, open_start);
            number += start - end;
            end = offset + (unsigned)__builtin_ctzll(ends);
            if (likely(number < room)) {
                fields[number] = (struct view){text.data + start, end - start};
                field_set_add(filled, number);
            }
        }
        open_start = after_last_tab(tabs, offset, open_start);
    }
    number += open_start - end;
    if (number < room && open_start < text.len) {
        fields[number] = view_after(text, open_start);
        field_set_add(filled, number);
    }
    return number + 1;
}

static size_t split_portable(const struct text_index *index, struct view *fields, size_t room,
                             struct field_set *filled)
{
    return split_by_bits(index, fields, room, filled);
}

#ifdef __x86_64__
#include <immintrin.h>

/* Every processor with AVX2 and BMI2 has the other two. */
#define AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))
/* Processors that have AVX-512 but lack VBMI2 lower their clock for it, so they use AVX2. */
#define AVX512 __attribute__((target("avx512bw,avx512vbmi2")))

AVX2 static inline struct marks avx2_marks(const char *block)
{
    struct marks marks = {0};
#pragma GCC unroll 2
    for (int at = 0; at < TEXT_BLOCK_BYTES; at += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + at));
        __m256i quote = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"'));
        __m256i backslash = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
        __m256i control =
            _mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8(' ' - 1)));
        __m256i stops = _mm256_or_si256(_mm256_or_si256(quote, backslash), control);
        __m256i tabs = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\t'));
        marks.stops |= (uint64_t)(uint32_t)_mm256_movemask_epi8(stops) << at;
        marks.tabs |= (uint64_t)(uint32_t)_mm256_movemask_epi8(tabs) << at;
        marks.high |= (uint64_t)(uint32_t)_mm256_movemask_epi8(bytes) << at;
    }
    return marks;
}

AVX2 static void mark_avx2(const char *blocks, size_t count, struct text_index *index, size_t first)
{
    mark_blocks(avx2_marks, blocks, count, index, first);
}

/* The portable way to count leading zeros is slow on AMD's processors. */
AVX2 static size_t split_avx2(const struct text_index *index, struct view *fields, size_t room,
                              struct field_set *filled)
{
    return split_by_bits(index, fields, room, filled);
}

AVX512 static inline struct marks avx512_marks(const char *block)
{
    __m512i bytes = _mm512_loadu_si512(block);
    return (struct marks){
        .stops = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"')) |
                 _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\')) |
                 _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8(' ')),
        .tabs = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\t')),
        .high = _mm512_movepi8_mask(bytes),
    };
}

AVX512 static void mark_avx512(const char *blocks, size_t count, struct text_index *index,
                               size_t first)
{
    mark_blocks(avx512_marks, blocks, count, index, first);
}

/* Stores where the field after each tab starts, for the first `room` tabs at least, and returns the
 * number of all tabs. `starts` has space for a block's worth more. */
AVX512 static size_t find_starts(const struct text_index *index, uint16_t *starts, size_t room)
{
    const __m512i one_to_64 = _mm512_setr_epi64(
        0x0807060504030201, 0x100F0E0D0C0B0A09, 0x1817161514131211, 0x201F1E1D1C1B1A19,
        0x2827262524232221, 0x302F2E2D2C2B2A29, 0x3837363534333231, 0x403F3E3D3C3B3A39);
    size_t count = 0;
    for (size_t word = 0; word < index->words; word++) {
        uint64_t tabs = index->tabs[word];
        if (!tabs)
            continue;
        __m512i places = _mm512_maskz_compress_epi8(tabs, one_to_64);
        __m512i offset = _mm512_set1_epi16((int16_t)(word * TEXT_BLOCK_BYTES));
        __m512i first = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(places));
        __m512i second = _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(places, 1));
        uint16_t *next = starts + MIN(count, room);
        _mm512_storeu_si512(next, _mm512_add_epi16(first, offset));
        _mm512_storeu_si512(next + TEXT_BLOCK_BYTES / 2, _mm512_add_epi16(second, offset));
        count += (size_t)__builtin_popcountll(tabs);
    }
    return count;
}

AVX512 static __m512i load_eight(const uint16_t *offsets)
{
    return _mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i *)offsets));
}

/* Makes eight views at a time, each from its field's start and that of the next field. */
AVX512 static size_t split_avx512(const struct text_index *index, struct view *fields, size_t room,
                                  struct field_set *filled)
{
    uint16_t starts[1 + FIELD_SET_SIZE + TEXT_BLOCK_BYTES];
    size_t count = 1 + find_starts(index, starts + 1, room);
    if (unlikely(count != room || index->text.len >= UINT16_MAX))
        return split_portable(index, fields, room, filled);
    starts[0] = 0;
    starts[count] = (uint16_t)(index->text.len + 1);
    *filled = (struct field_set){0};

    const __m512i text = _mm512_set1_epi64((int64_t)index->text.data), one = _mm512_set1_epi64(1);
    const __m512i low_pairs = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high_pairs = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m512i start = load_eight(starts + i);
        __m512i len = _mm512_sub_epi64(_mm512_sub_epi64(load_eight(starts + i + 1), start), one);
        __mmask8 has_text = _mm512_test_epi64_mask(len, len);
        __m512i data = _mm512_maskz_add_epi64(has_text, text, start);
        _mm512_storeu_si512(fields + i, _mm512_permutex2var_epi64(data, low_pairs, len));
        _mm512_storeu_si512(fields + i + 4, _mm512_permutex2var_epi64(data, high_pairs, len));
        filled->words[i / 64] |= (uint64_t)has_text << i % 64;
    }
    for (; i < count; i++) {
        size_t len = (size_t)starts[i + 1] - starts[i] - 1;
        fields[i] = (struct view){len ? index->text.data + starts[i] : NULL, len};
        if (len)
            field_set_add(filled, i);
    }
    return count;
}

static size_t count_unsupported(void)
{
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2"))
        return 0;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? 1 : 2;
}
#else
static size_t count_unsupported(void)
{
    return 0;
}
#endif

#ifdef __aarch64__
#include <arm_neon.h>

/* Packs 64 bytes, each all ones or all zeros, into a bit each. NEON has no instruction for that, so
 * each byte keeps only its own bit, and neighbours are added up. */
static ALWAYS_INLINE uint64_t neon_bits(const uint8x16_t flags[4])
{
    const uint8x16_t bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(flags[0] & bit, flags[1] & bit),
                                vpaddq_u8(flags[2] & bit, flags[3] & bit));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static inline struct marks neon_marks(const char *block)
{
    uint8x16_t stops[4], tabs[4], high[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint8x16_t bytes = vld1q_u8((const uint8_t *)block + i * sizeof bytes);
        stops[i] = vceqq_u8(bytes, vdupq_n_u8('"')) | vceqq_u8(bytes, vdupq_n_u8('\\')) |
                   vcltq_u8(bytes, vdupq_n_u8(' '));
        tabs[i] = vceqq_u8(bytes, vdupq_n_u8('\t'));
        high[i] = vcgeq_u8(bytes, vdupq_n_u8(0x80));
    }
    return (struct marks){neon_bits(stops), neon_bits(tabs), neon_bits(high)};
}

static void mark_neon(const char *blocks, size_t count, struct text_index *index, size_t first)
{
    mark_blocks(neon_marks, blocks, count, index, first);
}
#endif

const struct text_kernel *text_kernels(size_t *count)
{
    static const struct text_kernel kernels[] = {
#ifdef __x86_64__
        {"avx512", mark_avx512, split_avx512},
        {"avx2", mark_avx2, split_avx2},
#endif
#ifdef __aarch64__
        {"neon", mark_neon, split_portable},
#endif
        {"portable", mark_portable, split_portable},
    };
    size_t unsupported = count_unsupported();
    *count = ARRAY_LEN(kernels) - unsupported;
    return kernels + unsupported;
}
