#include "transform/entity_cache.h"

#include <stdatomic.h>

/* Casting an entity again is faster than fetching it from main memory, so the cache is small enough
 * to stay in the processor's. */
enum { SLOT_COUNT = 1 << 11, MAX_CACHE_BYTES = 512 << 10 };
/* A shorter entity is cast as fast as it is looked up. */
enum { MIN_TEXT_BYTES = 64, MAX_TEXT_BYTES = 8192 };
enum { CACHE_LINE_BYTES = 64 };

struct cache_slot {
    uint32_t tag; /* Of the hash that was last seen here. */
    bool was_hit; /* Lets the entry survive one collision. */
    void *entry;
};

struct cache_slots {
    struct cache_slot entities[SLOT_COUNT], fields[SLOT_COUNT];
};

/* Guesses an entity's data without lexing it: up to the first "}}" before a comma or a bracket. A
 * wrong guess is harmless, because the cache takes in only text that proves to be one object. */
static struct view guess_data(const struct lexer *lexer)
{
    struct view rest = view_head(view_between(lexer->at, lexer->end), MAX_TEXT_BYTES);
    if (rest.len < MIN_TEXT_BYTES || rest.data[0] != '{')
        return VIEW_NONE;
    const char *end = rest.data + rest.len;
    for (const char *at = rest.data; (at = memchr(at, '}', (size_t)(end - at)));) {
        struct view after = view_between(++at, end);
        if (view_starts(after, VIEW("}]")) || view_starts(after, VIEW("},{")))
            return view_between(rest.data, at);
    }
    return VIEW_NONE;
}

/* Hashes Fletcher's two running sums, which is much faster than hashing the text. A collision
 * only costs a miss. */
static uint64_t hash_data(struct view text)
{
    word_pair sum = word_pair_at(text.data + text.len - sizeof sum), sum_of_sums = {text.len};
#pragma GCC unroll 4
    for (size_t at = 0; at < text.len - sizeof sum; at += sizeof sum) {
        sum += word_pair_at(text.data + at);
        sum_of_sums += sum;
    }
    word_pair sums[] = {sum, sum_of_sums};
    return hash_view(VIEW_OF_OBJECT(sums));
}

/* Returns NULL for data that does not fit, and for data that needs more than its cells. */
static struct cached_entity *take_in(struct entity_cache *cache, const struct plan *plan,
                                     struct caster *caster, struct view text)
{
    static atomic_uint_fast64_t last_identity;
    struct builder *own = &cache->builder, *row = caster->builder;
    struct arena mark = own->scratch;
    text = arena_view(&own->scratch, text);
    text_index_build(&cache->index, text);
    struct lexer lexer = lexer_over(&cache->index, text);
    lexer.depth = JSON_MAX_DEPTH / 2; /* What fits here fits wherever an event has the entity. */
    own->cells.count = 0;
    caster->builder = own;
    bool fits = cast_data(caster, &lexer, plan->cast) && lex_finish(&lexer);
    struct drops drops = caster->drops;
    caster->builder = row;
    caster->drops = (struct drops){0};
    if (!fits || lexer.lone_surrogates || (drops.count && plan->undeclared != UNDECLARED_DROP)) {
        arena_rewind(&own->scratch, mark);
        return NULL;
    }
    if (plan->cast->type == TYPE_STRUCT)
        own->cells.items[0].identity = ++last_identity;
    size_t cell_bytes = own->cells.count * sizeof(struct cell);
    struct cached_entity *entity = arena_alloc(&own->scratch, sizeof *entity + cell_bytes);
    *entity = (struct cached_entity){plan, text, false, drops, own->cells.count};
    memcpy(entity->cells, own->cells.items, cell_bytes);
    cache->bytes += text.len + sizeof *entity + cell_bytes;
    return entity;
}

static struct cache_slots *slots_of(struct entity_cache *cache)
{
    if (unlikely(!cache->slots))
        cache->slots = xcalloc(1, sizeof *cache->slots);
    return cache->slots;
}

