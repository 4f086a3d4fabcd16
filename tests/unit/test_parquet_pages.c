/* The encoders of a page's parts. Whole files are checked by other people's readers. */
#include "formats/parquet/dictionary.h"
#include "formats/parquet/page_zstd.h"
#include "formats/parquet/rle_reader.h"
#include "formats/parquet/rle_writer.h"
#include "tests/unit/unit.h"

#include <zstd.h>

/* Sizes of every order of magnitude are equally likely. */
static size_t random_size(uint64_t *seed, unsigned most_bits)
{
    uint64_t limit = UINT64_C(1) << next_random(seed) % (most_bits + 1);
    return next_random(seed) % limit;
}

/* From one byte over and over to noise, and with or without stretches that recur. */
static void fill_randomly(struct buf *out, size_t size, uint64_t *seed)
{
    size_t symbols = 1 + random_size(seed, 8), period = random_size(seed, 12);
    bool recurs = period && next_random(seed) % 2;
    out->len = 0;
    while (out->len < size) {
        bool is_copy = recurs && out->len >= period && next_random(seed) % 32;
        buf_add_char(out, (char)(is_copy ? (size_t)out->data[out->len - period]
                                         : next_random(seed) % symbols));
    }
}

/* A streaming decoder keeps only the window that the frame's header asks for. */
static void check_frame(struct view frame, struct view want, int trial)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {frame.data, frame.len, 0};
    struct buf got = {0};
    for (size_t left = 1; left;) {
        ZSTD_outBuffer out = {buf_reserve(&got, 1000), 1000, 0};
        left = ZSTD_decompressStream(context, &out, &in);
        CHECK(!ZSTD_isError(left), "trial %d: %s", trial, ZSTD_getErrorName(left));
        CHECK(!left || out.pos || in.pos < in.size, "trial %d is cut short", trial);
        got.len += out.pos;
    }
    CHECK(in.pos == in.size && view_equal(buf_view(&got), want), "trial %d", trial);
    ZSTD_freeDCtx(context);
    buf_release(&got);
}

TEST(a_page_is_one_zstd_frame_of_its_levels_and_values)
{
    uint64_t seed = 1;
    struct page_zstd zstd = {0};
    struct encoded_levels levels = {0};
    struct buf values = {0}, frame = {0}, body = {0};
    size_t shared_blocks = 0;
    for (int trial = 0; trial < 1500; trial++) {
        if (trial % 3 == 0) { /* The next two pages are its siblings. */
            fill_randomly(&levels.bytes, random_size(&seed, 18), &seed);
            levels.zstd_block.len = 0;
        }
        shared_blocks += levels.zstd_block.len && levels.zstd_block.len < levels.bytes.len;
        fill_randomly(&values, random_size(&seed, trial % 10 ? 15 : 21), &seed);
        struct page_content page = {
            .encoding = next_random(&seed) % 2 ? ENCODING_PLAIN : ENCODING_RLE_DICTIONARY,
            .levels = next_random(&seed) % 8 ? &levels : NULL,
            .values = values.len ? buf_view(&values) : VIEW(""),
            .kind = (enum page_values)(next_random(&seed) % 3),
        };
        frame.len = 0;
        page_zstd_compress(&zstd, next_random(&seed) % 8 ? 0 : 3, &page, &frame);
        check_frame(buf_view(&frame), page_body(&page, &body), trial);
    }
    assert_true(shared_blocks > 50);
    page_zstd_release(&zstd);
    struct buf *buffers[] = {&levels.bytes, &levels.zstd_block, &values, &frame, &body};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buf_release(buffers[i]);
}

static void check_runs(struct buf *encoded, int width, const struct indexes *want, int trial)
{
    memset(buf_reserve(encoded, 64), 0, 64);
    struct rle_reader reader = {.rest = buf_view(encoded), .width = (unsigned)width};
    for (size_t i = 0; i < want->count; i++) {
        uint32_t value;
        CHECK(rle_take(&reader, &value) && value == want->items[i], "trial %d at %zu", trial, i);
    }
    CHECK(!reader.rest.len && reader.run_left < 8, "trial %d has too many values", trial);
    buf_release(encoded);
}

