/* Three ways to find an event's end, from fast to forgiving: it is the line's end; the JSON lexer
 * reaches it; or, for what is broken or too large, a skim follows its brackets.
 *
 * The entities within an event look just like self-describing events. So after a break, an object
 * starts an event only if it cannot be a value within the broken one: nothing before it expects a
 * value, and no comma or closing bracket follows it.
 *
 * Each step looks no further than the largest event, and returns false, with the cursor where it
 * should start again, if it needs more text. */
#include "loader/sources/files/framing.h"

#include "base/json_lexer.h"
#include "base/utf8.h"
#include "loader/sources/files/lines.h"
#include "transform/failed_event.h"

#include <ctype.h>
#include <inttypes.h>

enum { CHUNK_BYTES = 256 * 1024, LONG_LINE_BYTES = CHUNK_BYTES / 2, BOM_LEN = sizeof UTF8_BOM - 1 };
enum { MIN_REACH = 4096 }; /* A header line fits, however small events must be. */

/* An event that is being skimmed: scanned for its end without the lexer. Only its start is kept
 * from one chunk to the next. */
struct skim {
    const char *start;
    struct origin origin;
    bool is_json;   /* If false, the event is a line of text. */
    size_t omitted; /* Bytes between its start and the cursor that are gone. */
    size_t len;     /* Up to its last byte that is not white space. */
    size_t max_len; /* How much of it is kept. */
    size_t indent;  /* Of its first line. */
    bool spans_lines;
    bool is_pretty;       /* Its brace is alone on its line, or a value of it has opened a line. */
    bool may_hold_events; /* It took in a line that could also be the next item of the array. */
    size_t sure_len;      /* A look ahead has shown that it is at least this long. */
    int64_t depth;
    uint64_t arrays; /* A bit for each open bracket, the innermost lowest: 1 for an array. */
    char last;       /* The last byte that is neither white space nor within a string. */
    bool in_string, escaped;
};

struct framer {
    size_t max_event_bytes;
    size_t reach; /* How far a step looks. */
    struct buf left_over;
    size_t resume_at; /* In `left_over`; past the start of a skimmed event. */

    struct origin origin; /* Of an event that begins at the cursor. */
    size_t indent;        /* Of the cursor's line. */
    bool mid_line;
    bool in_array;
    bool is_adrift; /* No whole JSON event has come since something that may be part of one. */
    bool skimming;
    struct skim skim;
    int64_t endless_line; /* Where an event begins whose end cannot be found; or 0. */

    /* During a cut. */
    struct chunk *chunk;
    struct window window;
    const char *at;
    struct text_index index; /* Built when the lexer first needs it. */
    bool indexed;
};

