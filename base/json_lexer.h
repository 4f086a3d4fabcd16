/* A pull tokenizer for JSON. The text must be valid UTF-8 and have a text_index. The lexer builds
 * no tree, and allocates only from the arena that the caller passes.
 *
 * Errors stick: after the first, `problem` is set, the text looks empty and every loop ends. So a
 * reader checks `problem` once, when it is done:
 *
 *     for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}'))
 *         read_member(lex_key(lexer, arena));
 */
#ifndef BASE_JSON_LEXER_H
#define BASE_JSON_LEXER_H
#include "base/arena.h"
#include "base/number.h"
#include "base/text_index.h"

enum { JSON_MAX_DEPTH = 200 };

struct lexer {
    const char *at;
    const char *end;
    const struct text_index *index;
    int depth;
    size_t lone_surrogates; /* Replaced by U+FFFD so far. */
    const char *problem;    /* A static string, or NULL. */
    const char *problem_at;
};

/* `part` lies within the indexed text. */
static inline struct lexer lexer_over(const struct text_index *index, struct view part)
{
    return (struct lexer){.at = part.data, .end = part.data + part.len, .index = index};
}

/* Moves on to another part of the same text. This is faster than assigning lexer_over's result. */
static inline void lexer_restart(struct lexer *lexer, struct view part)
{
    lexer->at = part.data;
    lexer->end = part.data + part.len;
    lexer->depth = 0;
    lexer->lone_surrogates = 0;
    lexer->problem = lexer->problem_at = NULL;
}

/* Reports a syntax error: the next token is not the expected one, or the text has ended. */
COLD void lex_fail(struct lexer *lexer, const char *problem);
/* Reports JSON that is well-formed, but that the caller does not accept. */
COLD void lex_reject(struct lexer *lexer, const char *problem);
/* The slow path of lex_peek, which skips white space. */
char lex_peek_slowly(struct lexer *lexer);
/* The slow path of lex_string, for strings with escapes or errors. */
struct view lex_string_slowly(struct lexer *lexer, struct arena *arena);
/* Skips one value, checks its syntax, and returns its text. */
struct view lex_skip(struct lexer *lexer);
/* The text of a number. */
struct view lex_number(struct lexer *lexer);
/* Fails unless only white space is left. Returns whether the whole text was well-formed. */
bool lex_finish(struct lexer *lexer);

/* The first character of the next token, or NUL at the end. */
static ALWAYS_INLINE char lex_peek(struct lexer *lexer)
{
    if (likely(lexer->at < lexer->end && ' ' < *lexer->at))
        return *lexer->at;
    return lex_peek_slowly(lexer);
}

static ALWAYS_INLINE bool lex_take(struct lexer *lexer, char token)
{
    if (!likely(lexer->at < lexer->end && *lexer->at == token) && lex_peek(lexer) != token)
        return false;
    lexer->at++;
    return true;
}

/* Takes exactly these bytes if they come next, with no white space before them. */
static ALWAYS_INLINE bool lex_take_adjacent(struct lexer *lexer, struct view text)
{
    if ((size_t)(lexer->end - lexer->at) < text.len || memcmp(lexer->at, text.data, text.len) != 0)
        return false;
    lexer->at += text.len;
    return true;
}

/* The same, after any white space. */
static ALWAYS_INLINE bool lex_take_text(struct lexer *lexer, struct view text)
{
    return lex_peek(lexer) == text.data[0] && lex_take_adjacent(lexer, text);
}

static inline bool starts_number(char c)
{
    return is_digit(c) || c == '-';
}

/* For a number that has a digit, and a readable byte after that digit. JSON allows no 007. */
static inline bool has_leading_zero(const char *number)
{
    const char *digits = number + (*number == '-');
    return digits[0] == '0' && is_digit(digits[1]);
}

/* Fast path: consumes a string if it comes next and has no escapes. */
static ALWAYS_INLINE bool lex_take_plain_string(struct lexer *lexer, struct view *out)
{
    if (unlikely(lexer->at == lexer->end || *lexer->at != '"'))
        return false;
    const char *start = lexer->at + 1, *stop = text_index_next_stop(lexer->index, start);
    if (unlikely(stop >= lexer->end || *stop != '"'))
        return false;
    lexer->at = stop + 1;
    *out = view_between(start, stop);
    return true;
}

/* A string's value: in the text itself, or in `arena` if it has escapes. Without an arena,
 * escapes are checked and left as written. */
static ALWAYS_INLINE struct view lex_string(struct lexer *lexer, struct arena *arena)
{
    struct view value;
    lex_peek(lexer);
    return likely(lex_take_plain_string(lexer, &value)) ? value : lex_string_slowly(lexer, arena);
}

/* A member's name and its colon. */
static ALWAYS_INLINE struct view lex_key(struct lexer *lexer, struct arena *arena)
{
    struct view key = lex_string(lexer, arena);
    if (unlikely(!lex_take(lexer, ':')))
        lex_fail(lexer, "expected ':'");
    return key;
}

/* Enters an object or array by its opening bracket. Returns whether it has anything in it. */
static ALWAYS_INLINE bool lex_first(struct lexer *lexer, char open)
{
    if (unlikely(!lex_take(lexer, open))) {
        lex_fail(lexer, open == '{' ? "expected an object" : "expected an array");
        return false;
    }
    if (unlikely(lexer->depth == JSON_MAX_DEPTH)) {
        lex_fail(lexer, "nested more than 200 deep");
        return false;
    }
    if (lex_take(lexer, open == '{' ? '}' : ']'))
        return false;
    lexer->depth++;
    return true;
}

/* After a member or item: whether another follows. If not, leaves by the closing bracket. */
static ALWAYS_INLINE bool lex_next(struct lexer *lexer, char close)
{
    if (likely(lex_take(lexer, ',')))
        return true;
    if (unlikely(!lex_take(lexer, close)))
        lex_fail(lexer, close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    lexer->depth--;
    return false;
}
#endif
