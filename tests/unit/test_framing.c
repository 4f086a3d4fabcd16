#include "base/utf8.h"
#include "loader/sources/files/framing.h"
#include "tests/unit/unit.h"
#include "transform/atomic.h"

#include <stdio.h>

enum { NO_LIMIT = 1 << 20 };

struct framed {
    struct buf list;  /* "line.index:bytes|" for each event, with "~full_len" if it was cut. */
    struct buf bytes; /* Of all events. */
    size_t count, largest_chunk, bytes_seen;
    enum status status;
    struct error err;
};

static void framed_release(struct framed *framed)
{
    buf_release(&framed->list);
    buf_release(&framed->bytes);
}

static void note_event(struct framed *framed, const struct chunk *chunk,
                       const struct chunk_event *event)
{
    assert_true(event->len && event->start + event->len <= chunk->bytes.len);
    buf_printf(&framed->list, "%d.%u:", (int)event->origin.position, event->origin.index);
    buf_add(&framed->list, chunk->bytes.data + event->start, event->len);
    buf_add(&framed->bytes, chunk->bytes.data + event->start, event->len);
    if (event->full_len > event->len)
        buf_printf(&framed->list, "~%zu", event->full_len);
    buf_add_char(&framed->list, '|');
    framed->count++;
}

/* Hands over pieces of random sizes up to `step`, or as much as is wanted if that is 0. */
static struct framed frame(struct view text, size_t max_event_bytes, size_t step, uint64_t seed)
{
    struct framed framed = {0};
    struct framer *framer = framer_new("test", max_event_bytes);
    struct chunk chunk = {0};
    for (bool last = false; !last && framed.status == STATUS_OK;) {
        size_t wanted = framer_begin(framer, &chunk);
        wanted = step ? 1 + next_random(&seed) % step : wanted;
        last = text.len < wanted;
        buf_add_view(&chunk.bytes, view_head(text, wanted));
        text = view_after(text, MIN(wanted, text.len));
        framed.status = framer_cut(framer, &chunk, last, &framed.err);
        framed.largest_chunk = MAX(framed.largest_chunk, chunk.bytes.len);
        framed.bytes_seen += chunk.bytes.len;
        VEC_EACH (event, &chunk.events)
            note_event(&framed, &chunk, event);
    }
    chunk_release(&chunk);
    framer_free(framer);
    return framed;
}

static void repeat(struct buf *out, const char *text, size_t times)
{
    while (times--)
        buf_add_string(out, text);
}

/* ' stands for a quote, # for the 130 tabs of a TSV event, @ for a header and * for 5000 bytes. */
static void expand(struct buf *out, const char *brief)
{
    for (; *brief; brief++)
        if (*brief == '#')
            repeat(out, "\t", ATOMIC_COUNT - 1);
        else if (*brief == '*')
            repeat(out, "x", 5000);
        else if (*brief == '@')
            for (size_t i = 0; i < ATOMIC_COUNT; i++)
                buf_printf(out, "%s%s", i ? "\t" : "", atomic_fields[i].name);
        else
            buf_add_char(out, *brief == '\'' ? '"' : *brief);
}

static void check(const char *brief, size_t max_event_bytes, const char *brief_list)
{
    struct buf text = BUF_INIT, want = BUF_INIT;
    expand(&text, brief);
    expand(&want, brief_list);
    for (size_t step = 0; step < 30; step += 1 + step) {
        struct framed got = frame(buf_view(&text), max_event_bytes, step, step);
        CHECK_OK(got.status, &got.err);
        CHECK(view_equal(buf_view(&got.list), buf_view(&want)), "step %zu gave %s, not %s", step,
              buf_string(&got.list), brief_list);
        framed_release(&got);
    }
    buf_release(&text);
    buf_release(&want);
}

