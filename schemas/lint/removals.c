/* Finds the properties that an older schema declares and a newer one does not. */
#include "schemas/lint/narrowing.h"

enum { MAX_DEPTH = 200 };

struct search {
    struct arena *arena;
    struct narrowings *out;
    struct map compared;
    struct buf path;
    int depth;
};

static bool declares(const struct data_place *place, const struct node *property)
{
    return map_get(&place->declarations, property->key);
}

static void add_without_prose(struct buf *out, const struct node *schema)
{
    out->len = 0;
    buf_add_canonical(out, schema, (const char *const[]){"description", "title", NULL});
}

/* Indexes the properties that only `is` declares by their schemas. If several have the same schema,
 * its entry is `is` itself, which marks it as ambiguous. */
static void index_added(const struct data_place *was, const struct data_place *is, struct map *out)
{
    struct buf schema = BUF_INIT;
    VEC_EACH (property, &is->properties) {
        if (declares(was, property->node))
            continue;
        add_without_prose(&schema, property->node);
        map_put(out, buf_view(&schema), map_get(out, buf_view(&schema)) ? (void *)is : property);
    }
    buf_release(&schema);
}

/* The path ends in the removed property. It counts as renamed if exactly one new property has the
 * same schema. */
static void report(struct search *search, const struct node *removed, const struct data_place *is,
                   struct map *added)
{
    struct buf schema = BUF_INIT;
    add_without_prose(&schema, removed);
    const struct spot *successor = map_remove(added, buf_view(&schema));
    struct spot spot = place_keyword(is, "properties");
    const char *change = "was removed";
    if (successor && successor != (const void *)is) {
        spot = *successor;
        change = arena_printf(search->arena, "seems renamed to '%.*s'", VIEW_ARG(spot.node->key));
    }
    vec_push(search->out, (struct narrowing){
                              .spot = spot.node ? spot : is->spot,
                              .message = arena_printf(search->arena, "'%s' %s",
                                                      buf_string(&search->path), change),
                              .identity = removed->key,
                          });
    buf_release(&schema);
}

/* If the value is no longer an object at all, other checks report its new type. */
static bool may_be_object(const struct data_place *place)
{
    const struct node *type = place_keyword(place, "type").node;
    return place->properties.count || !node_is(type, NODE_STRING) ||
           type_named(type) == ADMITS_OBJECT;
}

static void compare(struct search *search, struct data_place was, struct data_place is);

static void compare_properties(struct search *search, struct data_place *was, struct data_place *is)
{
    place_list_properties(was);
    place_list_properties(is);
    if (!may_be_object(is))
        return;
    struct map added = MAP_INIT;
    size_t path_len = search->path.len;
    index_added(was, is, &added);
    VEC_EACH (property, &was->properties) {
        struct view key = property->node->key;
        buf_printf(&search->path, "%s%.*s", path_len ? "." : "", VIEW_ARG(key));
        if (declares(is, property->node))
            compare(search, place_of_property(was, key), place_of_property(is, key));
        else if (search->out->count < MAX_VIOLATIONS)
            report(search, property->node, is, &added);
        search->path.len = path_len;
    }
    map_release(&added, NULL);
}

/* The place's subschema, or if that is nothing but a `$ref`, its target. */
static const struct subschema *substance(const struct data_place *place)
{
    const struct subschema *first = place->parts.items[0];
    bool only_refers = first->ref.target && first->node->count == 1;
    return only_refers ? first->ref.target : first;
}

/* References can multiply a schema's size, so each pair of subschemas is compared only once.
 * The last parts tell places apart that only begin alike. */
static bool is_new_pair(struct search *search, const struct data_place *was,
                        const struct data_place *is)
{
    const struct subschema *pair[] = {substance(was), *vec_last(&was->parts), substance(is),
                                      *vec_last(&is->parts)};
    if (map_get(&search->compared, VIEW_OF_OBJECT(pair)))
        return false;
    map_put(&search->compared, VIEW_OF_OBJECT(pair), search);
    return true;
}

/* Releases both places. */
static void compare(struct search *search, struct data_place was, struct data_place is)
{
    static const char *const steps[][2] = {{"items", "[]"}, {"additionalProperties", ".*"}};
    if (was.parts.count && is.parts.count && !is.is_incomplete && search->depth < MAX_DEPTH &&
        is_new_pair(search, &was, &is)) {
        size_t path_len = search->path.len;
        search->depth++;
        compare_properties(search, &was, &is);
        for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
            buf_add_string(&search->path, steps[i][1]);
            compare(search, place_under(&was, steps[i][0]), place_under(&is, steps[i][0]));
            search->path.len = path_len;
        }
        search->depth--;
    }
    place_release(&was);
    place_release(&is);
}

void removals_find(const struct bundle *older, const struct bundle *newer, struct arena *arena,
                   struct narrowings *out)
{
    struct search search = {.arena = arena, .out = out};
    compare(&search, place_of_root(older), place_of_root(newer));
    map_release(&search.compared, NULL);
    buf_release(&search.path);
}
