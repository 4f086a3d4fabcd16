#include "formats/hocon/scanner.h"

#include "base/json_lexer.h"
#include "base/number.h"
#include "base/utf8.h"

bool scan_fail(struct scanner *scanner, const char *problem)
{
    if (scanner->failed)
        return false;
    error_set(scanner->err, "%s", problem);
    error_locate(scanner->err, scanner->origin);
    scanner->failed = true;
    scanner->rest.len = 0;
    return true;
}

static struct view take(struct scanner *scanner, size_t len)
{
    struct view taken = view_head(scanner->rest, len);
    scanner->rest = view_after(scanner->rest, taken.len);
    for (size_t i = 0; i < taken.len; i++)
        scanner->origin.line += scanner->origin.line && taken.data[i] == '\n';
    return taken;
}

void scan_check_encoding(struct scanner *scanner)
{
    int32_t code;
    for (size_t at = 0, len; at < scanner->rest.len; at += len) {
        len = utf8_decode(view_after(scanner->rest, at), &code);
        if (code < 0) {
            take(scanner, at);
            scan_fail(scanner, "the text is not UTF-8");
        }
    }
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The length of the white space character that `text` begins with, or 0. A line end does not count.
 */
static size_t space_len(struct view text)
{
    int32_t code = 0;
    size_t len = text.len ? utf8_decode(text, &code) : 0;
    bool space = (code >= '\t' && code <= '\r' && code != '\n') || (code >= 0x1C && code <= ' ') ||
                 code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
                 code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F ||
                 code == 0x3000 || code == 0xFEFF;
    return space ? len : 0;
}

struct view scan_space(struct scanner *scanner)
{
    size_t len = 0;
    for (size_t more; (more = space_len(view_after(scanner->rest, len)));)
        len += more;
    return take(scanner, len);
}

bool scan_gap(struct scanner *scanner)
{
    for (bool line_ended = false;; line_ended = true) {
        scan_space(scanner);
        if (scan_sees(scanner, "#") || scan_sees(scanner, "//"))
            while (scanner->rest.len && !scan_sees(scanner, "\n"))
                take(scanner, 1);
        if (!scan_sees(scanner, "\n"))
            return line_ended;
        take(scanner, 1);
    }
}

struct view scan_word(struct scanner *scanner)
{
    struct view after = scanner->rest;
    while (after.len && !is_one_of(after.data[0], "$\"{}[]:=,+#`^?!@*&\\\n") && !space_len(after) &&
           !view_starts(after, VIEW("//")))
        after = view_after(after, 1);
    return take(scanner, scanner->rest.len - after.len);
}

static struct view scan_triple_quoted(struct scanner *scanner)
{
    struct view rest = scanner->rest;
    const char *close = memmem(rest.data, rest.len, "\"\"\"", 3);
    if (!close) {
        scan_fail(scanner, "a string in triple quotes is not closed");
        return VIEW("");
    }
    /* Of a longer run of quotes, the last three close the string. */
    size_t len = (size_t)(close - rest.data);
    while (len + 3 < rest.len && rest.data[len + 3] == '"')
        len++;
    return view_head(take(scanner, len + 3), len);
}

struct view scan_quoted(struct scanner *scanner)
{
    if (scan_take(scanner, "\"\"\""))
        return scan_triple_quoted(scanner);

    struct view rest = scanner->rest;
    size_t close = 1;
    while (close < rest.len && !is_one_of(rest.data[close], "\"\n"))
        close += rest.data[close] == '\\' ? 2 : 1;
    if (close >= rest.len || rest.data[close] != '"') {
        scan_fail(scanner, "a string is not closed on its line");
        return VIEW("");
    }
    struct view quoted = view_head(rest, close + 1);
    struct text_index index = {0};
    text_index_build(&index, quoted);
    struct lexer lexer = lexer_over(&index, quoted);
    struct view text = lex_string(&lexer, scanner->arena);
    text_index_release(&index);
    if (lexer.problem)
        scan_fail(scanner, "a string has a control character, or an escape that JSON lacks");
    take(scanner, quoted.len);
    return lexer.problem ? VIEW("") : text;
}

/* The length of the number that `text` begins with, or 0. */
static size_t number_len(struct view text)
{
    size_t len = 0;
    struct number number;
    if (!text.len || !starts_number(text.data[0]))
        return 0;
    while (len < text.len && is_one_of(text.data[len], "0123456789eE+-."))
        len++;
    return number_parse(view_head(text, len), &number) ? len : 0;
}

struct hocon_node *scan_scalar(struct scanner *scanner)
{
    struct hocon_origin origin = scanner->origin;
    if (scan_sees(scanner, "\""))
        return node_scalar(scanner->arena, HOCON_STRING, origin, scan_quoted(scanner));
    size_t len = number_len(scanner->rest);
    if (len)
        return node_scalar(scanner->arena, HOCON_NUMBER, origin, take(scanner, len));

    struct view word = scan_word(scanner);
    enum hocon_type type = HOCON_STRING;
    if (view_is(word, "null"))
        type = HOCON_NULL;
    else if (view_is(word, "true") || view_is(word, "false"))
        type = HOCON_BOOL;
    return word.len ? node_scalar(scanner->arena, type, origin, word) : NULL;
}

/* A key may be empty only by way of quotes. */
static void end_key(struct scanner *scanner, struct buf *key, bool quoted, struct children *keys)
{
    if (!key->len && !quoted)
        scan_fail(scanner, "a key is missing, or is empty on one side of a dot");
    if (keys->count >= HOCON_MAX_DEPTH)
        scan_fail(scanner, "nested more than 64 levels deep");
    else
        vec_push(keys, (struct child){.key = arena_view(scanner->arena, buf_view(key))});
    key->len = 0;
}

void scan_path(struct scanner *scanner, struct children *keys)
{
    struct buf key = BUF_INIT;
    bool quoted = false;
    for (struct view space = VIEW("");; space = scan_space(scanner)) {
        struct view word = scan_word(scanner), piece;
        if (!word.len && !scan_sees(scanner, "\""))
            break;
        buf_add_view(&key, space);
        if (!word.len) {
            buf_add_view(&key, scan_quoted(scanner));
            quoted = true;
        }
        while (view_split(&word, '.', &piece)) {
            buf_add_view(&key, piece);
            if (word.data) {
                end_key(scanner, &key, quoted, keys);
                quoted = false;
            }
        }
    }
    end_key(scanner, &key, quoted, keys);
    buf_release(&key);
}