TEST(lines_are_events)
{
    check("", NO_LIMIT, "");
    check("a#\n\n \t\n#b", NO_LIMIT, "1.0:a#|4.0:#b|");
    check("a#\r\n\r\nb#\r\n", NO_LIMIT, "1.0:a#|3.0:b#|");
    check("a#\r\rshort\t\rb#\r", NO_LIMIT, "1.0:a#|3.0:short\t|4.0:b#|");
    check(UTF8_BOM "a#\n" UTF8_BOM "@\nb#\n@\r\n" UTF8_BOM, NO_LIMIT, "1.0:a#|3.0:b#|");
    check("{a#\n[#\n{}#{}\n[{#\n", NO_LIMIT, "1.0:{a#|2.0:[#|3.0:{}#{}|4.0:[{#|");
    check("[INFO] ready, set\n[1,2]\napp_id\tplatform", NO_LIMIT,
          "1.0:[INFO] ready, set|2.0:[1,2]|3.0:app_id\tplatform|");
}

TEST(a_stray_carriage_return_stays_in_its_value)
{
    struct buf text = BUF_INIT;
    expand(&text, "a\t#\n");
    text.data[50] = '\r';
    struct framed got = frame(buf_view(&text), NO_LIMIT, 7, 0);
    assert_int_equal(got.count, 1);
    assert_true(view_equal(buf_view(&got.bytes), view_head(buf_view(&text), text.len - 1)));
    framed_release(&got);
    buf_release(&text);
}

TEST(json_may_take_any_layout)
{
    check("{'a':1}\n{'b':{}}", NO_LIMIT, "1.0:{'a':1}|2.0:{'b':{}}|");
    check("{'a':1}{'b':'}{'} {}\n", NO_LIMIT, "1.0:{'a':1}|1.1:{'b':'}{'}|1.2:{}|");
    check("{\r\n 'a': 1\r\n}{}\r\n{}", NO_LIMIT, "1.0:{\r\n 'a': 1\r\n}|3.0:{}|4.0:{}|");
    check("{'a':{}\n,'b':{}\n}\n", NO_LIMIT, "1.0:{'a':{}\n,'b':{}\n}|");
    check("{\n'a': [\n{}\n]\n}\n", NO_LIMIT, "1.0:{\n'a': [\n{}\n]\n}|");
    check("[{'a':1},null,{}][]\n[\n {},\n {}\n]" UTF8_BOM "[{}]\na#", NO_LIMIT,
          "1.0:{'a':1}|1.1:null|1.2:{}|3.0:{}|4.0:{}|5.0:{}|6.0:a#|");
}

TEST(broken_json_spares_what_follows)
{
    check("{'a':'cut\n{'b':1}\n", NO_LIMIT, "1.0:{'a':'cut|2.0:{'b':1}|");
    check("{'a':\n{'b':1}\n{'c':1}", NO_LIMIT, "1.0:{'a':|2.0:{'b':1}|3.0:{'c':1}|");
    check("{'a':[\n\n{'b':1}", NO_LIMIT, "1.0:{'a':[|3.0:{'b':1}|");
    check("{'a':1\n#b\nwords\n", NO_LIMIT, "1.0:{'a':1|2.0:#b|3.0:words|");
    check("{'a':1} more\n{}", NO_LIMIT, "1.0:{'a':1} more|2.0:{}|");
    check("{\n 'a': oops,\n 'b': [\n  {}\n ]\n}\n{}", NO_LIMIT,
          "1.0:{\n 'a': oops,\n 'b': [\n  {}\n ]\n}|7.0:{}|");
    check("[{},{'a':oops,'b':'],'},{}]", NO_LIMIT, "1.0:{}|1.1:{'a':oops,'b':'],'}|1.2:{}|");
    check("[\n  {'a':'cut\n  {},\n  {'b':", NO_LIMIT, "2.0:{'a':'cut|3.0:{}|4.0:{'b':|");
}

