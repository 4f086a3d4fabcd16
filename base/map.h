/* A hash table from bytes to pointers. It copies keys and borrows values. All zeros is an empty
 * map. It has no lock. */
#ifndef BASE_MAP_H
#define BASE_MAP_H
#include "base/view.h"

struct map {
    struct map_slot *slots;
    size_t capacity; /* Zero or a power of two. */
    size_t count;
};

#define MAP_INIT ((struct map){0})

/* NULL if the key is absent. */
void *map_get(const struct map *map, struct view key);
/* Adds or replaces. `value` is not NULL. */
void map_put(struct map *map, struct view key, void *value);
/* Returns the value that the key had, or NULL. */
void *map_remove(struct map *map, struct view key);
/* Iterates over the values in no particular order. Start with `*cursor == 0`. Returns NULL at the
 * end. */
void *map_next(const struct map *map, size_t *cursor);
/* Leaves an empty map. Calls `free_value`, unless it is NULL, on each value. */
void map_release(struct map *map, void (*free_value)(void *));
#endif
