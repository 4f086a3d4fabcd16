#include "warehouse/lake/recovery_columns.h"

#include "schemas/types/layout.h"
#include "schemas/types/names.h"

const struct field *columns_where(struct arena *arena, const struct field *columns,
                                  column_test *test, const void *context)
{
    static const struct field none = {.name = "", .type = TYPE_STRUCT};
    VEC(const struct field *) passed = {0};
    for (size_t i = 0; i < columns->child_count; i++)
        if (test(context, columns->children[i]))
            vec_push(&passed, columns->children[i]);
    if (!passed.count) /* As for most files, whose lists then take no memory. */
        return &none;
    struct field *part = field_clone(arena, columns);
    part->children = arena_copy(arena, passed.items, passed.count * sizeof *passed.items);
    part->child_count = passed.count;
    vec_release(&passed);
    return part;
}

static bool has_recovery_name(const void *context, const struct field *column)
{
    (void)context;
    return is_recovery_column(column->name);
}

const struct field *recovery_columns_in(struct arena *arena, const struct field *columns)
{
    return columns_where(arena, columns, has_recovery_name, NULL);
}

struct map schema_column_places(struct arena *arena, const struct field *columns,
                                int64_t (*number_of)(const struct field *column))
{
    struct map places = MAP_INIT;
    for (int64_t i = 0; i < (int64_t)columns->child_count; i++) {
        if (!column_name_parse(columns->children[i]->name, &(struct column_name){0}))
            continue;
        int64_t number = number_of(columns->children[i]);
        map_put(&places, VIEW_OF_OBJECT(number), arena_copy(arena, &i, sizeof i));
    }
    return places;
}

bool live_file_may_hold(const struct live_file *file, const struct field *column)
{
    return !file->recovery_columns || !is_recovery_column(column->name) ||
           field_child(file->recovery_columns, column->name);
}

const struct field *find_dropped_column(const struct field *then, const struct field *now)
{
    for (size_t i = 0; then != now && i < then->child_count; i++) {
        const struct field *column = then->children[i];
        /* A column has mostly kept its place, which saves searching a wide table. */
        const struct field *present =
            i < now->child_count && !strcmp(now->children[i]->name, column->name)
                ? now->children[i]
                : field_child(now, column->name);
        struct column_name name;
        if ((!present || present->id != column->id) && column_name_parse(column->name, &name) &&
            name.kind != PLACEMENT_MAIN)
            return column;
    }
    return NULL;
}
