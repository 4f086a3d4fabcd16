#include "loader/replay/ledger.h"

#include "base/json_members.h"
#include "base/sha256.h"

enum { NAME_BYTES = 16 };

char *ledger_name(const char *archive, const char *time_column)
{
    struct buf text = BUF_INIT;
    buf_printf(&text, "%s %s", time_column, archive);
    struct sha256 digest = sha256_of(buf_view(&text));
    text.len = 0;
    for (size_t i = 0; i < NAME_BYTES; i++)
        buf_printf(&text, "%02x", digest.bytes[i]);
    return buf_detach(&text);
}

bool file_is_unreadable(const struct known_file *file)
{
    bool is_timeless = member_number(file->file_index, "events", 0) &&
                       member_number(file->file_index, "first_hour", 0) == NO_HOUR;
    return !file->is_gone && (file->is_damaged || is_timeless);
}

size_t file_hours_find(const struct file_hours *hours, int64_t hour)
{
    size_t low = 0, high = hours->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hours->items[middle].hour < hour)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span record_span(const json_t *interval)
{
    return (struct span){member_number(interval, "from", 0), member_number(interval, "to", 0)};
}

/* Carries over what was loaded. That still holds if the file has only grown. */
static void renew_hours(struct known_file *file, const json_t *file_index, bool has_only_grown)
{
    const json_t *pairs = json_object_get(file_index, "hours");
    struct file_hours hours = {0}, *old = &file->hours;
    for (size_t i = 0, pair = 0; i < old->count || pair < json_array_size(pairs);) {
        const json_t *indexed = json_array_get(pairs, pair);
        struct file_hour hour = {.hour = indexed ? json_integer_value(indexed) : INT64_MAX};
        if (i < old->count && old->items[i].hour <= hour.hour) {
            struct file_hour was = old->items[i++];
            hour = (struct file_hour){was.hour, 0, has_only_grown ? was.loaded : 0,
                                      was.hour != NO_HOUR &&
                                          (was.is_stale || (was.loaded && !has_only_grown))};
        }
        if (indexed && json_integer_value(indexed) == hour.hour) {
            hour.end = json_integer_value(json_array_get(pairs, pair + 1));
            pair += 2;
        }
        if (hour.end || hour.is_stale)
            vec_push(&hours, hour);
    }
    vec_release(old);
    file->hours = hours;
}

struct known_file *ledger_state_add_file_index(struct ledger_state *ledger, json_t *file_index)
{
    struct view name = view_of(member_text(file_index, "name"));
    struct known_file *file = map_get(&ledger->files, name);
    if (!file) {
        file = xcalloc(1, sizeof *file);
        file->file_index = json_incref(file_index);
        map_put(&ledger->files, name, file);
    }
    file->is_damaged = json_is_true(json_object_get(file_index, "damaged"));
    file->is_gone = !file->is_damaged && !json_object_get(file_index, "stamp");
    if (json_is_true(json_object_get(file_index, "dropped")))
        renew_hours(file, file->file_index, false);
    if (file->is_gone || file->is_damaged)
        return file;
    bool has_only_grown =
        !strcmp(member_text(file->file_index, "digest"), member_text(file_index, "extends")) ||
        !strcmp(member_text(file->file_index, "digest"), member_text(file_index, "digest"));
    renew_hours(file, file_index, has_only_grown);
    json_decref(file->file_index);
    file->file_index = json_incref(file_index);
    return file;
}

static void fold_failures(struct ledger_state *ledger, const json_t *interval, struct span span)
{
    struct missing_schema *schema;
    if (json_is_true(json_object_get(interval, "whole"))) {
        spans_remove(&ledger->with_failures, span);
        for (size_t cursor = 0; (schema = map_next(&ledger->missing_schemas, &cursor));)
            spans_remove(&schema->spans, span);
    }
    if (member_number(interval, "failed", 0))
        spans_add(&ledger->with_failures, span);

    const json_t *uris = json_object_get(interval, "missing_schemas");
    const char *uri;
    for (size_t i = 0; (uri = json_string_value(json_array_get(uris, i))); i++) {
        schema = map_get(&ledger->missing_schemas, view_of(uri));
        if (!schema) {
            schema = xmalloc(sizeof *schema);
            *schema = (struct missing_schema){.uri = xstrdup(uri)};
            map_put(&ledger->missing_schemas, view_of(uri), schema);
        }
        spans_add(&schema->spans, span);
    }
}

