#include "loader/erasure/unmatched.h"

#include "base/json_members.h"

struct search {
    const struct person_fields *fields;
    struct map unseen;
};

/* A table that ignores case may print a name with other capitals than its `columns` gave. */
static const json_t *member_named(const json_t *object, struct view name)
{
    const json_t *member = json_object_getn(object, name.data, name.len), *each;
    if (member)
        return member;
    const char *key;
    json_object_foreach ((json_t *)object, key, each)
        if (view_is_word(name, key))
            return each;
    return NULL;
}

/* `path` leads from `json` on, through arrays too. It is VIEW_NONE at its end. */
static void note_values(struct map *unseen, const json_t *json, struct view path)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        note_values(unseen, json_array_get(json, i), path);
    struct view name;
    if (json_is_object(json) && view_split(&path, '.', &name)) {
        note_values(unseen, member_named(json, name), path);
    } else if (json_is_string(json)) {
        struct view text = json_view(json);
        json_t *quoted = quoted_person(text);
        map_remove(unseen, text);
        if (quoted)
            map_remove(unseen, view_of(json_string_value(quoted)));
        json_decref(quoted);
    } else if (json_is_integer(json)) {
        char *digits = xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(json));
        map_remove(unseen, view_of(digits));
        free(digits);
    }
}

static bool note_row(void *context, struct view text)
{
    struct search *search = context;
    json_t *row = json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
    VEC_EACH (named, search->fields)
        note_values(&search->unseen, row, view_of(named->path));
    json_decref(row);
    return search->unseen.count;
}

enum status find_unmatched(struct warehouse *table, const struct person_fields *fields,
                           const char *where, const struct erasure_values *values,
                           struct strings *out, struct error *err)
{
    struct search search = {.fields = fields};
    VEC_EACH (value, &values->texts)
        map_put(&search.unseen, view_of(*value), &search);
    struct buf columns = BUF_INIT;
    VEC_EACH (named, fields)
        buf_printf(&columns, "%s%s", columns.len ? "," : "", named->column->name);
    struct scan_request request = {buf_string(&columns), where, .limit = -1, .emit = note_row,
                                   .context = &search};
    enum status status = table->ops->scan(table, &request, err);
    for (size_t i = 0; i < values->texts.count; i++)
        if (map_get(&search.unseen, view_of(values->texts.items[i])))
            vec_push(out, values->places.items[i]);
    buf_release(&columns);
    map_release(&search.unseen, NULL);
    return status;
}
