/* A hash table of buckets, at most half full. A mispredicted branch costs more than a look-up, so
 * a bucket's tags are compared at once, and values are hashed and compared in whole blocks. */
#include "formats/parquet/dictionary.h"

#include "base/words.h"

enum { BUCKET_SLOTS = 4, TAG_BITS = 16, FIRST_BUCKETS = 16, CACHED_BUCKETS = 256, BATCH = 128 };
enum { RUN_STEP = 8 }; /* The indexes that one vector instruction stores. */
/* Three blocks, which may overlap, cover a value of up to this size without a loop. */
enum { MEDIUM_BYTES = PLAIN_ROOM_BYTES };

#define EACH_TAG(value) (UINT64_C(0x0001000100010001) * (value))

/* Slots are small because most of a large dictionary's time goes to fetching them. They fill from
 * the first on, and then those of the next bucket do. */
struct dictionary_bucket {
    uint64_t tags; /* Part of each value's hash. Zero in a free slot. */
    uint16_t indexes[BUCKET_SLOTS];
};

static ALWAYS_INLINE uint64_t mix(uint64_t state, uint64_t low, uint64_t high)
{
    uint128 product = (uint128)(low ^ UINT64_C(0xD6E8FEB86659FD93)) * (high ^ state);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static ALWAYS_INLINE uint64_t mix_block(uint64_t state, const char *block)
{
    return mix(state, word_at(block), word_at(block + WORD_BYTES));
}

/* A value that is shorter than a block has the bytes behind it masked off. The last block of a
 * longer value overlaps the one before. */
static ALWAYS_INLINE uint32_t hash_of(const char *value, size_t size)
{
    uint64_t state = UINT64_C(0x9E3779B97F4A7C15);
    size_t last = size - PLAIN_BLOCK_BYTES;
    if (size <= PLAIN_BLOCK_BYTES) {
        state = mix(state, word_at(value) & word_mask(0, size),
                    word_at(value + WORD_BYTES) & word_mask(1, size));
    } else if (size <= MEDIUM_BYTES) {
        state = mix_block(mix_block(mix_block(state, value), value + last / 2), value + last);
    } else {
        for (size_t done = 0; done < last; done += PLAIN_BLOCK_BYTES)
            state = mix_block(state, value + done);
        state = mix_block(state, value + last);
    }
    return (uint32_t)(state * UINT64_C(0xBF58476D1CE4E5B9) >> 32);
}

static ALWAYS_INLINE uint16_t tag_of(uint32_t hash)
{
    return (uint16_t)(hash >> TAG_BITS | 1);
}

/* The top bit of each slot that has `tag`. Above the lowest of those, others may be set too. */
static ALWAYS_INLINE uint64_t slots_with(const struct dictionary_bucket *bucket, uint16_t tag)
{
    uint64_t differences = bucket->tags ^ EACH_TAG(tag);
    return (differences - EACH_TAG(1)) & ~differences & EACH_TAG(0x8000);
}

/* The last slot if there is none. */
static ALWAYS_INLINE unsigned first_of(uint64_t slots)
{
    return (unsigned)__builtin_ctzll(slots | UINT64_C(1) << 63) / TAG_BITS;
}

static ALWAYS_INLINE word_pair block_differences(const char *entry, const char *value, size_t at)
{
    return word_pair_at(entry + at) ^ word_pair_at(value + at);
}

/* Reads at most MEDIUM_BYTES of a shorter entry, because a string's first block has its length. */
static ALWAYS_INLINE bool is_entry(const char *entry, const char *value, size_t size)
{
    if (size <= PLAIN_BLOCK_BYTES)
        return words_equal(entry, value, size, PLAIN_BLOCK_BYTES / WORD_BYTES);
    size_t last = size - PLAIN_BLOCK_BYTES;
    word_pair differences = block_differences(entry, value, 0);
    if (size <= MEDIUM_BYTES)
        differences |= block_differences(entry, value, last / 2);
    else if (differences[0])
        return false;
    else
        for (size_t at = PLAIN_BLOCK_BYTES; at < last; at += PLAIN_BLOCK_BYTES)
            differences |= block_differences(entry, value, at);
    differences |= block_differences(entry, value, last);
    return !(differences[0] | differences[1]);
}

static ALWAYS_INLINE void place(struct dictionary *dictionary, uint32_t hash, uint32_t index)
{
    uint32_t at = hash;
    while (!slots_with(&dictionary->buckets[at & dictionary->mask], 0))
        at++;
    struct dictionary_bucket *bucket = &dictionary->buckets[at & dictionary->mask];
    unsigned slot = first_of(slots_with(bucket, 0));
    bucket->tags |= (uint64_t)tag_of(hash) << slot * TAG_BITS;
    bucket->indexes[slot] = (uint16_t)index;
}

/* The entries are hashed again, so the table grows in large steps. */
static void grow(struct dictionary *dictionary, uint32_t width)
{
    size_t count = MIN(4 * (dictionary->mask + 1), 2 * (DICTIONARY_MAX_ENTRIES + 1) / BUCKET_SLOTS);
    count = MAX(count, FIRST_BUCKETS);
    free(dictionary->buckets);
    dictionary->buckets = xcalloc(count, sizeof *dictionary->buckets);
    dictionary->mask = (uint32_t)count - 1;
    for (uint32_t i = 0; i < dictionary->count; i++) {
        const char *entry = dictionary_entry(dictionary, i, width);
        place(dictionary, hash_of(entry, plain_size(entry, width)), i);
    }
}

/* For the entry that is about to be added. */
static void note_offset(struct dictionary *dictionary, uint32_t size)
{
    if (!dictionary->count)
        dictionary->stride = size;
    if (size == dictionary->stride)
        return;
    if (dictionary->offsets.count == dictionary->offsets.capacity)
        vec_reserve(&dictionary->offsets, dictionary->count + FIRST_BUCKETS);
    for (uint32_t i = 0; dictionary->stride && i < dictionary->count; i++)
        vec_push(&dictionary->offsets, i * dictionary->stride);
    dictionary->stride = 0;
    vec_push(&dictionary->offsets, (uint32_t)dictionary->plain.len);
}

/* False if the value has no room. */
static __attribute__((noinline)) bool add_entry(struct dictionary *dictionary, const char *value,
                                                uint32_t width, uint32_t hash)
{
    size_t size = plain_size(value, width);
    if (dictionary->count >= dictionary->max_entries ||
        dictionary->plain.len + size > DICTIONARY_MAX_BYTES)
        return false;
    if (2 * dictionary->count / BUCKET_SLOTS > dictionary->mask)
        grow(dictionary, width);
    note_offset(dictionary, (uint32_t)size);
    plain_add(&dictionary->plain, value, size);
    place(dictionary, hash, dictionary->count++);
    return true;
}

/* False if the value is new and has no room. */
static ALWAYS_INLINE bool find_or_add(struct dictionary *dictionary, const char *value, size_t size,
                                      uint32_t width, uint32_t hash, uint16_t *index)
{
    for (uint32_t at = hash;; at++) {
        const struct dictionary_bucket *bucket = &dictionary->buckets[at & dictionary->mask];
        for (uint64_t slots = slots_with(bucket, tag_of(hash)); likely(slots); slots &= slots - 1) {
            *index = bucket->indexes[first_of(slots)];
            if (likely(is_entry(dictionary_entry(dictionary, *index, width), value, size)))
                return true;
        }
        if (slots_with(bucket, 0)) {
            *index = (uint16_t)dictionary->count;
            return add_entry(dictionary, value, width, hash);
        }
    }
}

/* A look-up in a large dictionary misses the cache for the bucket, and then for the entry. So a
 * batch's buckets are fetched at once, and then the entries that its values probably are. Returns
 * the number of `hashes` and `guesses`. */
static ALWAYS_INLINE size_t fetch_batch(const struct dictionary *dictionary, struct view values,
                                        uint32_t width, uint32_t hashes[BATCH],
                                        uint16_t guesses[BATCH])
{
    size_t count = 0;
    size_t last_byte = dictionary->plain.len / dictionary->count - 1; /* Of an average entry. */
    for (size_t at = 0, size; at < values.len && count < BATCH; at += size, count++) {
        size = plain_size(values.data + at, width);
        hashes[count] = hash_of(values.data + at, size);
        __builtin_prefetch(&dictionary->buckets[hashes[count] & dictionary->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct dictionary_bucket *bucket = &dictionary->buckets[hashes[i] & dictionary->mask];
        guesses[i] = bucket->indexes[first_of(slots_with(bucket, tag_of(hashes[i])))];
        const char *entry = dictionary_entry(dictionary, guesses[i], width);
        __builtin_prefetch(entry);
        if (!width)
            __builtin_prefetch(entry + last_byte);
    }
    return count;
}

/* Takes up to BATCH values off the front. False if it stopped at one that has no room. */
static ALWAYS_INLINE bool encode_batch(struct dictionary *dictionary, struct view *values,
                                       uint32_t width, bool is_large, struct indexes *out)
{
    uint32_t hashes[BATCH];
    vec_reserve(out, BATCH);
    uint16_t *indexes = out->items + out->count;
    size_t most = is_large ? fetch_batch(dictionary, *values, width, hashes, indexes) : BATCH;
    const char *at = values->data, *end = at + values->len;
    size_t done = 0;
    for (size_t size; at < end && done < most; at += size, done++) {
        size = plain_size(at, width);
        if (is_large &&
            likely(is_entry(dictionary_entry(dictionary, indexes[done], width), at, size)))
            continue;
        uint32_t hash = is_large ? hashes[done] : hash_of(at, size);
        if (unlikely(!find_or_add(dictionary, at, size, width, hash, &indexes[done])))
            break;
    }
    out->count += done;
    *values = view_between(at, end);
    return at == end || done == most;
}

/* Constant arguments let the compiler specialise each call. */
static ALWAYS_INLINE bool encode_by_width(struct dictionary *dictionary, struct view *values,
                                          uint32_t width, bool is_large, struct indexes *out)
{
    return width == 8   ? encode_batch(dictionary, values, 8, is_large, out)
           : width == 4 ? encode_batch(dictionary, values, 4, is_large, out)
                        : encode_batch(dictionary, values, 0, is_large, out);
}

/* Many columns keep one value for long stretches. If all of `values` equal the value before them,
 * this adds their indexes without any hashing. */
static bool continue_run(const struct dictionary *dictionary, struct view values, uint32_t width,
                         struct indexes *out)
{
    if (!out->count)
        return false;
    uint16_t index = *vec_last(out);
    size_t size = plain_size(values.data, width);
    if (!is_entry(dictionary_entry(dictionary, index, width), values.data, size) ||
        !view_starts(values, view_after(values, size)))
        return false;
    size_t count = values.len / size;
    vec_reserve(out, count + RUN_STEP);
    uint16_t *indexes = out->items + out->count;
    for (size_t done = 0; done < count; done += RUN_STEP)
        for (size_t i = 0; i < RUN_STEP; i++)
            indexes[done + i] = index;
    out->count += count;
    return true;
}

struct view dictionary_encode(struct dictionary *dictionary, struct view values, uint32_t width,
                              uint32_t max_entries, struct indexes *out)
{
    dictionary->max_entries = max_entries;
    if (values.len && !dictionary->buckets)
        grow(dictionary, width);
    for (bool has_room = true; has_room && values.len;) {
        if (continue_run(dictionary, values, width, out))
            return view_after(values, values.len);
        has_room = dictionary->mask < CACHED_BUCKETS
                       ? encode_by_width(dictionary, &values, width, false, out)
                       : encode_by_width(dictionary, &values, width, true, out);
    }
    return values;
}

void dictionary_decode(const struct dictionary *dictionary, const struct indexes *indexes,
                       uint32_t width, struct buf *out)
{
    VEC_EACH (index, indexes) {
        const char *entry = dictionary_entry(dictionary, *index, width);
        plain_add(out, entry, plain_size(entry, width));
    }
}

void dictionary_decode_distinct(const struct dictionary *dictionary, const struct indexes *indexes,
                                uint32_t width, struct buf *out)
{
    bool *is_used = xcalloc(dictionary->count, sizeof *is_used);
    const uint16_t *items = indexes->items;
    for (size_t i = 0, unused = dictionary->count; i < indexes->count && unused; i++) {
        unused -= !is_used[items[i]];
        is_used[items[i]] = true;
    }
    for (size_t i = 0; i < dictionary->count; i++)
        if (is_used[i]) {
            const char *entry = dictionary_entry(dictionary, i, width);
            plain_add(out, entry, plain_size(entry, width));
        }
    free(is_used);
}

void dictionary_freeze(struct dictionary *dictionary)
{
    free(dictionary->buckets);
    dictionary->buckets = NULL;
    dictionary->mask = 0;
    vec_release(&dictionary->offsets);
}

size_t dictionary_memory(const struct dictionary *dictionary)
{
    return dictionary->mask * sizeof(struct dictionary_bucket) +
           dictionary->offsets.capacity * sizeof(uint32_t) + dictionary->plain.capacity;
}
