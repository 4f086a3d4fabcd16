#include "warehouse/iceberg/folded.h"

#include "base/hash.h"
#include "base/json_lexer.h"
#include "base/json_members.h"
#include "base/map.h"

#include <pthread.h>

#define TEXT_KEY "\n" /* No member of the specification is called that. */

static struct {
    pthread_mutex_t lock;
    struct map items; /* By the hash of their text. Holds a reference to each. */
    size_t sweep_at;  /* The count at which unused items are next let go. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct view folded_text(const json_t *item)
{
    return json_view(json_object_get(item, TEXT_KEY));
}

bool folded_mentions(const json_t *item, struct view bytes)
{
    struct view text = folded_text(item);
    return text.data && memmem(text.data, text.len, bytes.data, bytes.len);
}

json_t *unfold(const json_t *item)
{
    struct view text = folded_text(item);
    return text.data ? json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL)
                     : json_incref((json_t *)item);
}

/* Drops the items that only the pool refers to. */
static void sweep_pool(void)
{
    enum { MIN_GROWTH = 1000 };
    struct map used = MAP_INIT;
    json_t *item;
    for (size_t cursor = 0; (item = map_next(&pool.items, &cursor));) {
        uint64_t hash = hash_view(folded_text(item));
        if (__atomic_load_n(&item->refcount, __ATOMIC_ACQUIRE) > 1)
            map_put(&used, VIEW_OF_OBJECT(hash), item);
        else
            json_decref(item);
    }
    map_release(&pool.items, NULL);
    pool.items = used;
    pool.sweep_at = used.count + used.count / 4 + MIN_GROWTH;
}

static json_t *folded_new(const struct text_index *index, struct view text)
{
    struct lexer lexer = lexer_over(index, text);
    json_t *item = xcheck(json_object());
    for (bool more = lex_first(&lexer, '{'); more; more = lex_next(&lexer, '}')) {
        struct view key = lex_key(&lexer, NULL);
        int64_t number;
        if (parse_int64(lex_skip(&lexer), &number))
            json_object_setn_new_nocheck(item, key.data, key.len, json_integer(number));
    }
    json_object_set_new(item, TEXT_KEY, xcheck(json_stringn_nocheck(text.data, text.len)));
    return item;
}

/* `text` is a well-formed object within the indexed text. */
static json_t *find_or_fold(const struct text_index *index, struct view text)
{
    uint64_t hash = hash_view(text);
    pthread_mutex_lock(&pool.lock);
    json_t *item = map_get(&pool.items, VIEW_OF_OBJECT(hash));
    if (!item || !view_equal(folded_text(item), text)) {
        json_decref(item);
        item = folded_new(index, text);
        map_put(&pool.items, VIEW_OF_OBJECT(hash), item);
    }
    json_incref(item);
    if (pool.items.count >= pool.sweep_at)
        sweep_pool();
    pthread_mutex_unlock(&pool.lock);
    return item;
}

json_t *fold(json_t *item)
{
    if (!json_is_object(item) || folded_text(item).data)
        return json_incref(item);
    char *text = json_text(item);
    struct text_index index = {0};
    text_index_build(&index, view_of(text));
    json_t *folded = find_or_fold(&index, index.text);
    text_index_release(&index);
    free(text);
    return folded;
}

/* Each of these gives NULL, or leaves a problem in the lexer, if the text is malformed. */

static json_t *read_whole(struct lexer *lexer)
{
    struct view text = lex_skip(lexer);
    json_t *value = lexer->problem ? NULL : json_loadb(text.data, text.len, JSON_DECODE_ANY, NULL);
    if (!value)
        lex_reject(lexer, "jansson refuses a value");
    return value;
}

static json_t *read_item(struct lexer *lexer)
{
    if (lex_peek(lexer) != '{')
        return read_whole(lexer);
    struct view text = lex_skip(lexer);
    return lexer->problem ? NULL : find_or_fold(lexer->index, text);
}

static json_t *read_list(struct lexer *lexer)
{
    json_t *list = json_array();
    for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']'))
        json_array_append_new(list, read_item(lexer));
    return list;
}

static json_t *read_object(struct lexer *lexer, struct arena *arena)
{
    json_t *object = json_object();
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct view key = lex_key(lexer, arena);
        char opening = lex_peek(lexer);
        bool is_list = view_is(key, "snapshots") || view_is(key, "snapshot-log");
        json_t *value = opening == '[' && is_list                    ? read_list(lexer)
                        : opening == '{' && view_is(key, "metadata") ? read_object(lexer, arena)
                                                                     : read_whole(lexer);
        json_object_setn_new(object, key.data, key.len, value);
    }
    return object;
}

json_t *folded_parse(struct view text)
{
    struct arena arena = ARENA_INIT;
    struct text_index index = {0};
    text_index_build(&index, text);
    struct lexer lexer = lexer_over(&index, text);
    json_t *object = text_index_is_utf8(&index) ? read_object(&lexer, &arena) : NULL;
    if (!lex_finish(&lexer)) {
        json_decref(object);
        object = NULL;
    }
    text_index_release(&index);
    arena_release(&arena);
    return object;
}