TEST(a_broken_event_without_indentation_keeps_its_entities)
{
    static const char *const broken[] = {
        "{\n'a': oops,\n'c': [\n{\n'e': 1\n},\n{\n'e': 2\n}\n]\n}",
        "{\na: 1,\n'n': [\n1,\n2\n],\n'c':\n[\n{}\n],\n'd':\n{\n}\n}",
        "{\n'c': [\n{'e':1}\n{'e':2}\n{'e':3}\n{'e':4}\n]\n}",
        "{'a': oops, 'c': [\n{'e':1},\n{'e':2}\n]}",
        "{\n  'a': oops,\n  'c': [\n{'e':1},\n{'e':2}\n]\n}",
        "{\n'a': 'unclosed,\n'c': [\n{\n}\n]\n}",
        "{\n'c': [\n{\n'e': 1\n}\n}",
        "{\n'c': [\n{\n'e': 1\n}",
        "{\n'c': [\n{\n'e': 1,",
    };
    for (size_t i = 0; i < ARRAY_LEN(broken); i++) {
        int lines = 1;
        for (const char *at = broken[i]; *at; at++)
            lines += *at == '\n';
        char text[200], list[200];
        snprintf(text, sizeof text, "%s\n{\n}\n{}\n", broken[i]);
        snprintf(list, sizeof list, "1.0:%s|%d.0:{\n}|%d.0:{}|", broken[i], lines + 1, lines + 3);
        check(text, NO_LIMIT, list);
    }
    check("[\n{\n'a': oops,\n'c': [\n{},\n{}\n]\n},\n{}\n]", NO_LIMIT,
          "2.0:{\n'a': oops,\n'c': [\n{},\n{}\n]\n}|9.0:{}|");
    check("{\n'a':'*',\n'c':[\n{}\n]\n}\n{}", 8, "1.0:{\n'a':'x~5022|7.0:{}|");
    check("'c': [\n{'e':1}\n]\n}\n{}", NO_LIMIT, "1.0:'c': [|2.0:{'e':1}\n]|4.0:}|5.0:{}|");
}

/* Damages the middle one of three events at each place in turn. */
static void check_each_damage(const char *event, const char *entity, bool cuts)
{
    for (size_t i = 1; event[i]; i++) {
        struct buf text = BUF_INIT;
        buf_printf(&text, "%s\n%.*s%s\n%s\n%s\n%s\n", event, (int)i, event,
                   cuts ? "" : event + i + 1, event, event, event);
        struct framed got = frame(buf_view(&text), NO_LIMIT, 0, 0);
        const char *list = buf_string(&got.list);
        char *alone = xasprintf(":%s|", entity), *whole = xasprintf(":%s|", event);
        CHECK(!strstr(list, alone), "damage at %zu gave %s", i, list);
        CHECK(strstr(list + strlen(whole), whole), "damage at %zu gave %s", i, list);
        free(alone);
        free(whole);
        framed_release(&got);
        buf_release(&text);
    }
}

TEST(no_cut_and_no_missing_byte_turns_an_entity_into_an_event)
{
#define ENTITY "{\n\"e\": {\n\"n\": 1\n}\n}"
    const char *event = "{\n\"a\": {\n\"b\": \"text\"\n},\n\"c\": [\n" ENTITY ",\n" ENTITY
                        ",\n" ENTITY "\n],\n\"d\": 1\n}";
    check_each_damage(event, ENTITY, false);
    check_each_damage(event, ENTITY, true);
}

TEST(large_events_keep_only_their_start)
{
    check("12345678\n123456789\r\n*\t\r\nz", 8,
          "1.0:12345678|2.0:12345678~9|3.0:xxxxxxxx~5001|4.0:z|");
    check("{'a':'*'}\n{}", 8, "1.0:{'a':'xx~5008|2.0:{}|");
    check("[{},{'a':'*','b':[{}]},{}]", 8, "1.0:{}|1.1:{'a':'xx~5017|1.2:{}|");
    check("{\n 'a':'*'\n}\n{}", 8, "1.0:{\n 'a':'~5011|4.0:{}|");
    check("{'a':'*\n{}", 8, "1.0:{'a':'xx~5006|2.0:{}|");
    check("@\nz", 8, "2.0:z|");
}

TEST(a_header_in_another_order_stops_the_reading)
{
    struct view text = VIEW("a\napp_id\tplatform\tcollector_tstamp\tetl_tstamp\nb\n");
    struct framed got = frame(text, NO_LIMIT, 0, 0);
    assert_int_equal(got.status, STATUS_FATAL);
    CHECK_CONTAINS(got.err.text, "line 2: the header has 'collector_tstamp' as field 3");
    framed_release(&got);
}

