/* A schema version compiled for loading: for each JSON value, the type to cast it to and the field
 * to put it in. Casts are immutable, and shared by all threads. */
#ifndef SCHEMAS_TYPES_CAST_H
#define SCHEMAS_TYPES_CAST_H
#include "base/hash.h"
#include "base/words.h"
#include "schemas/types/placement.h"

enum { MAX_QUICK_FIELDS = 256, MAX_SPELLING_BYTES = MAX_MASKED_WORDS * WORD_BYTES };

struct cast_key {
    /* The key as it appears in compact JSON, with quotes and colon. Empty if that is too long, or
     * needs escapes. */
    char spelling[MAX_SPELLING_BYTES];
    uint8_t spelling_len;
    /* Only an earlier version or some alternatives define it, so a value that does not fit counts
     * as undeclared, not as an error. */
    bool is_tentative;
    /* Copies of the child's members, so that a simple value needs no other cache line. */
    bool required;
    enum type type;
    uint32_t handle;
    /* The child's place in a bitmap of its struct's children. */
    uint32_t seen_word;
    uint64_t seen_bit;
    const struct cast *child;
    struct view name;
};

struct cast {
    enum type type; /* TYPE_MAP also for a list of entries. */
    uint32_t handle;
    bool required;
    bool is_required_by_table;
    bool needs_care;     /* The quick pass cannot read this struct. */
    bool takes_anything; /* What is not a string is stored as JSON text. */
    bool is_parsed_json; /* The table parses that text, and keeps its numbers in 64 bits. */
    const struct field *field;

    const struct cast *children;
    size_t child_count;
    size_t required_count;
    /* The child for _schema_version, or NULL. */
    const struct cast *version;
    const struct cast *others; /* The child that takes the keys that `keys` lacks, or NULL. */

    const struct cast_key *keys; /* Ordered by child, and for each child by preference. */
    size_t key_count;
    const struct cast_key *const *slots;
    size_t slot_mask;
};

/* Compiles `merged`, the column's merged type. `own` is the part of it that the event's own version
 * defines. Handles come from `stored`, the table's column, or are zero if that is NULL. The result
 * points into `arena` and `merged`. */
struct cast *cast_compile(struct arena *arena, const struct field *merged, const struct field *own,
                          const struct field *stored, bool legacy);

/* For a map: the cast whose two children are the key and the value. Where a list of entries stands
 * for the map, that is the list's element. */
static inline const struct cast *cast_pair(const struct cast *map)
{
    return map->child_count == 1 ? map->children : map;
}

/* NULL if the struct has no such key. */
static ALWAYS_INLINE const struct cast_key *cast_find_key(const struct cast *cast, struct view name)
{
    for (uint64_t i = hash_view(name);; i++) {
        const struct cast_key *key = cast->slots[i & cast->slot_mask];
        if (!key || likely(view_equal_inline(key->name, name)))
            return key;
    }
}
#endif
