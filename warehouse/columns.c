#include "warehouse/columns.h"

enum status columns_select(struct arena *arena, const struct field *all, const char *names,
                           const struct field **out, struct error *err)
{
    *out = all;
    if (!names)
        return STATUS_OK;
    const struct field **chosen = arena_new(arena, const struct field *, all->child_count);
    struct field *root = field_clone(arena, all);
    root->children = chosen;
    root->child_count = 0;
    for (struct view name, rest = view_of(names); view_split(&rest, ',', &name);) {
        const char *text = arena_string(arena, view_trim(name));
        const struct field *column = field_child(all, text);
        if (!column) {
            error_set(err, "the table has no column '%s'", text);
            error_hint(err, "'firn describe' lists the columns");
            return STATUS_USAGE;
        }
        if (!field_child(root, text))
            chosen[root->child_count++] = column;
    }
    *out = root;
    return STATUS_OK;
}

enum status columns_check_fillable(const struct field *columns, const struct field *ours,
                                   struct error *err)
{
    for (size_t i = 0; ours && i < columns->child_count; i++) {
        const struct field *column = columns->children[i];
        if (column->required && !field_child(ours, column->name)) {
            error_set(err, "it requires the column '%s', which events do not have", column->name);
            error_hint(err, "make that column optional, or load into another table");
            return STATUS_SETUP;
        }
    }
    return STATUS_OK;
}

const struct field *without_children(struct arena *arena, const struct field *field)
{
    struct field *empty = field_clone(arena, field);
    empty->child_count = 0;
    return empty;
}
