#include "base/json_lexer.h"

#include "base/utf8.h"

enum { UNICODE_ESCAPE_LEN = sizeof "\\u0000" - 1 };

void lex_reject(struct lexer *lexer, const char *problem)
{
    if (!lexer->problem) {
        lexer->problem = problem;
        lexer->problem_at = lexer->at;
    }
    lexer->at = lexer->end = lexer->problem_at;
}

void lex_fail(struct lexer *lexer, const char *problem)
{
    lex_reject(lexer, lexer->at < lexer->end ? problem : "the text ends too early");
}

char lex_peek_slowly(struct lexer *lexer)
{
    for (; lexer->at < lexer->end; lexer->at++)
        if (!is_space(*lexer->at))
            return *lexer->at;
    return '\0';
}

bool lex_finish(struct lexer *lexer)
{
    lex_peek(lexer);
    if (lexer->at != lexer->end)
        lex_fail(lexer, "more text follows the value");
    return !lexer->problem;
}

/* The code in a \uXXXX at `at`, or -1. */
static int32_t unicode_escape(const char *at, const char *end)
{
    if (end - at < UNICODE_ESCAPE_LEN || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t code = 0;
    for (int i = 2; i < UNICODE_ESCAPE_LEN; i++) {
        int letter = (at[i] | 0x20) - 'a';
        if (!is_digit(at[i]) && (letter < 0 || letter > 5))
            return -1;
        code = code * 16 + (is_digit(at[i]) ? at[i] - '0' : letter + 10);
    }
    return code;
}

/* Reads the escape at `*at` and moves past it. Returns its character, or -1. */
static int32_t take_escape(const char **at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = end - *at >= 2 ? memchr(letters, (*at)[1], sizeof letters - 1) : NULL;
    if (letter) {
        *at += 2;
        return meanings[letter - letters];
    }
    int32_t code = unicode_escape(*at, end);
    if (code < 0)
        return -1;
    *at += UNICODE_ESCAPE_LEN;
    if (!is_high_surrogate(code) || !is_low_surrogate(unicode_escape(*at, end)))
        return code;
    *at += UNICODE_ESCAPE_LEN;
    return join_surrogates(code, unicode_escape(*at - UNICODE_ESCAPE_LEN, end));
}

/* An escape is never shorter than the character that it stands for, so the unescaped value fits in
 * the length of the raw text. */
static struct view unescape(struct lexer *lexer, struct view raw, struct arena *arena)
{
    char *value = arena_alloc(arena, raw.len), *out = value;
    for (const char *at = raw.data, *end = at + raw.len;;) {
        const char *stop = text_index_next_stop(lexer->index, at);
        out = mempcpy(out, at, (size_t)(stop - at));
        if (stop == end)
            return view_between(value, out);
        at = stop;
        int32_t code = take_escape(&at, end);
        lexer->lone_surrogates += is_high_surrogate(code) || is_low_surrogate(code);
        out += utf8_encode(code, out);
    }
}

struct view lex_string_slowly(struct lexer *lexer, struct arena *arena)
{
    if (!lex_take(lexer, '"')) {
        lex_fail(lexer, "expected a string");
        return VIEW("");
    }
    for (const char *start = lexer->at;;) {
        const char *stop = text_index_next_stop(lexer->index, lexer->at);
        lexer->at = MIN(stop, lexer->end);
        if (stop >= lexer->end || (*stop != '"' && *stop != '\\')) {
            lex_fail(lexer, "a string has a raw control character, or lacks its closing quote");
            return VIEW("");
        }
        if (*stop == '"') {
            lexer->at++;
            struct view raw = view_between(start, stop);
            return arena ? unescape(lexer, raw, arena) : raw;
        }
        if (take_escape(&lexer->at, lexer->end) < 0) {
            lex_fail(lexer, "a string has an invalid escape");
            return VIEW("");
        }
    }
}

/* Returns NULL if there is not even one digit. */
static const char *past_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && is_digit(*at))
        at++;
    return at > start ? at : NULL;
}

struct view lex_number(struct lexer *lexer)
{
    bool negative = lex_peek(lexer) == '-';
    const char *start = lexer->at, *at = start + negative, *end = lexer->end;
    at = at < end && *at == '0' ? at + 1 : past_digits(at, end);
    if (at && at < end && *at == '.')
        at = past_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = past_digits(at + 1 + (end - at > 1 && (at[1] == '-' || at[1] == '+')), end);
    if (!at) {
        lex_fail(lexer, "a number is malformed");
        return VIEW("");
    }
    lexer->at = at;
    return view_between(start, at);
}

struct view lex_skip(struct lexer *lexer)
{
    char first = lex_peek(lexer);
    const char *start = lexer->at;
    if (first == '"') {
        lex_string(lexer, NULL);
    } else if (first == '{') {
        for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
            lex_key(lexer, NULL);
            lex_skip(lexer);
        }
    } else if (first == '[') {
        for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']'))
            lex_skip(lexer);
    } else if (starts_number(first)) {
        lex_number(lexer);
    } else if (!lex_take_text(lexer, VIEW("null")) && !lex_take_text(lexer, VIEW("true")) &&
               !lex_take_text(lexer, VIEW("false"))) {
        lex_fail(lexer, "expected a value");
    }
    return view_between(start, lexer->at);
}
