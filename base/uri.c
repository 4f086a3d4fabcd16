#include "base/uri.h"

#include <ctype.h>
#include <stdlib.h>

size_t uri_scheme_len(struct view uri)
{
    for (size_t i = 0; i < uri.len; i++) {
        unsigned char c = (unsigned char)uri.data[i];
        if (i && c == ':')
            return i + 1;
        if (!isalpha(c) && !(i && (isdigit(c) || c == '+' || c == '-' || c == '.')))
            break;
    }
    return 0;
}

struct view uri_without_fragment(struct view uri)
{
    const char *mark = memchr(uri.data, '#', uri.len);
    return mark ? view_between(uri.data, mark) : uri;
}

/* The length of "http://host" in a URI. */
static size_t origin_len(struct view uri)
{
    size_t len = uri_scheme_len(uri);
    if (view_starts(view_after(uri, len), VIEW("//")))
        for (len += 2; len < uri.len && uri.data[len] != '/';)
            len++;
    return len;
}

/* Cuts what follows the last slash. */
static struct view folder_of(struct view path)
{
    while (path.len && path.data[path.len - 1] != '/')
        path.len--;
    return path;
}

/* A ".." removes the step before it, but nothing before `*floor`. */
static void add_steps(struct buf *out, size_t *floor, struct view path)
{
    for (struct view step; view_split(&path, '/', &step);) {
        if (!view_is(step, "..")) {
            if (step.len && !view_is(step, "."))
                buf_printf(out, "%.*s%s", VIEW_ARG(step), path.data ? "/" : "");
        } else if (out->len > *floor) {
            out->len = MAX(*floor, folder_of(view_head(buf_view(out), out->len - 1)).len);
        } else {
            buf_add_string(out, "../");
            *floor = out->len;
        }
    }
}

void buf_add_resolved_uri(struct buf *out, struct view base, struct view reference)
{
    if (!reference.len) {
        buf_add_view(out, base);
        return;
    }
    struct view origin = view_head(reference, origin_len(reference));
    struct view folder = VIEW(""), path = view_after(reference, origin.len);
    if (view_starts(reference, VIEW("//")))
        buf_add_view(out, view_head(base, uri_scheme_len(base)));
    if (!origin.len) {
        origin = view_head(base, origin_len(base));
        if (path.data[0] != '/')
            folder = folder_of(view_after(base, origin.len));
    }
    buf_add_view(out, origin);
    bool has_host = origin.len > uri_scheme_len(origin);
    if (has_host || view_starts(folder.len ? folder : path, VIEW("/")))
        buf_add_char(out, '/');
    size_t floor = out->len;
    add_steps(out, &floor, folder);
    add_steps(out, &floor, path);
}

void buf_add_percent_decoded(struct buf *out, struct view text)
{
    for (size_t i = 0; i < text.len; i++) {
        const unsigned char *at = (const unsigned char *)text.data + i;
        int c = *at;
        if (c == '%' && i + 2 < text.len && isxdigit(at[1]) && isxdigit(at[2])) {
            c = (int)strtol((char[]){(char)at[1], (char)at[2], '\0'}, NULL, 16);
            i += 2;
        }
        buf_add_char(out, (char)c);
    }
}

bool path_is_plain(struct view path)
{
    if (memchr(path.data, '\0', path.len))
        return false;
    for (struct view step; view_split(&path, '/', &step);)
        if (!step.len || view_is(step, ".") || view_is(step, ".."))
            return false;
    return true;
}
