#include "base/utf8.h"
#include "tests/unit/kernel_check.h"
#include "tests/unit/unit.h"

static bool is_stop(char c)
{
    return c == '"' || c == '\\' || (unsigned char)c < ' ';
}

static bool bit(const uint64_t *words, size_t i)
{
    return words[i / 64] >> i % 64 & 1;
}

/* With exactly `len` bytes, so that the sanitizer sees any read past them. */
static char *random_text(size_t len, uint64_t sparseness, uint64_t *seed)
{
    char *text = malloc(MAX(len, 1));
    for (size_t i = 0; i < len; i++) {
        uint64_t bits = next_random(seed);
        text[i] = (char)((bits >> 16) % sparseness ? 'x' : bits & 0x300 ? bits : '\t');
    }
    return text;
}

static void check_marks(const char *kernel, const struct text_index *index)
{
    struct view text = index->text;
    const char *stop = text.data + text.len;
    CHECK(text_index_next_stop(index, stop) == stop, "%s", kernel);
    for (size_t i = text.len; i--;) {
        char c = text.data[i];
        stop = is_stop(c) ? text.data + i : stop;
        CHECK(text_index_next_stop(index, text.data + i) == stop, "%s at %zu", kernel, i);
        CHECK(bit(index->tabs, i) == (c == '\t'), "%s at %zu", kernel, i);
        CHECK(bit(index->high, i) == ((unsigned char)c >= 0x80), "%s at %zu", kernel, i);
    }
}

static void check_split(const struct text_index *index)
{
    struct view fields[FIELD_SET_SIZE], piece;
    struct field_set filled;
    size_t count = text_index_split(index, fields, 8, &filled);
    size_t rooms[] = {8, MIN(count, FIELD_SET_SIZE)};
    for (size_t *room = rooms; room < rooms + ARRAY_LEN(rooms); room++) {
        assert_int_equal(text_index_split(index, fields, *room, &filled), count);
        size_t i = 0;
        for (struct view rest = index->text; view_split(&rest, '\t', &piece); i++)
            if (i < *room)
                assert_true(fields[i].len == piece.len && bit(filled.words, i) == !!piece.len &&
                            fields[i].data == (piece.len ? piece.data : NULL));
        assert_int_equal(count, i);
    }
}

TEST(every_kernel_agrees_with_the_portable_one)
{
    size_t count;
    const struct text_kernel *kernels = text_kernels(&count);
    for (size_t k = 0; k + 1 < count; k++)
        CHECK(kernels_agree(&kernels[k], &kernels[count - 1]), "%s", kernels[k].name);
}

TEST(every_kernel_agrees_with_a_plain_loop)
{
    size_t kernel_count;
    const struct text_kernel *kernels = text_kernels(&kernel_count);
    assert_string_equal(kernels[kernel_count - 1].name, "portable");
    struct text_index index = {0};
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        size_t len = round * 7 % 331;
        char *text = random_text(len, (uint64_t[]){1, 10, 200}[round % 3], &seed);
        struct buf repaired = BUF_INIT;
        bool valid = !utf8_add_repaired(&repaired, (struct view){text, len});
        for (size_t k = 0; k < kernel_count; k++) {
            index.kernel = &kernels[k];
            text_index_build(&index, (struct view){text, len});
            check_marks(kernels[k].name, &index);
            check_split(&index);
            assert_int_equal(text_index_is_utf8(&index), valid);
        }
        buf_release(&repaired);
        free(text);
    }
    text_index_release(&index);
}

TEST(a_line_may_be_longer_than_sixteen_bits_can_count)
{
    struct text_index index = {0};
    for (int len = UINT16_MAX - 20; len < UINT16_MAX; len++) {
        struct buf text = BUF_INIT;
        buf_printf(&text, "a\t%*s\tb\t\tc\t\t\t\td", len, "");
        text_index_build(&index, buf_view(&text));
        check_split(&index);
        buf_release(&text);
    }
    text_index_release(&index);
}

TEST(a_character_may_span_two_blocks_but_not_the_end)
{
    struct text_index index = {0};
    for (int lead = 58; lead < 66; lead++) {
        struct buf text = BUF_INIT;
        buf_printf(&text, "%*sé😀", lead, "");
        text_index_build(&index, buf_view(&text));
        assert_true(text_index_is_utf8(&index));
        text_index_build(&index, view_head(buf_view(&text), text.len - 1));
        assert_false(text_index_is_utf8(&index));
        buf_release(&text);
    }
    text_index_release(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_agrees_with_the_portable_one),
        cmocka_unit_test(every_kernel_agrees_with_a_plain_loop),
        cmocka_unit_test(a_line_may_be_longer_than_sixteen_bits_can_count),
        cmocka_unit_test(a_character_may_span_two_blocks_but_not_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