int64_t ledger_state_rows(const struct ledger_state *ledger, struct span span)
{
    return json_integer_value(map_get(&ledger->row_counts, VIEW_OF_OBJECT(span)));
}

static void fold_rows(struct ledger_state *ledger, const json_t *interval, struct span span)
{
    json_t *before = map_get(&ledger->row_counts, VIEW_OF_OBJECT(span));
    bool is_first =
        !spans_overlap(&ledger->finished, span) && !spans_overlap(&ledger->partial, span);
    if (!is_first && !json_is_true(json_object_get(interval, "whole")))
        return;
    if (before || member_number(interval, "rows", 0))
        map_put(&ledger->row_counts, VIEW_OF_OBJECT(span),
                json_integer(member_number(interval, "rows", 0)));
    json_decref(before);
}

static void fold_interval(struct ledger_state *ledger, const json_t *interval)
{
    struct span span = record_span(interval);
    const json_t *names = json_object_get(interval, "files");
    const char *name;
    for (size_t i = 0; (name = json_string_value(json_array_get(names, i))); i++) {
        struct known_file *file = map_get(&ledger->files, view_of(name));
        if (!file)
            continue;
        for (size_t k = file_hours_find(&file->hours, span.from);
             k < file->hours.count && file->hours.items[k].hour < span.to; k++) {
            file->hours.items[k].loaded = file->hours.items[k].end;
            file->hours.items[k].is_stale = false;
        }
    }
    if (span.from == NO_HOUR)
        return;
    int64_t length = span.to - span.from;
    enum unit by_length = length == 1 ? UNIT_HOUR : length == HOURS_PER_DAY ? UNIT_DAY : UNIT_MONTH;
    ledger->unit = (enum unit)member_number(interval, "unit", by_length);
    if (!json_is_true(json_object_get(interval, "by_path")))
        spans_remove(&ledger->unknown, span);
    fold_rows(ledger, interval, span);
    bool is_finished = json_is_true(json_object_get(interval, "finished"));
    spans_add(is_finished ? &ledger->finished : &ledger->partial, span);
    fold_failures(ledger, interval, span);
}

enum status ledger_state_fold(struct ledger_state *ledger, const json_t *records, struct error *err)
{
    size_t i, k;
    json_t *record, *item;
    json_array_foreach (records, i, record) {
        if (json_object_get(record, "lost")) {
            int64_t hour = hour_of(member_number(record, "noticed_at", 0));
            spans_add(&ledger->unknown, (struct span){NO_HOUR + 1, hour + 1});
            continue;
        }
        if (member_number(record, "version", 0) != LEDGER_VERSION) {
            error_set(err, "the table's ledger was written by a later version of Firn");
            error_hint(err, "upgrade Firn");
            return STATUS_FATAL;
        }
        json_array_foreach (json_object_get(record, "files"), k, item)
            ledger_state_add_file_index(ledger, item);
        json_array_foreach (json_object_get(record, "intervals"), k, item)
            fold_interval(ledger, item);
    }
    return STATUS_OK;
}

static void free_file(void *pointer)
{
    struct known_file *file = pointer;
    json_decref(file->file_index);
    json_decref(file->unrecorded);
    vec_release(&file->hours);
    free(file);
}

static void free_schema(void *pointer)
{
    struct missing_schema *schema = pointer;
    free(schema->uri);
    vec_release(&schema->spans);
    free(schema);
}

static void free_count(void *count)
{
    json_decref(count);
}

void ledger_state_release(struct ledger_state *ledger)
{
    map_release(&ledger->files, free_file);
    map_release(&ledger->missing_schemas, free_schema);
    map_release(&ledger->row_counts, free_count);
    vec_release(&ledger->finished);
    vec_release(&ledger->partial);
    vec_release(&ledger->unknown);
    vec_release(&ledger->with_failures);
}
