#include "loader/replay/placer.h"

#include "loader/replay/guard.h"
#include "transform/plain.h"

struct placer {
    const struct placing *placing;
    struct transformer *transformer;
    size_t field_count; /* Up to the last that it needs. */
    struct builder builder;
    struct buf scratch;
};

enum status placing_init(struct placing *out, const struct request *request,
                         const struct transform_rules *rules, const struct field *columns,
                         struct arena *arena, struct error *err)
{
    const char *name = atomic_fields[request->time_field].name;
    const struct field *time = field_child(columns, name);
    if (!time || (time->type != TYPE_TIMESTAMP && time->type != TYPE_LOCAL_TIMESTAMP))
        return fail(err, STATUS_USAGE, "the table has no timestamp column '%s' for --time-column",
                    name);
    *out = (struct placing){.rules = rules,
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

struct placer *placer_new(const struct placing *placing)
{
    struct placer *placer = xcalloc(1, sizeof *placer);
    int last = MAX(placing->rules->placing_field, ATOMIC_EVENT_ID);
    for (size_t i = 0; i < placing->key_count; i++)
        last = MAX(last, placing->key_fields[i]);
    placer->placing = placing;
    placer->transformer = transformer_new(NULL, placing->rules, NULL, NULL);
    placer->field_count = (size_t)last + 1;
    return placer;
}

void placer_free(struct placer *placer)
{
    if (!placer)
        return;
    transformer_free(placer->transformer);
    vec_release(&placer->builder.cells);
    arena_release(&placer->builder.scratch);
    buf_release(&placer->scratch);
    free(placer);
}

/* Values are cast as for the table, since "1.0" and "1" are one key there. */
static struct row_key key_of(struct placer *placer, const struct view *fields)
{
    const struct placing *placing = placer->placing;
    struct builder *builder = &placer->builder;
    if (lacks_naming_fields(placing->rules, fields))
        return (struct row_key){0};
    builder->cells.count = 0;
    arena_reset(&builder->scratch);
    for (size_t i = 0; i < placing->key_count; i++) {
        int field = placing->key_fields[i];
        if (fields[field].data ? !plain_cast_text(builder, placing->key[i], fields[field])
                               : atomic_fields[field].required)
            return (struct row_key){0};
    }
    struct row row = {.cells = builder->cells.items, .cell_count = builder->cells.count};
    return row_key_of(&row, placing->key, placing->key_count, &placer->scratch);
}

int64_t placer_place(struct placer *placer, const struct event *event, int64_t previous_hour,
                     struct row_key *key)
{
    int field = placer->placing->rules->placing_field;
    const struct view *fields = transformer_glance(placer->transformer, event,
                                                   key ? placer->field_count : (size_t)field + 1);
    int64_t time;
    bool has_time =
        fields && fields[field].data && parse_timestamp(fields[field], TIME_ENRICHED, &time);
    if (key && has_time && placer->placing->overwrites)
        *key = event_identity(fields[ATOMIC_EVENT_ID], time);
    else if (key)
        *key =
            has_time && placer->placing->key_count ? key_of(placer, fields) : (struct row_key){0};
    return has_time ? hour_of(time) : previous_hour;
}