/* Returns the slot of text that was probably seen before. Otherwise notes it, and returns NULL. */
static struct cache_slot *find_slot(struct cache_slot slots[SLOT_COUNT], struct view text,
                                    uint64_t salt)
{
    if (text.len < MIN_TEXT_BYTES || text.len > MAX_TEXT_BYTES)
        return NULL;
    uint64_t hash = hash_data(text) ^ salt;
    struct cache_slot *slot = &slots[hash % SLOT_COUNT];
    uint32_t tag = (uint32_t)(hash >> 32);
    if (slot->tag == tag)
        return slot;
    if (slot->was_hit)
        slot->was_hit = false;
    else
        *slot = (struct cache_slot){.tag = tag};
    return NULL;
}

/* Returns `is_hit`. */
static bool score(struct cache_slot *slot, uint32_t *debt, bool is_hit)
{
    if (is_hit) {
        slot->was_hit = true;
        *debt -= *debt > 0;
    } else {
        *debt += 2;
    }
    return is_hit;
}

struct cached_entity *entity_cache_find(struct entity_cache *cache, struct known_schema *schema,
                                        struct caster *caster, const struct lexer *lexer)
{
    struct view text = guess_data(lexer);
    struct cache_slot *slot = find_slot(slots_of(cache)->entities, text, schema->uri_hash);
    struct cached_entity *entity = slot ? slot->entry : NULL;
    if (score(slot, &schema->cache_debt,
              entity && entity->plan == schema->plan && view_equal(entity->text, text)))
        return entity;
    if (!slot || cache->bytes >= MAX_CACHE_BYTES)
        return NULL;
    return slot->entry = take_in(cache, schema->plan, caster, text);
}

struct cache_slot *entity_cache_expect_field(struct entity_cache *cache, struct view text)
{
    if (!cache_is_worth_asking(&cache->field_debt))
        return NULL;
    struct cache_slot *slot = find_slot(slots_of(cache)->fields, text, 0);
    if (!slot)
        score(NULL, &cache->field_debt, false);
    /* The field's entities and its text nearly always follow it in the arena. */
    for (size_t at = 0; slot && slot->entry && at < text.len; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)slot->entry + at);
    return slot;
}

const struct cached_field *entity_cache_find_field(struct entity_cache *cache,
                                                   struct cache_slot *slot,
                                                   const struct cached_field *wanted)
{
    const struct cached_field *field = slot->entry;
    bool is_hit = field && field->plan_age == wanted->plan_age &&
                  field->is_valid >= wanted->is_valid && view_equal(field->text, wanted->text);
    return score(slot, &cache->field_debt, is_hit) ? field : NULL;
}

void entity_cache_keep_field(struct entity_cache *cache, struct cache_slot *slot,
                             const struct cached_field *field)
{
    if (cache->bytes >= MAX_CACHE_BYTES)
        return;
    struct arena *arena = &cache->builder.scratch;
    size_t list_bytes = field->count * sizeof *field->entities;
    struct cached_field *copy = slot->entry = arena_copy(arena, field, sizeof *field);
    copy->entities = arena_copy(arena, field->entities, list_bytes);
    copy->text = arena_view(arena, field->text);
    cache->bytes += sizeof *field + list_bytes + field->text.len;
}

void entity_cache_make_room(struct entity_cache *cache)
{
    if (likely(cache->bytes < MAX_CACHE_BYTES))
        return;
    /* The tags stay, so text that is still in use is taken in again at its next sight. */
    for (size_t i = 0; i < SLOT_COUNT; i++)
        cache->slots->entities[i].entry = cache->slots->fields[i].entry = NULL;
    arena_reset(&cache->builder.scratch);
    cache->bytes = 0;
}

void entity_cache_release(struct entity_cache *cache)
{
    free(cache->slots);
    vec_release(&cache->builder.cells);
    arena_release(&cache->builder.scratch);
    text_index_release(&cache->index);
}
