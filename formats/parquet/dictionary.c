/* Open addressing with linear probing, at most half full. Values are hashed and compared in whole
 * blocks, with what lies behind them masked off, so that few branches depend on their lengths. */
#include "formats/parquet/dictionary.h"

#include "base/words.h"
#include "formats/parquet/plain.h"

enum { OFFSET_BITS = 21, HASH_BITS = 27, MAX_BYTES = 1 << OFFSET_BITS };
enum { FIRST_SLOTS = 16, CACHED_SLOTS = 512, BATCH = 64 };

struct dictionary_slot {
    uint64_t hash : HASH_BITS; /* Never zero in a used slot. */
    uint64_t offset : OFFSET_BITS;
    uint64_t index : 16;
};

/* Takes in the first `len` bytes of a block. */
static ALWAYS_INLINE uint64_t mix(uint64_t state, const char *block, size_t len)
{
    uint64_t low = word_at(block) & word_mask(0, len);
    uint64_t high = word_at(block + WORD_BYTES) & word_mask(1, len);
    uint128 product = (uint128)(low ^ UINT64_C(0xD6E8FEB86659FD93)) * (high ^ state);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static ALWAYS_INLINE uint32_t hash_of(const char *value, size_t size)
{
    uint64_t state = UINT64_C(0x9E3779B97F4A7C15);
    for (; size > PLAIN_BLOCK_BYTES; value += PLAIN_BLOCK_BYTES, size -= PLAIN_BLOCK_BYTES)
        state = mix(state, value, PLAIN_BLOCK_BYTES);
    state = mix(state, value, size) * UINT64_C(0xBF58476D1CE4E5B9);
    return (uint32_t)(state >> (64 - HASH_BITS)) | 1U << (HASH_BITS - 1);
}

/* A string's first block has its length, so this never runs far past a shorter entry. */
static ALWAYS_INLINE bool is_entry(const char *entry, const char *value, size_t size)
{
    enum { WORDS = PLAIN_BLOCK_BYTES / WORD_BYTES };
    size_t done = 0;
    for (; size - done > PLAIN_BLOCK_BYTES; done += PLAIN_BLOCK_BYTES)
        if (!words_equal(entry + done, value + done, PLAIN_BLOCK_BYTES, WORDS))
            return false;
    return words_equal(entry + done, value + done, size - done, WORDS);
}

/* The slot that has the value, or the free one where it belongs. */
static ALWAYS_INLINE struct dictionary_slot *find(const struct dictionary *dictionary,
                                                  const char *value, size_t size, uint32_t hash)
{
    for (uint32_t i = hash;; i++) {
        struct dictionary_slot *slot = &dictionary->slots[i & dictionary->mask];
        if (likely(slot->hash == hash &&
                   is_entry(dictionary->plain.data + slot->offset, value, size)))
            return slot;
        if (!slot->hash)
            return slot;
    }
}

/* Makes sure that `extra` more entries would fit. */
static void reserve_slots(struct dictionary *dictionary, size_t extra)
{
    size_t old_count = dictionary->slots ? dictionary->mask + 1 : 0;
    size_t needed = 2 * MIN(dictionary->count + extra, DICTIONARY_MAX_ENTRIES);
    if (likely(needed <= old_count))
        return;
    size_t count = MAX(old_count, FIRST_SLOTS);
    while (count < needed)
        count *= 2;

    struct dictionary_slot *old = dictionary->slots, *slots = xcalloc(count, sizeof *slots);
    size_t used = 0;
    for (size_t i = 0; i < old_count; i++) {
        old[used] = old[i];
        used += old[i].hash != 0;
    }
    for (size_t i = 0; i < used; i++) {
        size_t place = old[i].hash;
        while (slots[place & (count - 1)].hash)
            place++;
        slots[place & (count - 1)] = old[i];
    }
    free(old);
    dictionary->slots = slots;
    dictionary->mask = (uint32_t)count - 1;
}

/* Takes up to BATCH values off the front. False if it stopped at one that has no room.
 *
 * A look-up in a large dictionary misses the cache twice: for the slot, and then for the entry. So
 * all the slots are fetched at once, and then all the entries. */
static ALWAYS_INLINE bool encode_batch(struct dictionary *dictionary, struct view *values,
                                       uint32_t width, uint32_t max_entries, struct indexes *out)
{
    const char *at = values->data, *end = at + values->len;
    uint32_t hashes[BATCH];
    size_t count = 0, done = 0;
    for (size_t size; at < end && count < BATCH; at += size) {
        size = plain_size(at, width);
        hashes[count++] = hash_of(at, size);
    }
    reserve_slots(dictionary, count);
    if (dictionary->mask >= CACHED_SLOTS) {
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&dictionary->slots[hashes[i] & dictionary->mask]);
        for (size_t i = 0; i < count; i++) {
            size_t offset = dictionary->slots[hashes[i] & dictionary->mask].offset;
            __builtin_prefetch(dictionary->plain.data + offset);
            __builtin_prefetch(dictionary->plain.data + MIN(offset + 40, dictionary->plain.len));
        }
    }

    vec_reserve(out, count);
    uint16_t *indexes = out->items + out->count;
    for (at = values->data; done < count; done++) {
        size_t size = plain_size(at, width);
        struct dictionary_slot *slot = find(dictionary, at, size, hashes[done]);
        if (unlikely(!slot->hash)) {
            if (dictionary->count >= max_entries || dictionary->plain.len + size > MAX_BYTES)
                break;
            *slot =
                (struct dictionary_slot){hashes[done], dictionary->plain.len, dictionary->count++};
            plain_add(&dictionary->plain, at, size);
        }
        indexes[done] = slot->index;
        at += size;
    }
    out->count += done;
    *values = view_between(at, end);
    return done == count;
}

