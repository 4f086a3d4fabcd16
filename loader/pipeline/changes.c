#include "loader/pipeline/changes.h"

#include "schemas/types/layout.h"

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
            struct buf type = BUF_INIT;
            buf_add_type(&type, child);
            bool is_column = parent_len == 0;
            vec_push(changes,
                     (struct change){xstrdup(buf_string(path)), buf_detach(&type), is_column,
                                     is_column && is_recovery_column(child->name)});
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
    buf_release(&path);
}

void changes_take(struct changes *into, struct changes *from)
{
    VEC_EACH (change, from)
        vec_push(into, *change);
    vec_release(from);
}

void changes_release(struct changes *changes)
{
    VEC_EACH (change, changes) {
        free(change->path);
        free(change->type);
    }
    vec_release(changes);
}
