/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"

struct map_slot {
    uint64_t hash;
    char *key;
    size_t key_len;
    void *value; /* NULL in a free slot. */
};

/* The slot that holds the key, or the free one where it belongs. */
static struct map_slot *find(const struct map *map, struct view key, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value ||
            (slot->hash == hash && view_equal((struct view){slot->key, slot->key_len}, key)))
            return slot;
    }
}

static void place(struct map *map, struct map_slot slot)
{
    *find(map, (struct view){slot.key, slot.key_len}, slot.hash) = slot;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            place(map, old.slots[i]);
    free(old.slots);
}

void *map_get(const struct map *map, struct view key)
{
    return map->count ? find(map, key, hash_view(key))->value : NULL;
}

void map_put(struct map *map, struct view key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    uint64_t hash = hash_view(key);
    struct map_slot *slot = find(map, key, hash);
    if (!slot->value) {
        *slot = (struct map_slot){.hash = hash, .key = xmalloc(key.len), .key_len = key.len};
        if (key.len)
            memcpy(slot->key, key.data, key.len);
        map->count++;
    }
    slot->value = value;
}

void *map_remove(struct map *map, struct view key)
{
    struct map_slot *slot = map->count ? find(map, key, hash_view(key)) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;
    free(slot->key);
    *slot = (struct map_slot){0};
    map->count--;

    /* With linear probing, the freed slot would hide the keys that were placed after it, so they
     * are inserted again. */
    for (size_t i = (size_t)(slot - map->slots) + 1;; i++) {
        struct map_slot *next = &map->slots[i & (map->capacity - 1)];
        struct map_slot moved = *next;
        if (!moved.value)
            return value;
        *next = (struct map_slot){0};
        place(map, moved);
    }
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void map_release(struct map *map, void (*free_value)(void *))
{
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value && free_value)
            free_value(map->slots[i].value);
        free(map->slots[i].key);
    }
    free(map->slots);
    *map = MAP_INIT;
}
