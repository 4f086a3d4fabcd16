#include "warehouse/erasure/sieve.h"

#include "schemas/types/names.h"
#include "transform/atomic.h"
#include "warehouse/columns.h"
#include "warehouse/condition/condition.h"

#include <inttypes.h>
#include <stdio.h>

static struct view main_column_of(const char *name)
{
    struct column_name parts;
    return column_name_parse(name, &parts) ? parts.family : view_of(name);
}

const char *erasure_path(struct arena *arena, const char *path)
{
    const char *rest = strchrnul(path, '.');
    struct view column = main_column_of(arena_string(arena, view_between(path, rest)));
    return arena_printf(arena, "%.*s%s", VIEW_ARG(column), rest);
}

void person_fields_find(struct arena *arena, const struct field *columns, const char *path,
                        struct person_fields *out)
{
    const char *rest = strchrnul(path, '.');
    for (size_t i = 0; i < columns->child_count; i++) {
        const char *name = columns->children[i]->name;
        struct subject subject;
        struct error absent;
        if (view_equal(main_column_of(name), view_between(path, rest)) &&
            subject_find(arena, columns, view_of(arena_printf(arena, "%s%s", name, rest)), &subject,
                         &absent) == STATUS_OK)
            vec_push(out, (struct person_field){subject.path, subject.steps[0], subject.field});
    }
}

static const struct field *time_column(const struct field *columns, const char *name)
{
    const struct field *field = field_child(columns, name);
    return field && type_is_timestamp(field->type) ? field : NULL;
}

static void find_fields(struct sieve *sieve, const struct field *columns)
{
    struct arena arena = ARENA_INIT;
    sieve->columns = columns;
    sieve->collector_tstamp = time_column(columns, "collector_tstamp");
    sieve->load_tstamp = time_column(columns, LOAD_TSTAMP);
    sieve->fields.count = 0;
    VEC_EACH (erased, sieve->list) {
        struct person_fields found = {0};
        person_fields_find(&arena, columns, erased->path, &found);
        VEC_EACH (each, &found)
            if (type_can_name_person(each->field->type))
                vec_push(&sieve->fields, (struct sieved_field){each->column, each->field, erased});
        vec_release(&found);
    }
    arena_release(&arena);
}

const struct field *sieve_columns(struct sieve *sieve, struct arena *arena,
                                  const struct field *columns)
{
    find_fields(sieve, columns);
    const struct field *part = without_children(arena, columns);
    if (sieve->collector_tstamp)
        part = field_with_child(arena, part, sieve->collector_tstamp);
    if (sieve->load_tstamp)
        part = field_with_child(arena, part, sieve->load_tstamp);
    VEC_EACH (each, &sieve->fields)
        part = field_with_child(arena, part, each->column);
    return part;
}

static int64_t time_in(const struct row *row, const struct field *column)
{
    const struct cell *cell = column ? row_find(row, column->handle) : NULL;
    return cell && !cell_is_null(cell) ? cell->integer : UNKNOWN_TIME;
}

json_t *quoted_person(struct view stored)
{
    return view_starts(stored, VIEW("\""))
               ? json_loadb(stored.data, stored.len, JSON_DECODE_ANY, NULL)
               : NULL;
}

static bool is_text_erased(const struct sieved_field *sieved, struct view text, int64_t time)
{
    json_t *quoted = sieved->field != sieved->column ? quoted_person(text) : NULL;
    bool found = is_erased(sieved->erased, text, time) ||
                 (quoted && is_erased(sieved->erased, view_of(json_string_value(quoted)), time));
    json_decref(quoted);
    return found;
}

static bool is_cell_erased(const struct sieved_field *sieved, const struct cell *cell, int64_t time)
{
    if (sieved->field->type == TYPE_STRING)
        return is_text_erased(sieved, cell_view(cell), time);
    char digits[sizeof "-9223372036854775808"];
    snprintf(digits, sizeof digits, "%" PRId64, cell->integer);
    return is_erased(sieved->erased, view_of(digits), time);
}

bool sieve_catches(struct sieve *sieve, const struct row *row)
{
    if (row->columns != sieve->columns)
        find_fields(sieve, row->columns);
    int64_t time = time_in(row, sieve->collector_tstamp);
    /* An event without a time gets that of its load, which says nothing about its age. */
    if (time == time_in(row, sieve->load_tstamp))
        time = UNKNOWN_TIME;
    if (time > sieve->list->latest_time)
        return false;
    VEC_EACH (sieved, &sieve->fields)
        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
            if (cell->handle == sieved->field->handle && !cell_is_null(cell) &&
                is_cell_erased(sieved, cell, time))
                return true;
    return false;
}

void sieve_release(struct sieve *sieve)
{
    vec_release(&sieve->fields);
    *sieve = (struct sieve){.list = sieve->list};
}