/* Leaves out all that could be framing. */
static void keep_content(struct buf *text)
{
    size_t len = 0;
    for (size_t i = 0; i < text->len; i++)
        if (!strchr(" \t\r\n[]," UTF8_BOM, text->data[i]))
            text->data[len++] = text->data[i];
    text->len = len;
}

TEST(any_text_gives_the_same_events_however_it_is_read_and_loses_nothing)
{
    static const char *const pieces[] = {
        "{",  "}",    "[",     "]",  ",",   ":",    "'",   "'a':",    "\\",     "\\u00", "\n",
        "\n", "\r\n", "\r",    " ",  "\t",  "true", "1.5", "{'a':1}", "{}\n",   "a#",    "x",
        "[{", "'b'",  "{'a':", "},", "\n ", "-",    "e",   "\n{",     UTF8_BOM, "*"};
    for (uint64_t round = 0; round < 6000; round++) {
        uint64_t seed = round;
        struct buf text = BUF_INIT;
        for (uint64_t count = next_random(&seed) % 20; count--;)
            expand(&text, pieces[next_random(&seed) % ARRAY_LEN(pieces)]);
        size_t limit = round % 2 ? NO_LIMIT : 10,
               step = 1 + next_random(&seed) % (2 + text.len / 20);
        struct framed whole = frame(buf_view(&text), limit, text.len * 1000 + 1, seed);
        struct framed pieced = frame(buf_view(&text), limit, step, seed);
        CHECK(view_equal(buf_view(&whole.list), buf_view(&pieced.list)),
              "round %d: %.200s\nbut %.200s", (int)round, buf_string(&whole.list),
              buf_string(&pieced.list));
        keep_content(&text);
        keep_content(&whole.bytes);
        CHECK(limit != NO_LIMIT || view_equal(buf_view(&whole.bytes), buf_view(&text)), "round %d",
              (int)round);
        framed_release(&whole);
        framed_release(&pieced);
        buf_release(&text);
    }
}

TEST(long_texts_take_bounded_memory_and_are_not_read_over_and_over)
{
    enum { TEXT_BYTES = 4 << 20, MAX_EVENT_BYTES = 300000 };
    static const struct {
        const char *head, *unit;
        bool each_is_an_event;
    } cases[] = {
        {"[", "{\"key\":\"a value of an item in one long line\"},", true},
        {"[", "{\"key\":an item that is broken, in one long line},", true},
        {"", "{\"a line that is cut where its value should be\":1,\n", true},
        {"", "a line of a file that has carriage returns only\r", true},
        {"", "one line that never ends ", false},
        {"{\"key\":\"", "one string that never ends ", false},
        {"{\n", "  \"one object\": \"that never ends\",\n", false},
        {"{\n\"key\": [\n", "{\"an entity\": \"of an event that never ends\"},\n", false},
        {"{\"key\":", "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct buf text = BUF_INIT;
        size_t units = TEXT_BYTES / strlen(cases[i].unit);
        buf_add_string(&text, cases[i].head);
        repeat(&text, cases[i].unit, units);
        struct framed got = frame(buf_view(&text), MAX_EVENT_BYTES, 0, 0);
        CHECK(got.count == (cases[i].each_is_an_event ? units : 1), "case %zu", i);
        CHECK(got.largest_chunk < (got.count > 1 ? 1 : 3) * MAX_EVENT_BYTES, "case %zu", i);
        CHECK(got.bytes_seen < 3 * text.len, "case %zu", i);
        framed_release(&got);
        buf_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_events),
        cmocka_unit_test(a_stray_carriage_return_stays_in_its_value),
        cmocka_unit_test(json_may_take_any_layout),
        cmocka_unit_test(broken_json_spares_what_follows),
        cmocka_unit_test(a_broken_event_without_indentation_keeps_its_entities),
        cmocka_unit_test(no_cut_and_no_missing_byte_turns_an_entity_into_an_event),
        cmocka_unit_test(large_events_keep_only_their_start),
        cmocka_unit_test(a_header_in_another_order_stops_the_reading),
        cmocka_unit_test(any_text_gives_the_same_events_however_it_is_read_and_loses_nothing),
        cmocka_unit_test(long_texts_take_bounded_memory_and_are_not_read_over_and_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
