/* An arena allocator: memory for many small objects that are freed together. All zeros is an empty
 * arena. It has no lock. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H
#include "base/view.h"

struct arena {
    struct arena_block *block; /* The newest block. */
    size_t used;               /* The bytes used in that block. */
};

#define ARENA_INIT ((struct arena){0})
/* An array of `count` zeroed objects. */
#define arena_new(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (count)))

/* Aligned for any type. Never returns NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_zeroed(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *from,
                                                  size_t size);
/* Returns a NUL-terminated copy. */
char *arena_string(struct arena *arena, struct view text);
struct view arena_view(struct arena *arena, struct view text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
/* Frees all allocations, but keeps the newest block for reuse, so a steady workload stops calling
 * malloc. */
void arena_reset(struct arena *arena);
/* Frees only what was allocated since `mark`, which is an earlier copy of `*arena`. */
void arena_rewind(struct arena *arena, struct arena mark);
void arena_release(struct arena *arena);
#endif
