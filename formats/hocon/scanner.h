/* HOCON's white space, words, strings and paths. Errors stick: after the first, the text looks
 * empty and every loop ends. */
#ifndef FORMATS_HOCON_SCANNER_H
#define FORMATS_HOCON_SCANNER_H
#include "formats/hocon/node.h"

struct scanner {
    struct view rest; /* Must live as long as the arena. */
    struct hocon_origin origin;
    struct arena *arena;
    struct error *err;
    bool failed;
};

/* Records a failure, unless there was an earlier one. Returns whether this is the first. */
bool scan_fail(struct scanner *scanner, const char *problem);
/* Fails at the first byte of the rest that is not UTF-8. */
void scan_check_encoding(struct scanner *scanner);

static inline bool scan_sees(const struct scanner *scanner, const char *token)
{
    return view_starts(scanner->rest, view_of(token));
}

static inline bool scan_take(struct scanner *scanner, const char *token)
{
    return view_skip(&scanner->rest, view_of(token));
}

/* Takes white space within the line. */
struct view scan_space(struct scanner *scanner);
/* Takes white space, comments and line ends. Returns whether a line ended. */
bool scan_gap(struct scanner *scanner);
/* Takes an unquoted string, which may be empty. */
struct view scan_word(struct scanner *scanner);
/* Takes a quoted or triple-quoted string. Its opening quote must be next. */
struct view scan_quoted(struct scanner *scanner);
/* NULL if no string, number, boolean or null is next. */
struct hocon_node *scan_scalar(struct scanner *scanner);
/* Appends the keys of a path to `keys`, and takes the white space behind it. */
void scan_path(struct scanner *scanner, struct children *keys);
#endif