TEST(long_and_short_runs_read_back_in_any_order)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < 3000; trial++) {
        int width = 1 + trial % 16;
        struct buf from_runs = {0}, from_values = {0};
        struct rle_writer writer = {.out = &from_runs, .width = width};
        struct indexes values = {0};
        for (size_t runs = 1 + random_size(&seed, 6); runs--;) {
            uint16_t value = (uint16_t)(next_random(&seed) % (1U << width));
            size_t count = 1 + random_size(&seed, 9);
            rle_add(&writer, value, count);
            while (count--)
                vec_push(&values, value);
        }
        rle_finish(&writer);
        rle_encode(&from_values, values.items, values.count, width);
        check_runs(&from_runs, width, &values, trial);
        check_runs(&from_values, width, &values, trial);
        vec_release(&values);
    }
}

TEST(a_rare_value_takes_a_run_and_no_group_of_literals)
{
    struct buf out = {0};
    struct rle_writer writer = {.out = &out, .width = 3};
    rle_add(&writer, 0, 60);
    rle_add(&writer, 5, 1);
    rle_add(&writer, 0, 50);
    rle_finish(&writer);
    assert_true(view_equal(buf_view(&out), VIEW("\x78\0\x02\x05\x64\0")));
    buf_release(&out);
}

/* For each length up to 130: all 'a', and each string that differs from that in one byte. */
static size_t add_near_twins(struct buf *plain)
{
    char text[130];
    size_t count = 0;
    for (size_t len = 0; len <= sizeof text; len++)
        for (size_t odd = 0; odd <= len; odd++, count++) {
            memset(text, 'a', len);
            if (odd < len)
                text[odd] = 'b';
            plain_add_string(plain, (struct view){text, len}, false);
        }
    return count;
}

TEST(a_dictionary_tells_apart_strings_that_differ_in_any_one_byte)
{
    struct buf plain = {0}, decoded = {0};
    size_t distinct = add_near_twins(&plain);
    add_near_twins(&plain);
    struct dictionary dictionary = {0};
    struct indexes indexes = {0};
    assert_int_equal(
        dictionary_encode(&dictionary, buf_view(&plain), 0, DICTIONARY_MAX_ENTRIES, &indexes).len,
        0);
    assert_int_equal(dictionary.count, distinct);
    dictionary_decode(&dictionary, &indexes, 0, &decoded);
    assert_true(view_equal(buf_view(&decoded), buf_view(&plain)));
    dictionary_freeze(&dictionary);
    buf_release(&dictionary.plain);
    vec_release(&indexes);
    buf_release(&plain);
    buf_release(&decoded);
}

TEST(a_full_dictionary_finds_all_its_numbers_and_returns_the_first_new_one)
{
    struct buf plain = {0};
    for (int64_t i = 0; i <= 2 * (int64_t)DICTIONARY_MAX_ENTRIES; i++) {
        bool is_last = i == 2 * (int64_t)DICTIONARY_MAX_ENTRIES;
        plain_add_bits(&plain, is_last ? -1 : i % DICTIONARY_MAX_ENTRIES << 20, 8);
    }
    struct dictionary dictionary = {0};
    struct indexes indexes = {0};
    struct view rest =
        dictionary_encode(&dictionary, buf_view(&plain), 8, DICTIONARY_MAX_ENTRIES, &indexes);
    assert_int_equal(rest.len, 8);
    assert_int_equal(indexes.count, 2 * DICTIONARY_MAX_ENTRIES);
    for (size_t i = 0; i < indexes.count; i++)
        CHECK(indexes.items[i] == i % DICTIONARY_MAX_ENTRIES, "value %zu", i);
    dictionary_freeze(&dictionary);
    buf_release(&dictionary.plain);
    vec_release(&indexes);
    buf_release(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_is_one_zstd_frame_of_its_levels_and_values),
        cmocka_unit_test(long_and_short_runs_read_back_in_any_order),
        cmocka_unit_test(a_rare_value_takes_a_run_and_no_group_of_literals),
        cmocka_unit_test(a_dictionary_tells_apart_strings_that_differ_in_any_one_byte),
        cmocka_unit_test(a_full_dictionary_finds_all_its_numbers_and_returns_the_first_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
