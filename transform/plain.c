#include "transform/plain.h"

#include "base/uuid.h"

static bool is_number(enum type type)
{
    return type == TYPE_INT32 || type == TYPE_INT64 || type == TYPE_DECIMAL || type_is_real(type);
}

static bool can_take(const struct field *column, const struct field *natural)
{
    return column->type == natural->type ||
           (column->type == TYPE_STRING && strcmp(column->name, LOAD_TSTAMP) != 0) ||
           (column->type == TYPE_LOCAL_TIMESTAMP && natural->type == TYPE_TIMESTAMP) ||
           (is_number(column->type) && is_number(natural->type));
}

static enum status refuse(const struct field *column, const struct field *natural,
                          struct error *err)
{
    struct buf types = BUF_INIT;
    buf_add_type_name(&types, column);
    buf_add_string(&types, ", which cannot take values of type ");
    buf_add_type_name(&types, natural);
    error_set(err, "the table's column '%s' is of type %s", column->name, buf_string(&types));
    error_hint(err, "rename that column, or load into another table");
    buf_release(&types);
    return STATUS_FATAL;
}

static const struct field *with_nullable(struct arena *arena, const struct field *table,
                                         const struct field *column)
{
    struct field *nullable = field_clone(arena, column);
    nullable->required = false;
    return field_with_child(arena, table, nullable);
}

enum status plain_complete(struct arena *arena, const struct dialect *dialect,
                           const struct field *table, const struct field **out, struct error *err)
{
    const struct field *naturals =
        dialect_declare(dialect, arena, atomic_columns(arena), NULL, true);
    *out = table;
    for (size_t i = 0; i < table->child_count; i++) {
        const struct field *column = table->children[i];
        const struct field *natural = field_child(naturals, column->name);
        if (natural && !can_take(column, natural))
            return refuse(column, natural, err);
        bool always_filled = natural && (natural->required || !strcmp(column->name, LOAD_TSTAMP));
        if (column->required && !always_filled)
            *out = with_nullable(arena, *out, column);
    }
    for (size_t i = 0; i < naturals->child_count; i++)
        if (!field_child(table, naturals->children[i]->name))
            *out = with_nullable(arena, *out, naturals->children[i]);
    return STATUS_OK;
}

void plain_columns_init(struct plain_columns *plain, const struct field *columns)
{
    for (size_t i = 0; i < ATOMIC_COUNT; i++) {
        const struct atomic *atomic = &atomic_fields[i];
        const struct field *column =
            atomic->type == TYPE_JSON ? NULL : field_child(columns, atomic->name);
        plain->fields[i] = column;
        plain->is_exact[i] = atomic->required;
        if (!column)
            continue;
        plain->targets[i] = (struct plain_target){column->handle, column->type};
        field_set_add(column->type == TYPE_STRING ? &plain->strings : &plain->parsed, i);
        if (atomic->required)
            field_set_add(&plain->required, i);
    }
    plain->load_tstamp = field_child(columns, LOAD_TSTAMP);
}

bool plain_cast_text(struct builder *builder, const struct field *column, struct view text)
{
    if (column->type == TYPE_STRING) {
        builder_add_text(builder, column->handle, text);
        return true;
    }
    if (column->type != TYPE_BOOLEAN)
        return builder_add_parsed(builder, column->handle, column->type, column, text,
                                  TIME_ENRICHED);
    bool value = view_is(text, "1") || view_is_word(text, "true");
    if (!value && !view_is(text, "0") && !view_is_word(text, "false"))
        return false;
    builder_add_integer(builder, column->handle, value);
    return true;
}

static COLD enum status unreadable(const struct plain_columns *plain, int field,
                                   struct failure *failure)
{
    const struct field *column = plain->fields[field];
    struct buf type = BUF_INIT;
    buf_add_type_name(&type, column);
    if (column->type == TYPE_TIMESTAMP)
        buf_add_string(&type, " (as in 2026-01-31 05:00:00, in the years 0001 to 9999)");
    if (!plain->is_exact[field])
        buf_add_string(&type,
                       "; 'unfitPlainFields = adjust' would round the value or make it null");
    enum status status =
        fail_field(failure, field, "'%s' does not fit %s", column->name, buf_string(&type));
    buf_release(&type);
    return status;
}

