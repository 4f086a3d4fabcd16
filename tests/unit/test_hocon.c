#include "formats/hocon/hocon.h"
#include "tests/unit/scratch.h"

#include <stdio.h>
#include <unistd.h>

static void write_text(const char *path, struct view text)
{
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(text.data, 1, text.len, file) == text.len && !fclose(file), "%s", path);
}

/* The JSON of a file with this text, or the error. To be freed. */
static char *read_back(struct view text)
{
    struct buf out = BUF_INIT;
    struct error err = ERROR_INIT;
    write_text("main.conf", text);
    if (hocon_file_to_json("main.conf", &out, &err) != STATUS_OK)
        buf_add_string(&out, err.text);
    unlink("main.conf");
    return buf_detach(&out);
}

static void check_says(struct view text, const char *part)
{
    char *got = read_back(text);
    CHECK(strstr(got, part), "'%.60s' gave '%.200s', not '%s'", text.data, got, part);
    CHECK(!strstr(got, "hunter2"), "'%s' shows a secret", got);
    free(got);
}

TEST(test_values)
{
    static const struct {
        const char *text, *json;
    } cases[] = {
        {"", "{}"},
        {"[1, 2.50, -0, 007, 1., null]", "[1,2.50,-0,7,1.0,null]"},
        {"\xEF\xBB\xBF"
         "a = 1 # one\r\nb : two words // two\r\n",
         "{\"a\":1,\"b\":\"two words\"}"},
        {"a.\"b.c\".d = true, a { e = 10.0x }", "{\"a\":{\"b.c\":{\"d\":true},\"e\":\"10.0x\"}}"},
        {"a = \"\"\"x\n\\n\"\"\"\"", "{\"a\":\"x\\n\\\\n\\\"\"}"},
        {"a {x = 1}, a = null, a {y = 2}", "{\"a\":{\"y\":2}}"},
        {"p.a.x = 1, p { a = 0, a.y = 2 }", "{\"p\":{\"a\":{\"y\":2}}}"},
        {"a = [1] [2], b = {x = 1} {y = 2}", "{\"a\":[1,2],\"b\":{\"x\":1,\"y\":2}}"},
        {"a = ${b}, b = 1, b = 2", "{\"a\":2,\"b\":2}"},
        {"a = 1, a = ${?FIRN_UNSET}, b = ${?FIRN_UNSET}", "{\"a\":1}"},
        {"a = 1, a = ${?FIRN_SET}", "{\"a\":\"x: y\"}"},
        {"FIRN_SET = null, a = ${FIRN_SET}", "{\"FIRN_SET\":null,\"a\":null}"},
        {"a = x, a = ${a}y, a = ${a} z", "{\"a\":\"xy z\"}"},
        {"a.b += 1, a.b += {c = 2}", "{\"a\":{\"b\":[1,{\"c\":2}]}}"},
        {"a {x = 1, y = ${a.x}}", "{\"a\":{\"x\":1,\"y\":1}}"},
        {"a.x = ${b.y}, a.y = 1, b.x = ${a.y}, b.y = 2",
         "{\"a\":{\"x\":2,\"y\":1},\"b\":{\"x\":1,\"y\":2}}"},
        {"a {b.c = 1}, a = ${a.b}, a.b = 2", "{\"a\":{\"b\":2,\"c\":1}}"},
        {"b.x = [1], a = ${b} {}, a.x += 2", "{\"a\":{\"x\":[1,2]},\"b\":{\"x\":[1]}}"},
        {"a = ${hidden}, a = 1", "{\"a\":1}"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        char *got = read_back(view_of(cases[i].text));
        CHECK(!strcmp(got, cases[i].json), "'%s' gave %s", cases[i].text, got);
        free(got);
    }
}

TEST(test_errors_give_the_place_and_no_value)
{
    static const struct {
        const char *text, *says;
    } cases[] = {
        {"\na.b = hunter2:hunter2", "main.conf:2: expected a comma or a new line after the value, "
                                    "in 'a.b'"},
        {"a { b = x,hunter2 }", "main.conf:1: expected '=', ':' or '{' after a key, in 'a'"},
        {"a = \"\"\"\n\n\"\"\"\nb = \"hunter2\n", "main.conf:4: a string is not closed"},
        {"a = \"hunter2\\q\"", "an escape that JSON lacks"},
        {"\na {\nb = 1\n\n", "main.conf:2: a '{' is not closed, in 'a'"},
        {"a = 1\n}", "main.conf:2: a '}' closes nothing"},
        {"a = [1,,2]", "expected a value"},
        {"a..b = 1", "a key is missing"},
        {"a {} {}", "expected a comma"},
        {"a = [{b += 1}]", "within an array"},
        {"a = [1] hunter2", "cannot be joined"},
        {"\n\na = \xFF", "main.conf:3: the text is not UTF-8"},
        {"\na = ${FIRN_UNSET}", "main.conf:2: cannot resolve ${FIRN_UNSET}: no key"},
        {"a = ${a}", "cycle"},
        {"a = ${b}, b = ${c}, c = ${a}", "cycle"},
        {"a { b = ${a} }", "cycle"},
        {"a = [${a}]", "cycle"},
        {"include url(\"file:x\")", "url() and classpath() are not supported"},
        {"include required(classpath(\"x\"))", "url() and classpath() are not supported"},
        {"include \"x.properties\"", "Java properties"},
        {"include x", "'include' takes"},
        {"\ninclude required(\"x\")", "main.conf:2: a required file does not exist: 'x'"},
        {"include \".\"", "main.conf:1: cannot read '.'"},
        {"include \"main.conf\"", "form a cycle"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        check_says(view_of(cases[i].text), cases[i].says);
}

TEST(test_includes)
{
    write_text("part.conf", VIEW("x = 1, y = ${x}, z = ${top}, list += 2"));
    check_says(VIEW("top = 0, a.list = [1], a { include \"part\" }, a.x = 3, include \"absent\""),
               "{\"a\":{\"list\":[1,2],\"x\":3,\"y\":3,\"z\":0},\"top\":0}");
    write_text("part.conf", VIEW("\n\nx = ?"));
    check_says(VIEW("a { include file(\"part.conf\") }"),
               "part.conf:3: expected a value, in 'a.x'");
    write_text("part.conf", VIEW("[]"));
    check_says(VIEW("include \"part.conf\""), "main.conf:1: an included file must hold an object");
    unlink("part.conf");
}

/* In `repeated`, `<` stands for the number of the repeat, and `>` for the next. */
static void check_repeated(const char *first, const char *repeated, int times, const char *last,
                           const char *says)
{
    struct buf text = BUF_INIT;
    buf_add_string(&text, first);
    for (int i = 0; i < times; i++) {
        for (const char *c = repeated; *c; c++) {
            if (*c == '<' || *c == '>')
                buf_printf(&text, "%d", i + (*c == '>'));
            else
                buf_add_char(&text, *c);
        }
    }
    buf_add_string(&text, last);
    check_says(view_of(buf_string(&text)), says);
    buf_release(&text);
}

TEST(test_limits)
{
    check_repeated("", "a.", 63, "a = 1", "{\"a\":1}");
    check_repeated("", "a.", 64, "a = 1", "64 levels");
    check_repeated("a = ", "[", 100000, "", "64 levels");
    check_repeated("", "a {", 100000, "", "64 levels");
    check_repeated("k0 = 1\n", "k> = [${k<}]\n", 64, "", "64 levels");
    check_repeated("a = 1", "     ", (HOCON_MAX_BYTES - 5) / 5, "", "{\"a\":1}");
    check_repeated("a = 1", "     ", (HOCON_MAX_BYTES - 5) / 5, " ", "is larger than 5");
    check_repeated("a = [", "1,", 500000, "]", "500,000");
    check_repeated("", "include \"absent\"\n", 1001, "", "1,000 includes");
    check_repeated("", "a += <\n", 499, "", ",498]}");
    check_repeated("", "k< = ${k>}\n", 20000, "", "depend on each other");
    check_repeated("a.x = 1\n", "a = ${a} ${a} {y = <}\n", 100, "", "{\"x\":1,\"y\":99}");
}

TEST(test_substitutions_cannot_blow_up)
{
    check_repeated("a = x\n", "a = ${a}${a}\n", 60, "", "too large");
    check_repeated("a = [1]\n", "a = ${a}${a}\n", 60, "", "too large");
    check_repeated("k0 = 1\n", "k> = {a = ${k<}, b = ${k<}}\n", 60, "", "too large");
}

/* The sanitizers are the judge of most of this. */
TEST(test_token_soup_gives_json_or_a_place)
{
    static const char *const tokens[] = {
        "a",     "b",       "a.b", "=",    "=",    "+=",     "{",       "}",      "[",    "]",
        "\n",    "\n",      ",",   " ",    "1",    "\"",     "\"x\"",   "\\",     "${a}", "${",
        "${?b}", "${?a.b}", "a=",  "\na=", "\nb=", "\nb.a=", "include", "\"\"\"", "#",    "."};
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        struct buf text = BUF_INIT;
        buf_add_string(&text, "a = ");
        for (uint64_t count = next_random(&seed) % 10; count; count--)
            buf_add_string(&text, tokens[next_random(&seed) % ARRAY_LEN(tokens)]);
        char *got = read_back(buf_view(&text));
        if (got[0] == '{') {
            check_says(view_of(got), got);
            accepted++;
        } else {
            CHECK(!strncmp(got, "main.conf:", 10), "'%s' gave %s", buf_string(&text), got);
        }
        free(got);
        buf_release(&text);
    }
    assert_in_range(accepted, 200, 4800);
}

int main(void)
{
    if (setenv("FIRN_SET", "x: y", 1) != 0)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_errors_give_the_place_and_no_value),
        cmocka_unit_test(test_includes),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_substitutions_cannot_blow_up),
        cmocka_unit_test(test_token_soup_gives_json_or_a_place),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
