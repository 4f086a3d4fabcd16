#include "base/number.h"
#include "tests/unit/unit.h"

#include <math.h>

TEST(integers_are_exact_or_refused)
{
    static const struct {
        const char *text;
        int64_t value;
    } good[] = {
        {"0", 0},
        {"-0", 0},
        {"+7", 7},
        {"007", 7},
        {"1.0", 1},
        {"1.5e1", 15},
        {"100e-2", 1},
        {"0e99999999999999999999", 0},
        {"999999999999999999", 999999999999999999},
        {"9223372036854775807", INT64_MAX},
        {"-9223372036854775808", INT64_MIN},
        {"00000000000000000000000000000000000000000001", 1},
    };
    static const char *const bad[] = {"",
                                      "-",
                                      ".",
                                      "e1",
                                      "1e",
                                      "1e+",
                                      "1.5",
                                      "1e19",
                                      "1e-1",
                                      " 1",
                                      "1 ",
                                      "0x1",
                                      "1..",
                                      "--1",
                                      "9223372036854775808",
                                      "-9223372036854775809",
                                      "1e99999999999999999999"};
    int64_t value;
    for (size_t i = 0; i < ARRAY_LEN(good); i++)
        CHECK(parse_int64(view_of(good[i].text), &value) && value == good[i].value, "%s",
              good[i].text);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        CHECK(!parse_int64(view_of(bad[i]), &value), "%s", bad[i]);
}

#define NINES "9999999999999999999"

TEST(decimals_are_never_rounded)
{
    static const struct {
        const char *text;
        int precision, scale;
        const char *want; /* NULL if it is refused. */
    } cases[] = {
        {"1.5", 4, 2, "1.50"},
        {"-.05", 4, 2, "-0.05"},
        {"99.990", 4, 2, "99.99"},
        {"0", 4, 2, "0.00"},
        {"1e1", 4, 2, "10.00"},
        {"100", 4, 2, NULL},
        {"0.001", 4, 2, NULL},
        {"-" NINES NINES, 38, 0, "-" NINES NINES},
        {"." NINES NINES, 38, 38, "0." NINES NINES},
        {"1e38", 38, 0, NULL},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int128 unscaled;
        bool fits =
            parse_decimal(view_of(cases[i].text), cases[i].precision, cases[i].scale, &unscaled);
        CHECK(fits == (cases[i].want != NULL), "%s", cases[i].text);
        if (!fits)
            continue;
        struct buf text = BUF_INIT;
        buf_add_decimal(&text, unscaled, cases[i].scale);
        CHECK_BUF(&text, cases[i].want);
    }
}

static void add_digits(struct buf *out, uint64_t count, uint64_t *seed)
{
    while (count--)
        buf_add_char(out, "0000123456789"[next_random(seed) % 13]);
}

static void add_number(struct buf *out, uint64_t max_digits, int max_exponent, uint64_t *seed)
{
    buf_add_string(out, next_random(seed) % 2 ? "-" : "");
    add_digits(out, 1 + next_random(seed) % max_digits, seed);
    if (next_random(seed) % 2) {
        buf_add_char(out, '.');
        add_digits(out, next_random(seed) % max_digits, seed);
    }
    if (next_random(seed) % 2)
        buf_printf(out, "e%d", (int)(next_random(seed) % (2 * max_exponent + 1)) - max_exponent);
}

TEST(doubles_are_those_of_strtod_and_print_back)
{
    for (uint64_t round = 0; round < 100000; round++) {
        uint64_t seed = round;
        struct buf text = BUF_INIT;
        add_number(&text, round % 4 ? 10 : 50, round % 3 ? 30 : 340, &seed);
        double got, want = strtod(buf_string(&text), NULL);
        CHECK(parse_double(buf_view(&text), &got) == !!isfinite(want), "%s", text.data);
        if (isfinite(want)) {
            CHECK(got == want && !signbit(got) == !signbit(want), "%s", text.data);
            text.len = 0;
            buf_add_double(&text, want);
            CHECK(strtod(buf_string(&text), NULL) == want, "%s", text.data);
        }
        buf_release(&text);
    }
    double value;
    assert_false(parse_double(VIEW("NaN"), &value) || parse_double(VIEW("inf"), &value) ||
                 parse_double(VIEW("0x10"), &value));
}

