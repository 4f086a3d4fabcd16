/* The hash function for in-memory hash tables. Its values are never stored, so it may change. This
 * header also provides XXH3 itself. */
#ifndef BASE_HASH_H
#define BASE_HASH_H
#include "base/view.h"

/* xxHash is inlined for speed, except under the static analyser, which cannot follow its code. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static inline uint64_t hash_view(struct view view)
{
    return XXH3_64bits(view.data, view.len);
}
#endif