/* Many columns have one value throughout, which needs no hash. */
static bool repeats_only_entry(const struct dictionary *dictionary, struct view values)
{
    struct view entry = buf_view(&dictionary->plain);
    return dictionary->count == 1 && view_starts(values, entry) &&
           view_starts(values, view_after(values, entry.len));
}

struct view dictionary_encode(struct dictionary *dictionary, struct view values, uint32_t width,
                              uint32_t max_entries, struct indexes *out)
{
    for (bool has_room = true; has_room && values.len;) {
        if (repeats_only_entry(dictionary, values)) {
            size_t count = values.len / dictionary->plain.len;
            vec_reserve(out, count);
            memset(out->items + out->count, 0, count * sizeof *out->items);
            out->count += count;
            return view_after(values, values.len);
        }
        /* A constant width lets the compiler specialise each call. */
        has_room = width == 8   ? encode_batch(dictionary, &values, 8, max_entries, out)
                   : width == 4 ? encode_batch(dictionary, &values, 4, max_entries, out)
                                : encode_batch(dictionary, &values, 0, max_entries, out);
    }
    return values;
}

void dictionary_decode(const struct dictionary *dictionary, const struct indexes *indexes,
                       uint32_t width, struct buf *out)
{
    const char **entries = xcalloc(dictionary->count, sizeof *entries);
    for (uint32_t i = 0; i < dictionary->count; i++)
        entries[i] =
            i ? entries[i - 1] + plain_size(entries[i - 1], width) : dictionary->plain.data;
    VEC_EACH (index, indexes)
        plain_add(out, entries[*index], plain_size(entries[*index], width));
    free(entries);
}

void dictionary_freeze(struct dictionary *dictionary)
{
    free(dictionary->slots);
    dictionary->slots = NULL;
    dictionary->mask = 0;
}

size_t dictionary_memory(const struct dictionary *dictionary)
{
    return dictionary->mask * sizeof(struct dictionary_slot) + dictionary->plain.capacity;
}
