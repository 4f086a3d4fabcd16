#include "base/calendar.h"
#include "tests/unit/unit.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

TEST(dates_are_those_of_timegm)
{
    for (uint64_t round = 0; round < 100000; round++) {
        uint64_t seed = round;
        struct civil_date date = {1 + next_random(&seed) % 9999, 1 + next_random(&seed) % 12,
                                  1 + next_random(&seed) % 31};
        int second = (int)(next_random(&seed) % 86400);
        struct tm parts = {.tm_year = date.year - 1900,
                           .tm_mon = date.month - 1,
                           .tm_mday = date.day,
                           .tm_sec = second};
        int64_t want = timegm(&parts) * MICROS_PER_SECOND, got;
        char text[64];
        snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02dZ", date.year, date.month,
                 date.day, parts.tm_hour, parts.tm_min, parts.tm_sec);

        bool exists = parts.tm_mday == date.day;
        CHECK(parse_timestamp(view_of(text), TIME_RFC3339, &got) == exists, "%s", text);
        if (exists) {
            CHECK(got == want, "%s", text);
            struct buf printed = BUF_INIT;
            buf_add_timestamp(&printed, got);
            CHECK_BUF(&printed, text);
        }
    }
}

TEST(each_syntax_takes_more_than_the_one_before)
{
    enum { NEVER = TIME_ARGUMENT + 1 };
    static const struct {
        const char *text;
        int from;
        const char *want;
    } cases[] = {
        {"2000-02-29t05:00:00.5z", TIME_RFC3339, "2000-02-29T05:00:00.500Z"},
        {"1969-12-31T23:59:59.999999999Z", TIME_RFC3339, "1969-12-31T23:59:59.999999Z"},
        {"2026-01-01T00:00:00+05:30", TIME_RFC3339, "2025-12-31T18:30:00Z"},
        {"2016-12-31T23:59:60Z", TIME_RFC3339, "2016-12-31T23:59:59Z"},
        {"0001-01-01 00:00:00", TIME_ENRICHED, "0001-01-01T00:00:00Z"},
        {"9999-12-31 23:59:59.999999", TIME_ENRICHED, "9999-12-31T23:59:59.999999Z"},
        {"2026-01-01 00:00:00.5 UTC", TIME_ZONED, "2026-01-01T00:00:00.500Z"},
        {"2026-01-01 01:00:00 +0100", TIME_ZONED, "2026-01-01T00:00:00Z"},
        {"2026-01-01T00:00:00-0130", TIME_ZONED, "2026-01-01T01:30:00Z"},
        {"2026-01-01T00:00:00-01", TIME_ZONED, "2026-01-01T01:00:00Z"},
        {"2026-01-01T05:00", TIME_ARGUMENT, "2026-01-01T05:00:00Z"},
        {"2026-01-01T05:00+01:00", TIME_ARGUMENT, "2026-01-01T04:00:00Z"},
        {"2026-01-01", TIME_ARGUMENT, "2026-01-01T00:00:00Z"},
        {"", NEVER, ""},
        {"0000-12-31T00:00:00Z", NEVER, ""},
        {"00x1-01-01T00:00:00Z", NEVER, ""},
        {"1900-02-29T00:00:00Z", NEVER, ""},
        {"0001-01-01T00:00:00+01:00", NEVER, ""},
        {"9999-12-31T23:59:59-01:00", NEVER, ""},
        {"2026-01-01T24:00:00Z", NEVER, ""},
        {"2026-01-01T00:00:00.Z", NEVER, ""},
        {"2026-01-01T00:00:00+24:00", NEVER, ""},
        {"2026-01-01T00:00:00Z ", NEVER, ""},
        {"2026-01-01T00:00:00 CET", NEVER, ""},
        {"2026-01-01T00:00:00 ", NEVER, ""},
        {"176722560000000000", NEVER, ""},
        {"9999999999999999999", NEVER, ""},
        {"2026-01-01T", NEVER, ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        for (int syntax = TIME_RFC3339; syntax <= TIME_ARGUMENT; syntax++) {
            int64_t micros;
            bool parsed = parse_timestamp(view_of(cases[i].text), syntax, &micros);
            CHECK(parsed == (syntax >= cases[i].from), "%s in syntax %d", cases[i].text, syntax);
            if (!parsed)
                continue;
            struct buf printed = BUF_INIT;
            buf_add_timestamp(&printed, micros);
            CHECK_BUF(&printed, cases[i].want);
        }
    }
}

TEST(a_digit_or_separator_gives_way_to_no_other_byte)
{
    static const char valid[] = "2011-11-11T11:11:11Z";
    for (size_t i = 0; i < strlen(valid); i++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            if (isalpha(valid[i]) || byte == valid[i] || (isdigit(valid[i]) && isdigit(byte)))
                continue;
            char text[sizeof valid];
            memcpy(text, valid, sizeof valid);
            text[i] = (char)byte;
            int64_t micros;
            CHECK(!parse_timestamp(view_between(text, text + strlen(valid)), TIME_RFC3339, &micros),
                  "byte %d at %zu", byte, i);
        }
    }
}

/* A further zero sends a time past the fast path for milliseconds, and must change nothing. */
TEST(the_usual_forms_are_read_as_any_other)
{
    static const char *const usual[] = {"2024-02-29 23:59:50.128", "0001-11-30T19:00:60.999Z"};
    for (size_t round = 0; round < 2 * 24 * 256 * (TIME_ARGUMENT + 1); round++) {
        char text[32] = {0}, longer[32] = {0};
        size_t len = strlen(usual[round % 2]);
        memcpy(text, usual[round % 2], len);
        text[round / 2 % 24 % len] = (char)(round / 48);
        if (isdigit(text[23]) || text[19] != '.' || !isdigit(text[20]) || !isdigit(text[21]) ||
            !isdigit(text[22])) {
            int64_t micros;
            CHECK(!parse_timestamp((struct view){text, len}, TIME_RFC3339, &micros), "%s", text);
            continue;
        }
        memcpy(longer, text, 23);
        longer[23] = '0';
        longer[24] = text[23];
        enum time_syntax syntax = round / 48 / 256;
        int64_t got, want;
        bool fits = parse_timestamp((struct view){longer, len + 1}, syntax, &want);
        CHECK(parse_timestamp((struct view){text, len}, syntax, &got) == fits, "%s", text);
        CHECK(!fits || got == want, "%s", text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_are_those_of_timegm),
        cmocka_unit_test(each_syntax_takes_more_than_the_one_before),
        cmocka_unit_test(the_usual_forms_are_read_as_any_other),
        cmocka_unit_test(a_digit_or_separator_gives_way_to_no_other_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
