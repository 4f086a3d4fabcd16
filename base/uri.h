/* URI references, as in RFC 3986. A file's path is resolved in the same way. */
#ifndef BASE_URI_H
#define BASE_URI_H
#include "base/buf.h"

/* The length of "http:" in a URI; 0 if it has no scheme. */
size_t uri_scheme_len(struct view uri);
/* All that comes before the "#". */
struct view uri_without_fragment(struct view uri);
/* Appends `reference` as seen from `base`, without "." and ".." steps. Neither has a fragment.
 * `base` may be relative or empty; the result then keeps the ".." steps that lead out of it. */
void buf_add_resolved_uri(struct buf *out, struct view base, struct view reference);
/* Undoes escapes such as %20. A "+" stays, unlike in a query. */
void buf_add_percent_decoded(struct buf *out, struct view text);
/* Whether a relative path has no NUL, and no step that is empty, "." or "..". Such a path stays
 * within its folder, and is the only spelling of its file. */
bool path_is_plain(struct view path);
#endif
