/* Two transformers on one planner, of which only the first has an entity cache. Whatever they are
 * given, all that they report must be the same. */
#ifndef TESTS_UNIT_TWINS_H
#define TESTS_UNIT_TWINS_H
#include "base/map.h"
#include "transform/entities.h"
#include "transform/transformer.h"

#include <inttypes.h>

struct twins {
    struct transform_rules rules[2];
    struct transformer *transformers[2];
    struct buf reports[2];
    struct map contents;     /* The report of each identity's struct. */
    size_t loaded, recalled; /* Events, and structs that had an identity. */
    bool is_identity_reused;
};

static void report_drops(void *report, struct view schema, size_t count, struct view example)
{
    buf_printf(report, "%.*s drops %zu like ", VIEW_ARG(schema), count);
    buf_add_view(report, example);
}

static void twins_open(struct twins *twins, struct planner *planner, struct transform_rules rules)
{
    *twins = (struct twins){.rules = {rules, rules}};
    twins->rules[1].bypasses_cache = true;
    for (size_t i = 0; i < 2; i++) {
        twins->transformers[i] =
            transformer_new(planner, &twins->rules[i], report_drops, &twins->reports[i]);
    }
}

static void twins_begin_batch(struct twins *twins)
{
    for (size_t i = 0; i < 2; i++)
        transformer_begin(twins->transformers[i], 1);
}

static void twins_close(struct twins *twins)
{
    for (size_t i = 0; i < 2; i++) {
        transformer_free(twins->transformers[i]);
        buf_release(&twins->reports[i]);
    }
    map_release(&twins->contents, free);
}

static void note_identity(struct twins *twins, uint64_t identity, const char *contents)
{
    const char *known = map_get(&twins->contents, VIEW_OF_OBJECT(identity));
    if (!known)
        map_put(&twins->contents, VIEW_OF_OBJECT(identity), xstrdup(contents));
    twins->is_identity_reused |= known && strcmp(known, contents) != 0;
    twins->recalled++;
}

static void report_cells(struct twins *twins, struct buf *out, const struct field *parent,
                         const struct cell *cell, size_t count)
{
    for (const struct cell *end = cell + count; cell < end; cell++) {
        const struct field *const *field = parent->children;
        while ((*field)->handle != cell->handle)
            field++;
        size_t start = out->len;
        buf_printf(out, " %s#%" PRIu32 "[%" PRIu32 "]", (*field)->name, cell->handle, cell->size);
        if (cell_is_null(cell))
            continue;
        if (field_is_leaf(*field)) {
            buf_add_cell_json(out, *field, cell);
            continue;
        }
        report_cells(twins, out, *field, cell + 1, cell->size);
        if (cell->identity)
            note_identity(twins, cell->identity, buf_string(out) + start);
        cell += cell->size;
    }
}

static bool twins_agree(struct twins *twins, struct view text)
{
    for (size_t i = 0; i < 2; i++) {
        struct buf *out = &twins->reports[i];
        struct event event = {text, text.len, {.source = "input", .partition = NO_PARTITION}, NULL};
        struct outcome outcome;
        struct error err;
        out->len = 0;
        enum status status = transformer_run(twins->transformers[i], &event, &outcome, &err);
        buf_printf(out, " status %d, repaired %d, ", status, outcome.repaired);
        if (status != STATUS_OK) {
            buf_add_string(out, status == STATUS_BAD_EVENT ? outcome.cause : err.text);
            continue;
        }
        twins->loaded += i == 0;
        for (size_t k = 0; k < outcome.use_count; k++)
            buf_add_view(out, outcome.uses[k].schema->uri);
        for (size_t k = 0; k < outcome.adjustment_count; k++)
            buf_add_string(out, outcome.adjustments[k].field);
        report_cells(twins, out, outcome.row.columns, outcome.row.cells, outcome.row.cell_count);
    }
    return view_equal(buf_view(&twins->reports[0]), buf_view(&twins->reports[1])) &&
           !twins->is_identity_reused;
}
#endif