static struct view rest_of(const struct framer *framer)
{
    return view_between(framer->at, framer->window.end);
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static size_t reach_for(size_t max_event_bytes)
{
    return MAX(MIN(max_event_bytes, SIZE_MAX / 2) + 1, MIN_REACH);
}

static void add_part(struct framer *framer, struct view kept, size_t full_len, struct origin origin)
{
    struct chunk *chunk = framer->chunk;
    vec_push(&chunk->events, (struct chunk_event){.start = (size_t)(kept.data - chunk->bytes.data),
                                                  .len = kept.len,
                                                  .full_len = full_len,
                                                  .origin = origin});
}

static struct origin next_origin(struct framer *framer)
{
    struct origin origin = framer->origin;
    framer->origin.index++;
    return origin;
}

static void add_event(struct framer *framer, struct view text)
{
    size_t limit = framer->max_event_bytes;
    if (unlikely(text.len > limit))
        limit = event_size_limit(text, limit);
    add_part(framer, view_head(text, limit), text.len, next_origin(framer));
}

/* Moves past the line ending at the cursor. */
static bool pass_break(struct framer *framer)
{
    if (!window_shows(&framer->window, framer->at, 2))
        return false;
    framer->at += view_starts(rest_of(framer), VIEW("\r\n")) ? 2 : framer->at < framer->window.end;
    framer->origin.position++;
    framer->origin.index = 0;
    framer->mid_line = false;
    return true;
}

static struct lexer lexer_at(struct framer *framer, struct view sight)
{
    if (!framer->indexed)
        text_index_build(&framer->index, rest_of(framer));
    framer->indexed = true;
    return lexer_over(&framer->index, sight);
}

/* Whether the lexer may have failed only because its text ended within a token. */
static bool ran_out(const struct lexer *lexer, const char *end)
{
    const char *at = lexer->problem_at;
    while (at < end && (isalnum((unsigned char)*at) || is_one_of(*at, "\\.+-")))
        at++;
    return at == end;
}

/* If a comma or a closing bracket follows the value at the cursor, sets `*len` to their length
 * together; else to 0. With `many`, the value may be a run of objects that lack their commas. */
static bool measure_inner_value(struct framer *framer, bool many, size_t *len)
{
    struct view sight = view_head(rest_of(framer), framer->reach);
    const char *end = sight.data + sight.len;
    struct lexer lexer = lexer_at(framer, sight);
    do
        lex_skip(&lexer);
    while (many && lex_peek(&lexer) == '{');
    *len = is_one_of(lex_peek(&lexer), ",]}") ? (size_t)(lexer.at + 1 - framer->at) : 0;
    return window_shows(&framer->window, framer->at, framer->reach) ||
           (lexer.problem ? !ran_out(&lexer, end) : lexer.at < end);
}

static bool start_skim(struct framer *framer, bool is_json)
{
    framer->skim =
        (struct skim){.start = framer->at,
                      .origin = next_origin(framer),
                      .is_json = is_json,
                      .max_len = event_size_limit(rest_of(framer), framer->max_event_bytes),
                      .indent = framer->indent};
    framer->skimming = framer->mid_line = framer->is_adrift = true;
    return true;
}

static bool end_skim(struct framer *framer)
{
    const struct skim *skim = &framer->skim;
    /* Only the start of such a failed event is stored, so good events within it would be lost. */
    if (skim->may_hold_events && skim->depth > 0 && skim->len > skim->max_len)
        framer->endless_line = skim->origin.position;
    if (skim->len)
        add_part(framer, (struct view){skim->start, MIN(skim->len, skim->max_len)}, skim->len,
                 skim->origin);
    framer->skimming = false;
    return true;
}

static size_t skimmed_len(const struct framer *framer)
{
    return framer->skim.omitted + (size_t)(framer->at - framer->skim.start);
}

/* Sets `*is_inner` if the object or array that starts this line is a value of the skimmed event. */
static bool judge_opening(struct framer *framer, bool *is_inner)
{
    struct skim *skim = &framer->skim;
    bool among_items = skim->arrays & 1;
    bool expects_value = is_one_of(skim->last, among_items ? ":[," : ":");
    /* Indentation decides where there is some. */
    bool is_flat = skim->spans_lines && framer->indent <= skim->indent;
    /* In an array a comma follows each event too, so a comma does not show that this is an inner
     * value. */
    if (framer->in_array) {
        /* A comma that ends an event's only line is the array's, whatever brackets are open. */
        *is_inner = skim->is_pretty ? expects_value || (among_items && skim->last == '}')
                                    : is_one_of(skim->last, ":[");
        skim->is_pretty |= *is_inner;
        skim->may_hold_events |= *is_inner;
        return true;
    }
    /* After an event's first line, a missing value more likely means that the line was cut. */
    *is_inner = is_flat && expects_value;
    if (*is_inner)
        return true;
    size_t len;
    if (!measure_inner_value(framer, skim->spans_lines && among_items, &len))
        return false;
    skim->sure_len = skimmed_len(framer) + len;
    *is_inner = len > 0;
    skim->spans_lines |= *is_inner;
    return true;
}

/* Sets `*continues` if the line at the cursor carries on the skimmed JSON. */
static bool judge_line(struct framer *framer, struct view line, bool *continues)
{
    struct skim *skim = &framer->skim;
    size_t indent = line_indent(line);
    bool is_closed = skim->depth <= 0 && framer->indent <= skim->indent;
    *continues = indent == line.len || skimmed_len(framer) < skim->sure_len;
    if (*continues || is_closed || line_is_tsv(line))
        return true;
    char first = line.data[indent];
    skim->spans_lines |= skim->len == 1;
    skim->is_pretty |= skim->len == 1;
    if (indent <= skim->indent && (first == '{' || first == '['))
        return judge_opening(framer, continues);
    *continues = indent > skim->indent || is_one_of(first, "\"}],:") ||
                 (skim->spans_lines && framer->indent <= skim->indent);
    skim->spans_lines = true;
    return true;
}

/* Follows the JSON's strings and brackets. False if `c` lies beyond the event. */
static bool skim_json_byte(struct framer *framer, char c)
{
    struct skim *skim = &framer->skim;
    if (skim->in_string) {
        skim->in_string = skim->escaped || c != '"';
        skim->escaped = !skim->escaped && c == '\\';
        return true;
    }
    bool closed = skim->len && skim->depth <= 0 && framer->indent <= skim->indent;
    if (closed && is_one_of(c, framer->in_array ? "{,]" : "{"))
        return false;
    skim->in_string = c == '"';
    if (!is_space(c))
        skim->last = c;
    if (c == '{' || c == '[') {
        skim->depth++;
        skim->arrays = skim->arrays << 1 | (c == '[');
    } else if (c == '}' || c == ']') {
        skim->depth--;
        skim->arrays >>= 1;
    }
    return true;
}

static bool step_skim(struct framer *framer)
{
    struct skim *skim = &framer->skim;
    if (!framer->mid_line) {
        struct view line;
        bool continues;
        if (window_line(&framer->window, framer->at, framer->reach, &line) == LINE_UNKNOWN ||
            !judge_line(framer, line, &continues))
            return false;
        if (!continues)
            return end_skim(framer);
        framer->indent = line.len ? line_indent(line) : framer->indent;
        framer->mid_line = true;
        skim->in_string = skim->escaped = false;
    }
    const char *end = window_next_break(&framer->window, framer->at);
    for (; framer->at < end; framer->at++) {
        char c = *framer->at;
        if (skim->is_json && !skim_json_byte(framer, c))
            return end_skim(framer);
        if (!is_space(c) || (skim->len && !skim->is_json))
            skim->len = skimmed_len(framer) + 1;
    }
    if (end == framer->window.end)
        return false;
    return skim->is_json ? pass_break(framer) : end_skim(framer);
}

static void add_json_event(struct framer *framer, struct view json)
{
    add_event(framer, json);
    framer->is_adrift = false;
    const char *end = json.data + json.len;
    while ((framer->at = window_next_break(&framer->window, framer->at)) < end) {
        pass_break(framer);
        framer->indent = line_indent(rest_of(framer));
    }
    framer->at = end;
    framer->mid_line = true;
}

static bool step_json_value(struct framer *framer)
{
    size_t inner_len = 0;
    if (framer->is_adrift && !framer->in_array && !measure_inner_value(framer, false, &inner_len))
        return false;
    if (inner_len) {
        start_skim(framer, true);
        framer->skim.sure_len = inner_len; /* With what follows it, it cannot pass for an event. */
        return true;
    }

    size_t reach = reach_for(event_size_limit(rest_of(framer), framer->max_event_bytes));
    struct view sight = view_head(rest_of(framer), reach);
    const char *end = sight.data + sight.len;
    bool sees_all = window_shows(&framer->window, framer->at, reach + 1);
    struct lexer lexer = lexer_at(framer, sight);
    struct view json = lex_skip(&lexer);
    if (lexer.problem)
        return (sees_all || !ran_out(&lexer, end)) && start_skim(framer, true);

    /* With other text behind it, it is just the start of something broken. */
    const char *next = lexer.at + line_indent(view_between(lexer.at, end));
    if (next == end && !sees_all)
        return false;
    if (next == end ? sight.len == reach
                    : !is_one_of(*next, framer->in_array ? "\r\n{,]" : "\r\n{[\xEF"))
        return start_skim(framer, true);
    add_json_event(framer, json);
    return true;
}

/* Whether `text` opens an array of events, unlike "[INFO] ready". */
static bool opens_array(struct view text)
{
    if (!view_skip(&text, VIEW("[")))
        return false;
    size_t next = line_indent(text);
    return next == text.len || is_one_of(text.data[next], "{]\r\n");
}

/* Within a line of JSON, between values. */
static bool step_json(struct framer *framer)
{
    char c = *framer->at;
    if (is_line_break(c))
        return pass_break(framer);
    if (is_space(c) || (framer->in_array && (c == ',' || c == ']'))) {
        framer->in_array &= c != ']';
        framer->at++;
        return true;
    }
    struct view sight = view_head(rest_of(framer), framer->reach);
    if (!window_shows(&framer->window, framer->at,
                      MIN(line_indent(view_after(sight, 1)) + BOM_LEN, framer->reach)))
        return false;
    if (view_starts(sight, VIEW(UTF8_BOM))) {
        framer->at += BOM_LEN;
    } else if (opens_array(sight)) {
        framer->in_array = true;
        framer->indent++;
        framer->at++;
    } else {
        return step_json_value(framer);
    }
    return true;
}

/* Whether a line is one JSON object, if it is JSON at all. `text` is the line, trimmed. */
static bool is_lone_object(const struct framer *framer, struct view line, struct view text)
{
    if (framer->in_array || text.data[0] != '{' || text.data[text.len - 1] != '}')
        return false;
    struct view after = view_between(line.data + line.len, framer->window.end);
    after = view_after(after, view_starts(after, VIEW("\r\n")) ? 2 : after.len > 0);
    if (after.len && is_one_of(after.data[0], " \t\r\n,}]"))
        return false; /* The object may go on. */

    const char *end = text.data + text.len;
    for (const char *at = text.data; (at = memchr(at + 1, '{', (size_t)(end - at - 1)));) {
        const char *before = at - 1;
        while (is_space(*before))
            before--;
        if (*before == '}')
            return false;
    }
    return true;
}

static bool starts_like_json(const struct framer *framer, struct view line)
{
    struct view text = view_after(line, line_indent(line));
    return framer->in_array || view_starts(text, VIEW("{")) || opens_array(text);
}

/* Does not wait for the end of a long line that can only be JSON: it may hold a whole file. */
static enum line_extent look_at_line(struct framer *framer, struct view *line)
{
    size_t long_len = MIN(framer->reach, LONG_LINE_BYTES);
    *line = view_between(framer->at, window_next_break(&framer->window, framer->at));
    bool is_long = line->len > long_len;
    *line = view_head(*line, long_len);
    if (is_long && starts_like_json(framer, *line) && !memchr(line->data, '\t', line->len))
        return LINE_TOO_LONG;
    return window_line(&framer->window, framer->at, framer->reach, line);
}

/* At the start of a line. */
static bool step_line(struct framer *framer, enum status *status, struct error *err)
{
    if (view_starts(rest_of(framer), VIEW(UTF8_BOM))) {
        framer->at += BOM_LEN;
        return true;
    }
    struct view line;
    enum line_extent extent = look_at_line(framer, &line);
    if (extent == LINE_UNKNOWN)
        return false;
    framer->indent = line_indent(line);
    bool like_json = starts_like_json(framer, line);
    /* A TSV line may end in a hundred tabs, which take long to trim. */
    struct view text = like_json ? view_trim(line) : view_after(line, framer->indent);
    if (extent == LINE_TOO_LONG) {
        framer->mid_line = true;
        return like_json || start_skim(framer, false);
    }

    if (text.len && like_json && is_lone_object(framer, line, text)) {
        add_event(framer, line);
        framer->is_adrift = false;
    } else if (text.len && like_json && !line_is_tsv(line)) {
        framer->mid_line = true;
        return true;
    } else if (text.len) {
        bool is_header;
        *status = line_is_header(line, &is_header, err);
        if (*status != STATUS_OK)
            return false;
        if (!is_header)
            add_event(framer, line);
        framer->in_array = false;
        framer->is_adrift = true;
    }
    framer->at += line.len;
    return pass_break(framer);
}

static void keep_left_over(struct framer *framer)
{
    struct buf *left_over = &framer->left_over;
    left_over->len = 0;
    if (framer->skimming) {
        struct view skimmed = view_between(framer->skim.start, framer->at);
        buf_add_view(left_over, view_head(skimmed, framer->skim.max_len));
        framer->skim.omitted += skimmed.len - left_over->len;
    }
    framer->resume_at = left_over->len;
    buf_add_view(left_over, rest_of(framer));
}

enum status framer_cut(struct framer *framer, struct chunk *chunk, bool last, struct error *err)
{
    struct view text = buf_view(&chunk->bytes);
    framer->chunk = chunk;
    framer->skim.start = text.data;
    framer->at = text.data + framer->resume_at;
    framer->window = window_over(view_after(text, framer->resume_at), last);
    framer->indexed = false;

