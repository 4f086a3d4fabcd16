#include "schemas/types/cast.h"

#include "base/map.h"

#include <stdio.h>

/* Fields mostly have the same order in every version, which spares a wide struct the search. */
static const struct field *child_of(const struct field *parent, const struct field *namesake,
                                    size_t likely_place)
{
    if (parent && likely_place < parent->child_count &&
        !strcmp(parent->children[likely_place]->name, namesake->name))
        return parent->children[likely_place];
    return parent ? field_child(parent, namesake->name) : NULL;
}

static struct cast_key key_for(struct view name, const struct cast *parent, size_t child,
                               bool is_tentative)
{
    const struct cast *cast = &parent->children[child];
    struct cast_key key = {
        .is_tentative = is_tentative,
        .required = cast->required,
        .type = cast->type,
        .handle = cast->handle,
        .seen_word = (uint32_t)(child / 64),
        .seen_bit = UINT64_C(1) << child % 64,
        .child = cast,
        .name = name,
    };
    bool is_plain = name.len + strlen("\"\":") < sizeof key.spelling;
    for (size_t i = 0; is_plain && i < name.len; i++)
        is_plain = (unsigned char)name.data[i] >= ' ' && !strchr("\"\\", name.data[i]);
    if (is_plain)
        key.spelling_len =
            (uint8_t)snprintf(key.spelling, sizeof key.spelling, "\"%.*s\":", VIEW_ARG(name));
    return key;
}

static void index_keys(struct arena *arena, struct cast *cast)
{
    size_t slot_count = 1;
    while (slot_count < cast->key_count * 4) /* Sparse, so that most look-ups need one probe. */
        slot_count *= 2;
    const struct cast_key **slots = arena_new(arena, const struct cast_key *, slot_count);
    cast->slots = slots;
    cast->slot_mask = slot_count - 1;
    for (size_t k = 0; k < cast->key_count; k++) {
        uint64_t i = hash_view(cast->keys[k].name);
        while (slots[i & cast->slot_mask])
            i++;
        slots[i & cast->slot_mask] = &cast->keys[k];
    }
}

static void compile_keys(struct arena *arena, struct cast *cast, const struct field *own)
{
    size_t count = 0;
    for (size_t i = 0; i < cast->child_count; i++)
        count += cast->children[i].field->key_count;
    struct cast_key *keys = arena_new(arena, struct cast_key, count), *next = keys;
    struct map own_keys = MAP_INIT;
    for (size_t i = 0; own && i < own->child_count; i++)
        for (size_t k = 0; k < own->children[i]->key_count; k++)
            map_put(&own_keys, own->children[i]->keys[k], keys);

    for (size_t i = 0; i < cast->child_count; i++) {
        const struct cast *child = &cast->children[i];
        const struct field *merged = child->field, *mine = child_of(own, merged, i);
        for (size_t k = 0; mine && k < mine->key_count; k++)
            *next++ = key_for(mine->keys[k], cast, i, mine->is_tentative);
        /* Fields within an inherited struct are not marked as tentative. A value that does not fit
         * there drops the whole struct, through the struct's own key. */
        for (size_t k = 0; k < merged->key_count; k++)
            if (!map_get(&own_keys, merged->keys[k]))
                *next++ = key_for(merged->keys[k], cast, i, own != NULL);
        if (own ? mine && mine->takes_other_keys : merged->takes_other_keys)
            cast->others = child;
        else if (merged->key_count)
            cast->required_count += child->required;
        else if (!strcmp(merged->name, SCHEMA_VERSION_FIELD))
            cast->version = child;
    }
    map_release(&own_keys, NULL);
    cast->keys = keys;
    cast->key_count = (size_t)(next - keys);
    cast->needs_care = cast->others || cast->child_count > MAX_QUICK_FIELDS;
    index_keys(arena, cast);
}

/* A NUMERIC has fewer digits before the point than the widest decimals of schemas. */
static const struct field *within(struct arena *arena, const struct field *field,
                                  const struct field *stored)
{
    if (field->type != TYPE_DECIMAL || !stored)
        return field;
    struct field *narrowed = field_clone(arena, field);
    narrowed->precision = MIN(field->precision, stored->precision - stored->scale + field->scale);
    return narrowed;
}

static struct cast compile(struct arena *arena, const struct field *merged, const struct field *own,
                           const struct field *stored, bool legacy)
{
    struct cast *children = arena_new(arena, struct cast, merged->child_count);
    for (size_t i = 0; i < merged->child_count; i++) {
        const struct field *child = merged->children[i];
        children[i] =
            compile(arena, child, child_of(own, child, i), child_of(stored, child, i), legacy);
    }
    struct cast cast = {
        .type = merged->type == TYPE_LIST && merged->holds_entries ? TYPE_MAP : merged->type,
        .handle = stored ? stored->handle : 0,
        .required = (own ? own : merged)->required,
        .is_required_by_table = stored && stored->required,
        .takes_anything = merged->type == TYPE_JSON || (legacy && merged->type == TYPE_STRING),
        .is_parsed_json = stored && stored->type == TYPE_JSON,
        .field = within(arena, merged, stored),
        .children = children,
        .child_count = merged->child_count,
    };
    if (merged->type == TYPE_STRUCT)
        compile_keys(arena, &cast, own);
    return cast;
}

struct cast *cast_compile(struct arena *arena, const struct field *merged, const struct field *own,
                          const struct field *stored, bool legacy)
{
    struct cast cast = compile(arena, merged, own, stored, legacy);
    return arena_copy(arena, &cast, sizeof cast);
}