static COLD bool adjust(const struct plain_columns *plain, int field, struct view text,
                        struct builder *builder, struct adjustments *adjustments)
{
    const struct field *column = plain->fields[field];
    if (!plain->adjusts || plain->is_exact[field])
        return false;
    bool is_rounded =
        column->type == TYPE_DECIMAL &&
        builder_add_decimal(builder, column->handle, column, text, parse_rounded_decimal);
    vec_push(adjustments, (struct adjustment){atomic_fields[field].name, is_rounded});
    return true;
}

static struct field_set filled_fields(const struct envelope *envelope)
{
    if (likely(envelope->form == FORM_TSV))
        return envelope->filled;
    struct field_set filled = {0};
    for (size_t i = 0; i < ATOMIC_COUNT; i++)
        if (envelope->fields[i].data)
            field_set_add(&filled, i);
    return filled;
}

/* Reads a timestamp or a short whole number, without a look at the column's field. */
static ALWAYS_INLINE bool parse_usual(enum type type, struct view text, int64_t *value)
{
    enum { SAFE_INT32_DIGITS = 9 };
    if (type == TYPE_TIMESTAMP)
        return parse_timestamp(text, TIME_ENRICHED, value);
    return (type == TYPE_INT32 || type == TYPE_INT64) && text.len &&
           text.len <= SAFE_INT32_DIGITS && few_leading_digits(text, value) == text.len;
}

/* `cells` has room for all fields. */
static void add_strings(const struct plain_columns *plain, const struct view *fields,
                        const struct field_set *filled, struct cells *cells)
{
    struct cell *next = cells->items + cells->count;
    for (size_t word = 0; word < ARRAY_LEN(filled->words); word++) {
        uint64_t due = filled->words[word] & plain->strings.words[word];
        for (; due; due &= due - 1) {
            size_t i = word * 64 + (unsigned)__builtin_ctzll(due);
            *next++ = (struct cell){plain->targets[i].handle, (uint32_t)fields[i].len,
                                    .bytes = fields[i].data};
        }
    }
    cells->count = (size_t)(next - cells->items);
}

enum status plain_cast(const struct plain_columns *plain, const struct envelope *envelope,
                       struct builder *builder, struct adjustments *adjustments,
                       struct failure *failure)
{
    adjustments->count = 0;
    struct cells *cells = &builder->cells;
    vec_reserve(cells, ATOMIC_COUNT);
    struct field_set filled = filled_fields(envelope);
    for (int word = 0; word < (int)ARRAY_LEN(filled.words); word++) {
        uint64_t due = (filled.words[word] & plain->parsed.words[word]) |
                       (~filled.words[word] & plain->required.words[word]);
        for (; due; due &= due - 1) {
            int i = word * 64 + __builtin_ctzll(due);
            struct view text = envelope->fields[i];
            if (unlikely(!text.data))
                return fail_field(failure, i, "'%s' is required, but empty", atomic_fields[i].name);
            struct cell *cell = &cells->items[cells->count];
            *cell = (struct cell){.handle = plain->targets[i].handle};
            if (parse_usual(plain->targets[i].type, text, &cell->integer))
                cells->count++;
            else if (unlikely(!plain_cast_text(builder, plain->fields[i], text)) &&
                     !adjust(plain, i, text, builder, adjustments))
                return unreadable(plain, i, failure);
        }
    }
    if (unlikely(!is_uuid(envelope->fields[ATOMIC_EVENT_ID])))
        return fail_field(failure, ATOMIC_EVENT_ID, "'event_id' is not a UUID");
    add_strings(plain, envelope->fields, &filled, cells);
    return STATUS_OK;
}
