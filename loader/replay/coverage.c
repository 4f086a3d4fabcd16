#include "loader/replay/coverage.h"

#include "base/json_members.h"
#include "loader/replay/ledger.h"
#include "warehouse/replay.h"
#include "warehouse/warehouse.h"

static const json_t *last_of(const json_t *records)
{
    return json_array_get(records, json_array_size(records) - 1);
}

const char *ledger_member(const json_t *records, const char *key)
{
    return member_text(last_of(records), key);
}

enum status coverage_read_ledgers(struct warehouse *table, json_t **out, int64_t *lost,
                                  struct error *err)
{
    enum status status = table->replay->ledgers(table, NULL, out, err);
    json_object_del(*out, FAILED_LEDGER);
    const char *name;
    json_t *records;
    void *next;
    json_object_foreach_safe (*out, next, name, records) {
        ledger_warn_if_lost(records);
        if (json_object_get(last_of(records), "lost")) {
            ++*lost;
            json_object_del(*out, name);
        }
    }
    return status;
}

static void add_ledger(struct coverage *coverage, struct ledger_state *ledger)
{
    spans_add_all(&coverage->known, &ledger->finished);
    spans_add_all(&coverage->known, &ledger->partial);
    spans_add_all(&coverage->with_failures, &ledger->with_failures);
    const struct known_file *file;
    for (size_t cursor = 0; (file = map_next(&ledger->files, &cursor));) {
        if (file_is_unreadable(file)) {
            coverage->unreadable = coverage->unreadable ? coverage->unreadable : json_array();
            json_array_append(coverage->unreadable, json_object_get(file->file_index, "name"));
        }
        VEC_EACH (hour, &file->hours) {
            if (hour->hour == NO_HOUR)
                continue;
            struct span span = interval_at(ledger->unit, hour->hour);
            spans_add(&coverage->with_events, (struct span){hour->hour, hour->hour + 1});
            if (!file->is_gone && file_hour_is_pending(hour))
                spans_remove(&ledger->finished, span);
        }
    }
    spans_add_all(&coverage->loaded, &ledger->finished);
    coverage->unit = ledger->unit;
}

enum status coverage_add(struct coverage *coverage, const json_t *records, struct error *err)
{
    struct ledger_state ledger = {0};
    enum status status = ledger_state_fold(&ledger, records, err);
    add_ledger(coverage, &ledger);
    ledger_state_release(&ledger);
    return status;
}

struct spans coverage_missing(const struct coverage *coverage, struct span range)
{
    struct spans missing = {0};
    spans_add(&missing, range);
    VEC_EACH (span, &coverage->loaded)
        spans_remove(&missing, *span);
    return missing;
}

void coverage_release(struct coverage *coverage)
{
    vec_release(&coverage->loaded);
    vec_release(&coverage->with_failures);
    vec_release(&coverage->with_events);
    vec_release(&coverage->known);
    json_decref(coverage->unreadable);
}
