#include "loader/pipeline/changes.h"

#include "schemas/types/layout.h"

#include <stdio.h>

enum { MAX_RECOVERY_NAMES = 100 };

void census_take(struct census *census, const struct field *columns)
{
    census_release(census);
    census->counts = count_columns(columns);
    for (size_t i = columns->child_count, named = 0; i-- > 0;) {
        const struct field *column = columns->children[i];
        if (is_recovery_column(column->name) && named++ < MAX_RECOVERY_NAMES)
            buf_add(&census->recovery_names, column->name, strlen(column->name) + 1);
        size_t leaves = field_leaf_count(column);
        if (leaves > census->widest_leaves) {
            census->widest_leaves = leaves;
            snprintf(census->widest, sizeof census->widest, "%s", column->name);
        }
    }
}

void census_update(struct census *into, const struct census *from)
{
    if (!from->counts.leaves)
        return;
    census_release(into);
    *into = *from;
    into->recovery_names = BUF_INIT;
    buf_add_view(&into->recovery_names, buf_view(&from->recovery_names));
}

void census_release(struct census *census)
{
    buf_release(&census->recovery_names);
    *census = (struct census){0};
}

static struct change addition_of(const char *path, const struct field *field, bool is_column)
{
    struct buf type = BUF_INIT;
    buf_add_type(&type, field);
    return (struct change){xstrdup(path), buf_detach(&type), is_column,
                           is_column && is_recovery_column(field->name)};
}

static void find_below(struct changes *changes, struct buf *path, const struct field *before,
                       const struct field *after)
{
    size_t parent_len = path->len;
    for (size_t i = 0; before != after && i < after->child_count; i++) {
        const struct field *child = after->children[i], *old = field_child(before, child->name);
        if (after->type == TYPE_LIST)
            buf_add_string(path, "[]");
        else
            buf_printf(path, "%s%s", parent_len ? "." : "", child->name);
        if (old) {
            if (old->required && !child->required)
                vec_push(changes,
                         (struct change){xstrdup(buf_string(path)), .is_column = parent_len == 0});
            find_below(changes, path, old, child);
        } else {
            vec_push(changes, addition_of(buf_string(path), child, parent_len == 0));
        }
        path->len = parent_len;
    }
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct change *)left)->path, ((const struct change *)right)->path);
}

void changes_find(struct changes *changes, const struct field *before, const struct field *after)
{
    struct buf path = BUF_INIT;
    find_below(changes, &path, before, after);
    vec_sort(changes, compare_paths);
    census_take(&changes->after, after);
    buf_release(&path);
}

void changes_keep_columns_of(struct changes *changes, const struct field *columns)
{
    struct changes kept = {0};
    VEC_EACH (change, changes) {
        const struct field *column =
            change->is_column && change->type ? field_child(columns, change->path) : NULL;
        if (column)
            vec_push(&kept, addition_of(change->path, column, true));
    }
    changes_release(changes);
    *changes = kept;
}

void changes_take(struct changes *into, struct changes *from)
{
    VEC_EACH (change, from)
        vec_push(into, *change);
    vec_release(from);
    census_update(&into->after, &from->after);
    census_release(&from->after);
}

void changes_release(struct changes *changes)
{
    VEC_EACH (change, changes) {
        free(change->path);
        free(change->type);
    }
    vec_release(changes);
    census_release(&changes->after);
}
