#include "loader/sources/files/lines.h"

#include "transform/atomic.h"

enum { TSV_TABS = ATOMIC_COUNT - 1 };

static const char *find(const char *at, const char *end, char c)
{
    const char *found = memchr(at, c, (size_t)(end - at));
    return found ? found : end;
}

struct window window_over(struct view text, bool last)
{
    const char *end = text.data + text.len;
    return (struct window){end, last, find(text.data, end, '\n'), find(text.data, end, '\r')};
}

const char *window_next_break(struct window *window, const char *at)
{
    if (window->lf < at)
        window->lf = find(at, window->end, '\n');
    if (window->cr < at)
        window->cr = find(at, window->end, '\r');
    return MIN(window->lf, window->cr);
}

/* A lone CR is part of a value if that makes the line a whole TSV event. Returns where the line at
 * `at`, whose first CR is `cr`, ends; or NULL if that cannot be told before `end`. */
static const char *past_stray_crs(const char *at, const char *cr, const char *end, bool last)
{
    size_t tabs = 0;
    for (; at < end && *at != '\n'; at++) {
        tabs += *at == '\t';
        if (tabs > TSV_TABS || (at == cr && !tabs))
            return cr;
        if (*at == '\r' && tabs == TSV_TABS)
            return at;
    }
    if (at == end && !last)
        return NULL;
    return tabs == TSV_TABS ? at : cr;
}

enum line_extent window_line(struct window *window, const char *at, size_t max_len,
                             struct view *line)
{
    struct view sight = view_head(view_between(at, window->end), max_len + 1);
    bool sees_all = sight.len > max_len;
    const char *end = window_next_break(window, at);
    if (end < at + sight.len && *end == '\r' && end + 1 != window->lf) {
        const char *later = past_stray_crs(at, end, at + sight.len, window->last && !sees_all);
        if (!later && !sees_all)
            return LINE_UNKNOWN;
        end = later ? later : end;
    }
    *line = view_head(view_between(at, end), max_len);
    if (line->data + line->len < end)
        return LINE_TOO_LONG;
    /* Two bytes of ending, and one of the next line, are there for the caller to look at. */
    return window_shows(window, end, 3) ? LINE_WHOLE : LINE_UNKNOWN;
}

size_t line_indent(struct view line)
{
    size_t indent = 0;
    while (indent < line.len && (line.data[indent] == ' ' || line.data[indent] == '\t'))
        indent++;
    return indent;
}

bool line_is_tsv(struct view line)
{
    size_t fields = 0;
    for (struct view field; fields <= ATOMIC_COUNT && view_split(&line, '\t', &field);)
        fields++;
    return fields == ATOMIC_COUNT;
}

enum status line_is_header(struct view line, bool *is_header, struct error *err)
{
    /* A tracker can put a field's name into any text field, but not into a timestamp field. */
    struct view name, rest = line;
    *is_header = false;
    for (int i = 0; i <= ATOMIC_COLLECTOR_TSTAMP; i++)
        if (!view_split(&rest, '\t', &name) || atomic_find(name) < 0)
            return STATUS_OK;

    *is_header = true;
    for (int i = 0; view_split(&line, '\t', &name); i++) {
        int place = atomic_find(name);
        if (place >= 0 && place != i) {
            error_set(err, "the header has '%.*s' as field %d, but enriched events have it as %d",
                      VIEW_ARG(name), i + 1, place + 1);
            error_hint(err, "export all %d fields, in the order of the enriched TSV format",
                       ATOMIC_COUNT);
            return STATUS_FATAL;
        }
    }
    return STATUS_OK;
}
