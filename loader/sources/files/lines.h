/* Finds lines in a window, which is the part of a text that is in memory. Lines end in LF, CRLF or
 * CR. */
#ifndef LOADER_SOURCES_FILES_LINES_H
#define LOADER_SOURCES_FILES_LINES_H
#include "base/error.h"
#include "base/view.h"

/* The positions passed to the functions of one window must never move backwards. */
struct window {
    const char *end;
    bool last;           /* The text ends where the window does. */
    const char *lf, *cr; /* The next of each, or `end`, so that no byte is searched twice. */
};

enum line_extent {
    LINE_WHOLE,
    LINE_TOO_LONG,
    LINE_UNKNOWN, /* The window ends too soon to tell. */
};

static inline bool is_line_break(char c)
{
    return c == '\n' || c == '\r';
}

struct window window_over(struct view text, bool last);
/* Whether the window has `count` bytes from `at` on, or else reaches the end of the text. */
static inline bool window_shows(const struct window *window, const char *at, size_t count)
{
    return window->last || (size_t)(window->end - at) >= count;
}
/* The first CR or LF at or after `at`, or the window's end. */
const char *window_next_break(struct window *window, const char *at);
/* The line that begins at `at`, without its ending; or its first `max_len` bytes. */
enum line_extent window_line(struct window *window, const char *at, size_t max_len,
                             struct view *line);

/* The number of spaces and tabs at the start. */
size_t line_indent(struct view line);
/* Whether it has exactly the fields of an enriched event. */
bool line_is_tsv(struct view line);
/* Whether the line is a header of field names. Fails if a name is out of place, because every value
 * would then go to the wrong field. */
MUST_CHECK enum status line_is_header(struct view line, bool *is_header, struct error *err);
#endif
