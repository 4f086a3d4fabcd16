#include "loader/replay/key_extractor.h"

#include "loader/replay/guard.h"
#include "transform/plain.h"

struct key_extractor {
    const struct key_rules *key_rules;
    struct transformer *transformer;
    size_t field_count; /* Up to the last that it needs. */
    struct builder builder;
    struct buf scratch;
};

enum status key_rules_init(struct key_rules *out, const struct request *request,
                           const struct transform_rules *rules, const struct field *columns,
                           struct arena *arena, struct error *err)
{
    const char *name = atomic_fields[request->time_field].name;
    const struct field *time = field_child(columns, name);
    if (!time || !type_is_timestamp(time->type))
        return fail(err, STATUS_USAGE, "the table has no timestamp column '%s' for --time-column",
                    name);
    *out = (struct key_rules){.rules = rules,
                              .key_count = request->key_count,
                              .overwrites = request->strategy == STRATEGY_OVERWRITE};
    uint32_t last_handle = 0;
    for (size_t i = 0; i < request->key_count; i++) {
        const struct field *column = field_child(columns, request->key[i]);
        if (!column || !field_is_leaf(column))
            return fail(err, STATUS_USAGE, "the table has no plain column '%s' for --unique-key",
                        request->key[i]);
        struct field *own = field_clone(arena, column);
        own->handle = ++last_handle;
        out->key[i] = own;
        out->key_fields[i] = atomic_find(view_of(request->key[i]));
    }
    return STATUS_OK;
}

struct key_extractor *key_extractor_new(const struct key_rules *key_rules)
{
    struct key_extractor *extractor = xcalloc(1, sizeof *extractor);
    int last = MAX(key_rules->rules->placing_field, ATOMIC_EVENT_ID);
    for (size_t i = 0; i < key_rules->key_count; i++)
        last = MAX(last, key_rules->key_fields[i]);
    extractor->key_rules = key_rules;
    extractor->transformer = transformer_new(NULL, key_rules->rules, NULL, NULL);
    extractor->field_count = (size_t)last + 1;
    return extractor;
}

void key_extractor_free(struct key_extractor *extractor)
{
    if (!extractor)
        return;
    transformer_free(extractor->transformer);
    vec_release(&extractor->builder.cells);
    arena_release(&extractor->builder.scratch);
    buf_release(&extractor->scratch);
    free(extractor);
}

/* Values are cast as for the table, since "1.0" and "1" are one key there. */
static struct row_key key_of(struct key_extractor *extractor, const struct view *fields)
{
    const struct key_rules *key_rules = extractor->key_rules;
    struct builder *builder = &extractor->builder;
    if (lacks_naming_fields(key_rules->rules, fields))
        return (struct row_key){0};
    builder->cells.count = 0;
    arena_reset(&builder->scratch);
    for (size_t i = 0; i < key_rules->key_count; i++) {
        int field = key_rules->key_fields[i];
        if (fields[field].data ? !plain_cast_text(builder, key_rules->key[i], fields[field])
                               : atomic_fields[field].required)
            return (struct row_key){0};
    }
    struct row row = {.cells = builder->cells.items, .cell_count = builder->cells.count};
    return row_key_of(&row, key_rules->key, key_rules->key_count, &extractor->scratch);
}

int64_t key_extractor_run(struct key_extractor *extractor, const struct event *event,
                          int64_t previous_hour, struct row_key *key)
{
    int field = extractor->key_rules->rules->placing_field;
    const struct view *fields = transformer_peek(extractor->transformer, event,
                                                 key ? extractor->field_count : (size_t)field + 1);
    int64_t time;
    bool has_time =
        fields && fields[field].data && parse_timestamp(fields[field], TIME_ENRICHED, &time);
    if (key && has_time && extractor->key_rules->overwrites)
        *key = event_identity(fields[ATOMIC_EVENT_ID], time);
    else if (key)
        *key = (field ? has_time : fields != NULL) && extractor->key_rules->key_count
                   ? key_of(extractor, fields)
                   : (struct row_key){0};
    return has_time ? hour_of(time) : previous_hour;
}
