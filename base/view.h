/* Borrowed bytes, with no terminator. A view with NULL data stands for "absent". */
#ifndef BASE_VIEW_H
#define BASE_VIEW_H
#include "base/compiler.h"

#include <string.h>
#include <strings.h>

struct view {
    const char *data;
    size_t len;
};

#define VIEW(literal) ((struct view){"" literal, sizeof(literal) - 1})
#define VIEW_NONE ((struct view){NULL, 0})
/* The bytes of a variable, as the key of a map. */
#define VIEW_OF_OBJECT(object) ((struct view){(const char *)&(object), sizeof(object)})
/* The two arguments of "%.*s". */
#define VIEW_ARG(view) (int)(view).len, (view).data

static inline struct view view_of(const char *text)
{
    return (struct view){text, strlen(text)};
}

static inline struct view view_between(const char *start, const char *end)
{
    return (struct view){start, (size_t)(end - start)};
}

/* At most the first `len` bytes. */
static inline struct view view_head(struct view view, size_t len)
{
    return (struct view){view.data, MIN(len, view.len)};
}

/* All but the first `skip` bytes, which must exist. */
static inline struct view view_after(struct view view, size_t skip)
{
    return (struct view){view.data + skip, view.len - skip};
}

static inline bool view_starts(struct view view, struct view prefix)
{
    return view.len >= prefix.len && (!prefix.len || !memcmp(view.data, prefix.data, prefix.len));
}

static inline bool view_ends(struct view view, struct view suffix)
{
    return view.len >= suffix.len && view_starts(view_after(view, view.len - suffix.len), suffix);
}

static inline bool view_equal(struct view a, struct view b)
{
    return a.len == b.len && view_starts(a, b);
}

/* As view_equal, for the hot path. Keys and values are short, so a call to memcmp would cost more
 * than the comparison itself. The last word that is compared overlaps the one before it. */
static ALWAYS_INLINE bool view_equal_inline(struct view a, struct view b)
{
    if (a.len != b.len)
        return false;
    if (a.len < 4)
        return !a.len || (a.data[0] == b.data[0] && a.data[a.len / 2] == b.data[a.len / 2] &&
                          a.data[a.len - 1] == b.data[a.len - 1]);
    if (a.len < 8)
        return !memcmp(a.data, b.data, 4) && !memcmp(a.data + a.len - 4, b.data + a.len - 4, 4);
    if (a.len < 16)
        return !memcmp(a.data, b.data, 8) && !memcmp(a.data + a.len - 8, b.data + a.len - 8, 8);
    for (size_t i = 0; i < a.len - 16; i += 16)
        if (memcmp(a.data + i, b.data + i, 16) != 0)
            return false;
    return !memcmp(a.data + a.len - 16, b.data + a.len - 16, 16);
}

static inline bool view_is(struct view view, const char *text)
{
    return view_equal(view, view_of(text));
}

/* As view_is, but ignores the case of ASCII letters. */
static inline bool view_is_word(struct view view, const char *word)
{
    return view.len == strlen(word) && !strncasecmp(view.data, word, view.len);
}

/* Drops `prefix` from the front if it is there. */
static inline bool view_skip(struct view *view, struct view prefix)
{
    if (!view_starts(*view, prefix))
        return false;
    *view = view_after(*view, prefix.len);
    return true;
}

/* Orders by unsigned bytes. */
static inline int view_compare(struct view a, struct view b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.len, b.len);
}

/* Takes the next piece off the front of `rest`. Taking the last piece sets `rest` to VIEW_NONE, and
 * the call after that returns false. */
static inline bool view_split(struct view *rest, char separator, struct view *piece)
{
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->len);
    *piece = found ? view_between(rest->data, found) : *rest;
    *rest = found ? view_after(*rest, piece->len + 1) : VIEW_NONE;
    return true;
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static inline bool is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

static inline struct view view_trim(struct view view)
{
    while (view.len && is_space(view.data[0]))
        view = view_after(view, 1);
    while (view.len && is_space(view.data[view.len - 1]))
        view.len--;
    return view;
}
#endif