    enum status status = STATUS_OK;
    for (bool moved = true; moved && framer->at < framer->window.end && !framer->endless_line;)
        moved = framer->skimming   ? step_skim(framer)
                : framer->mid_line ? step_json(framer)
                                   : step_line(framer, &status, err);
    if (last && framer->skimming)
        end_skim(framer);
    if (status != STATUS_OK)
        error_prefix(err, "line %" PRId64, framer->origin.position);
    if (status == STATUS_OK && framer->endless_line) {
        status = fail(err, STATUS_FATAL,
                      "line %" PRId64 ": an event begins here whose brackets never close, so the "
                      "events after it cannot be told from its own values",
                      framer->endless_line);
        error_hint(err, "repair or remove that event");
    }
    keep_left_over(framer);
    return status;
}

size_t framer_begin(struct framer *framer, struct chunk *chunk)
{
    size_t kept = framer->left_over.len;
    size_t wanted = kept < CHUNK_BYTES / 2 ? CHUNK_BYTES - kept : kept;
    /* Chunks are reused, and must not all stay as large as the largest event that they have met. */
    if (chunk->bytes.capacity > 4 * (kept + wanted))
        chunk_release(chunk);
    chunk_clear(chunk);
    buf_reserve(&chunk->bytes, kept + wanted);
    buf_add_view(&chunk->bytes, buf_view(&framer->left_over));
    return wanted;
}

struct framer *framer_new(const char *source, size_t max_event_bytes)
{
    struct framer *framer = xcalloc(1, sizeof *framer);
    framer->max_event_bytes = max_event_bytes;
    framer->reach = reach_for(max_event_bytes);
    framer->origin = (struct origin){.source = source, .position = 1, .partition = NO_PARTITION};
    return framer;
}

size_t framer_held_bytes(const struct framer *framer)
{
    return framer->left_over.capacity + CHUNK_BYTES / 2; /* The text index takes less than that. */
}

void framer_free(struct framer *framer)
{
    if (!framer)
        return;
    buf_release(&framer->left_over);
    text_index_release(&framer->index);
    free(framer);
}
