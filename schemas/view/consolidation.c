#include "schemas/view/consolidation.h"

#include "schemas/types/names.h"

#include <stdlib.h>
#include <strings.h>

struct builder {
    struct arena *arena;
    int max_precision;
    bool in_legacy; /* The column in hand is a legacy one. */
};

/* A column of the table. */
struct member {
    const struct field *column;
    struct column_name name;
    size_t place;        /* Among the columns. */
    size_t family_place; /* Of its family's first column. */
};

static int whole_digits(const struct field *number)
{
    return number->type == TYPE_INT64   ? 19
           : number->type == TYPE_INT32 ? 10
                                        : number->precision - number->scale;
}

/* The type for the values of both. */
static struct field widened(struct field type, const struct field *other)
{
    if (type.type == TYPE_DOUBLE || other->type == TYPE_DOUBLE)
        return (struct field){.type = TYPE_DOUBLE};
    if (type.type != TYPE_DECIMAL && other->type != TYPE_DECIMAL)
        return (struct field){.type = other->type == TYPE_INT64 ? TYPE_INT64 : type.type,
                              .precision = MAX(type.precision, other->precision)};
    int scale = MAX(type.scale, other->scale);
    return (struct field){.type = TYPE_DECIMAL,
                          .precision = MAX(whole_digits(&type), whole_digits(other)) + scale,
                          .scale = scale};
}

static bool have_one_type(const struct field *a, const struct field *b)
{
    struct buf left = BUF_INIT, right = BUF_INIT;
    buf_add_type(&left, a);
    buf_add_type(&right, b);
    bool are_equal = view_equal(buf_view(&left), buf_view(&right));
    buf_release(&left);
    buf_release(&right);
    return are_equal;
}

static bool can_hold(const struct builder *builder, const struct consolidated *place,
                     const struct field *field)
{
    enum type type = place->type.type;
    /* A decimal would lose digits in a double. But legacy columns store every decimal as one. */
    if (type == TYPE_DECIMAL && field->type == TYPE_DOUBLE)
        return builder->in_legacy;
    if (type == TYPE_DOUBLE && field->type == TYPE_DECIMAL)
        return false;
    if (type_is_number(type) && type_is_number(field->type))
        return widened(place->type, field).precision <= builder->max_precision;
    if (type != field->type)
        return false;
    if (type == TYPE_LIST && place->children)
        return can_hold(builder, place->children, field->children[0]);
    return type != TYPE_MAP || have_one_type(place->feeds->field, field);
}

/* Adds the field of `feed`, which is copied, to the one of `*siblings` that can hold it. */
static void absorb(const struct builder *builder, struct consolidated **siblings, const char *name,
                   struct feed feed)
{
    const struct field *field = feed.field;
    while (*siblings &&
           (strcasecmp((*siblings)->origin, name) != 0 || !can_hold(builder, *siblings, field)))
        siblings = &(*siblings)->next;
    if (!*siblings) {
        *siblings = arena_new(builder->arena, struct consolidated, 1);
        **siblings = (struct consolidated){.type.type = field->type, .origin = name};
    }
    struct consolidated *place = *siblings;
    struct feed **last = &place->feeds;
    while (*last)
        last = &(*last)->next;
    *last = arena_copy(builder->arena, &feed, sizeof feed);
    place->type = widened(place->type, field);

    if (field->type == TYPE_STRUCT && feed.version) {
        static const struct field version = {SCHEMA_VERSION_FIELD, .type = TYPE_STRING};
        absorb(builder, &place->children, version.name,
               (struct feed){&version, *last, .version = feed.version});
    }
    for (size_t i = 0; i < field->child_count; i++)
        absorb(builder, &place->children, field->children[i]->name,
               (struct feed){field->children[i], *last,
                             .version = field->type == TYPE_LIST ? feed.version : NULL});
}

static bool is_taken(const struct consolidated *siblings, const char *name)
{
    while (siblings && (!siblings->type.name || strcasecmp(siblings->type.name, name) != 0))
        siblings = siblings->next;
    return siblings;
}

/* As "price__string", "tags__int64_list" or "total__decimal_18_2". */
static const char *name_apart(struct arena *arena, const struct consolidated *siblings,
                              const struct consolidated *place)
{
    struct buf type = BUF_INIT, name = BUF_INIT;
    const struct consolidated *item = place;
    int lists = 0;
    for (; item->type.type == TYPE_LIST && item->children; item = item->children)
        lists++;
    buf_add_type_name(&type, &item->type);
    buf_printf(&name, "%s__", place->origin);
    for (const char *at = buf_string(&type); *at && *at != ')'; at++)
        buf_add_char(&name, strchr("(, ", *at) ? '_' : *at);
    while (lists--)
        buf_add_string(&name, "_list");
    while (is_taken(siblings, buf_string(&name)))
        buf_add_char(&name, '_');
    const char *result = arena_string(arena, buf_view(&name));
    buf_release(&name);
    buf_release(&type);
    return result;
}

/* The first field with each name keeps that name. Only then do the others get made-up names, so a
 * made-up name never displaces a real one. */
static void give_names(struct arena *arena, struct consolidated *siblings)
{
    for (struct consolidated *place = siblings; place; place = place->next)
        if (!is_taken(siblings, place->origin))
            place->type.name = place->origin;
    for (struct consolidated *place = siblings; place; place = place->next) {
        if (!place->type.name)
            place->type.name = name_apart(arena, siblings, place);
        give_names(arena, place->children);
    }
}

static bool says_version(const struct field *column)
{
    return column->type == TYPE_LIST && field_child(column->children[0], SCHEMA_VERSION_FIELD);
}

static struct column_name name_of(const struct field *column)
{
    struct column_name name;
    /* Legacy entities have no version, so there the numbers belong to the schema's name. */
    if (column_name_parse(column->name, &name) &&
        !(name.kind == PLACEMENT_LEGACY && says_version(column)))
        return name;
    return (struct column_name){.kind = PLACEMENT_MAIN, .family = view_of(column->name)};
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    if (a->family_place != b->family_place)
        return COMPARE(a->family_place, b->family_place);
    if (a->name.kind != b->name.kind)
        return COMPARE(a->name.kind, b->name.kind);
    int order = version_compare(a->name.version, b->name.version);
    return order ? order : COMPARE(a->place, b->place);
}

const struct consolidated *consolidate(struct arena *arena, const struct field *columns,
                                       int max_precision)
{
    struct member *members = arena_new(arena, struct member, columns->child_count);
    for (size_t i = 0; i < columns->child_count; i++) {
        members[i] = (struct member){columns->children[i], name_of(columns->children[i]), i, 0};
        while (!view_equal(members[members[i].family_place].name.family, members[i].name.family))
            members[i].family_place++;
    }
    qsort(members, columns->child_count, sizeof *members, compare_members);

    struct builder builder = {arena, .max_precision = max_precision};
    struct consolidated *first = NULL;
    for (size_t i = 0; i < columns->child_count; i++) {
        const struct column_name *name = &members[i].name;
        struct feed feed = {.field = members[i].column};
        builder.in_legacy = name->kind == PLACEMENT_LEGACY;
        if (builder.in_legacy && name->role == ROLE_ENTITY)
            feed.version = arena_printf(arena, VERSION_FORMAT, VERSION_ARG(name->version));
        absorb(&builder, &first, arena_string(arena, name->family), feed);
    }
    give_names(arena, first);
    return first;
}