TEST(a_long_number_at_or_near_a_tie_rounds_as_strtod_does)
{
    for (uint64_t round = 0; round < 100000; round++) {
        uint64_t seed = round;
        /* Doubles of this size lie 1/4, 1/2, 1 or 2 apart. */
        uint64_t whole = (next_random(&seed) | UINT64_C(1) << 63) >> (10 + round % 4);
        struct buf text = BUF_INIT;
        buf_printf(&text, "%llu.%03d", (unsigned long long)whole,
                   (int)((next_random(&seed) % 8 * 125 + next_random(&seed) % 3 + 999) % 1000));
        double got;
        CHECK(parse_double(buf_view(&text), &got) && got == strtod(buf_string(&text), NULL), "%s",
              text.data);
        buf_release(&text);
    }
}

TEST(leading_digits_are_read_as_one_by_one)
{
    for (uint64_t round = 0; round < 22 * 256 * 25; round++) {
        uint64_t seed = round;
        struct buf text = BUF_INIT;
        add_digits(&text, 24, &seed);
        text.data[round % 22] = (char)(round / 22);
        struct view head = view_head(buf_view(&text), round / 22 / 256);
        int64_t got, want;
        assert_int_equal(leading_digits(head, &got), few_leading_digits(head, &want));
        assert_int_equal(got, want);
        buf_release(&text);
    }
}

TEST(short_numbers_compare_as_their_doubles_do)
{
    for (uint64_t round = 0; round < 50000; round++) {
        uint64_t seed = round;
        struct buf a = BUF_INIT, b = BUF_INIT;
        struct number x, y;
        add_number(&a, 3, 2, &seed);
        add_number(&b, 3, 2, &seed);
        double left = strtod(buf_string(&a), NULL), right = strtod(buf_string(&b), NULL);
        CHECK(number_parse(buf_view(&a), &x) && number_parse(buf_view(&b), &y), "%s", a.data);
        CHECK(number_compare(&x, &y) == COMPARE(left, right), "%s and %s", a.data, b.data);
        CHECK(number_is_whole(&x) == (left == floor(left)), "%s", a.data);
        buf_release(&a);
        buf_release(&b);
    }
}

TEST(a_decimal_takes_the_fewest_bytes_that_keep_its_sign)
{
    const struct {
        int value;
        struct view want;
    } cases[] = {{0, VIEW("\0")},    {127, VIEW("\x7F")},  {128, VIEW("\0\x80")},
                 {-1, VIEW("\xFF")}, {-128, VIEW("\x80")}, {-129, VIEW("\xFF\x7F")}};
    char bytes[16];
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        CHECK(view_equal(decimal_to_bytes(cases[i].value, bytes), cases[i].want), "%d",
              cases[i].value);
}

TEST(sizes_read_well)
{
    char text[16];
    assert_string_equal(format_bytes(999, text), "999 B");
    assert_string_equal(format_bytes(1500000, text), "1.5 MB");
    assert_string_equal(format_bytes(999999, text), "1.0 MB");
    assert_string_equal(format_bytes(UINT64_MAX, text), "18.4 EB");
}

TEST(rounding_takes_halves_away_from_zero)
{
    static const struct {
        const char *text;
        int cents;
    } cases[] = {{"1.005", 101}, {"-1.005", -101},  {"1.00499", 100}, {"0.005", 1},
                 {"0.0009", 0},  {"1e-99", 0},      {"0.000", 0},     {"9.995", 1000},
                 {"1.5", 150},   {"12345e-3", 1235}};
    int128 cents;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        CHECK(parse_rounded_decimal(view_of(cases[i].text), 4, 2, &cents) &&
                  cents == cases[i].cents,
              "%s", cases[i].text);
    CHECK(!parse_rounded_decimal(VIEW("99.995"), 4, 2, &cents), "rounded out of range");
    CHECK(!parse_rounded_decimal(VIEW("100.001"), 4, 2, &cents), "out of range");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact_or_refused),
        cmocka_unit_test(rounding_takes_halves_away_from_zero),
        cmocka_unit_test(decimals_are_never_rounded),
        cmocka_unit_test(doubles_are_those_of_strtod_and_print_back),
        cmocka_unit_test(a_long_number_at_or_near_a_tie_rounds_as_strtod_does),
        cmocka_unit_test(leading_digits_are_read_as_one_by_one),
        cmocka_unit_test(short_numbers_compare_as_their_doubles_do),
        cmocka_unit_test(a_decimal_takes_the_fewest_bytes_that_keep_its_sign),
        cmocka_unit_test(sizes_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
