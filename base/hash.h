/* The hash of in-memory tables, which is never stored; and XXH3 itself. */
#ifndef BASE_HASH_H
#define BASE_HASH_H
#include "base/view.h"

/* Inlined for speed, but kept from the static analyser, which loses its way in it. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static inline uint64_t hash_view(struct view view)
{
    return XXH3_64bits(view.data, view.len);
}
#endif
