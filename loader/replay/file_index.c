#include "loader/replay/file_index.h"

#include "base/checksum.h"
#include "base/json_members.h"
#include "loader/pipeline/pool.h"
#include "loader/pipeline/progress.h"
#include "loader/replay/archive.h"
#include "loader/sources/files/files.h"

#include <inttypes.h>

struct findings {
    int64_t events, first_hour;
    uint64_t digest;
    struct file_hours hours;
    size_t latest; /* The index of the previous event's hour. */
};

/* The indexing of one file, as a producer that hands on no events. */
struct scan {
    struct producer base;
    struct indexing *all;
    const json_t *before; /* The ledger's index of the file, or NULL. */
    json_t *file_index;   /* It starts with "name" and "stamp". */
    const struct listed_file *file;
    struct findings found;
    enum status status;
};

struct indexing {
    const struct key_rules *key_rules;
    uint64_t rules_digest;
    VEC(struct scan) scans;
    struct files *files;               /* Those of the scans. */
    struct key_extractor **extractors; /* One for each worker. */
    struct progress progress;          /* Only worker 0 uses it. */
};

/* These digests are stored. XXH3's results are fixed since version 0.8. */
static uint64_t digest_on(uint64_t digest, struct view bytes)
{
    uint64_t pair[] = {digest, checksum_of(bytes)};
    return checksum_of(VIEW_OF_OBJECT(pair));
}

/* With another --schema or --time-field, for example, the same file holds other events. */
static uint64_t digest_rules(const struct transform_rules *rules)
{
    const char *parts[] = {rules->schema, rules->id_field, rules->time_field};
    uint64_t digest = 0;
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        digest = digest_on(digest, view_of(parts[i] ? parts[i] : ""));
    /* Only if it is set, so that the digests that tables already hold stay valid. */
    return rules->schema_field ? digest_on(digest, view_of(rules->schema_field)) : digest;
}

static json_t *digest_to_json(uint64_t digest)
{
    return json_sprintf("%016" PRIx64, digest);
}

static void note_event(struct findings *found, struct key_extractor *extractor,
                       const struct event *event)
{
    struct file_hours *hours = &found->hours;
    int64_t previous = hours->count ? hours->items[found->latest].hour : NO_HOUR;
    int64_t hour = key_extractor_run(extractor, event, previous, NULL);
    if (previous == NO_HOUR) { /* The events so far go with the first that has a time. */
        found->first_hour = hour;
        hours->count = 0;
        vec_push(hours, (struct file_hour){.hour = hour});
    } else if (hour != previous) {
        size_t at = found->latest = file_hours_find(hours, hour);
        if (at == hours->count || hours->items[at].hour != hour) {
            vec_reserve(hours, 1);
            memmove(hours->items + at + 1, hours->items + at,
                    (hours->count++ - at) * sizeof *hours->items);
            hours->items[at] = (struct file_hour){.hour = hour};
        }
    }
    hours->items[found->latest].end = ++found->events;
    found->digest = digest_on(found->digest, event->bytes);
}

static void write_findings(const struct findings *found, json_t *file_index)
{
    json_t *pairs = json_array();
    VEC_EACH (hour, &found->hours) {
        json_array_append_new(pairs, json_integer(hour->hour));
        json_array_append_new(pairs, json_integer(hour->end));
    }
    json_object_update_new(file_index,
                           json_pack("{sI so sI so}", "events", (json_int_t)found->events, "digest",
                                     digest_to_json(found->digest), "first_hour",
                                     (json_int_t)found->first_hour, "hours", pairs));
}

static enum status index_chunk(struct producer *producer, size_t worker, struct chunk *chunk,
                               bool *is_last, struct error *err)
{
    struct scan *scan = (struct scan *)producer;
    struct indexing *all = scan->all;
    struct findings *found = &scan->found;
    int64_t events_before = member_number(scan->before, "events", 0);
    scan->status =
        files_read_one(all->files, (size_t)(scan - all->scans.items), chunk, is_last, err);
    for (size_t i = 0; i < chunk->events.count; i++) {
        struct event event = chunk_event_at(chunk, i);
        note_event(found, all->extractors[worker], &event);
        if (found->events == events_before)
            json_object_set_new(scan->file_index, "extends", digest_to_json(found->digest));
    }
    chunk_clear(chunk);
    if (!worker)
        progress_show_files(&all->progress, all->files);
    return scan->status;
}

static void end_scan(struct producer *producer)
{
    struct scan *scan = (struct scan *)producer;
    write_findings(&scan->found, scan->file_index);
    vec_release(&scan->found.hours);
}

static enum status run_scans(struct indexing *all, size_t threads, struct error *err)
{
    static const struct producer_ops ops = {.read = index_chunk, .free = end_scan};
    VEC(struct listed_file) listed = {0};
    VEC_EACH (scan, &all->scans)
        vec_push(&listed, *scan->file);
    all->files = files_of(listed.items, listed.count, all->key_rules->rules->max_event_bytes);
    all->extractors = xcalloc(threads, sizeof(struct key_extractor *));
    for (size_t i = 0; i < threads; i++)
        all->extractors[i] = key_extractor_new(all->key_rules);

    struct pool *pool = pool_new(threads, NULL, NULL);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < all->scans.count && status == STATUS_OK; i++) {
        all->scans.items[i].base.ops = &ops;
        status = pool_submit_producer(pool, &all->scans.items[i].base, err);
    }
    if (status == STATUS_OK)
        status = pool_drain(pool, err);
    pool_free(pool);
    progress_end();

    for (size_t i = 0; i < threads; i++)
        key_extractor_free(all->extractors[i]);
    free(all->extractors);
    files_close(all->files);
    vec_release(&listed);
    return status;
}

/* The file whose failure the pool has reported, if its contents are the cause. */
static const struct listed_file *find_damaged(const struct indexing *all)
{
    VEC_EACH (scan, &all->scans)
        if (scan->status != STATUS_OK)
            return scan->status == STATUS_FATAL ? scan->file : NULL;
    return NULL;
}

/* The index of the file as it is now. It may still be empty, for a scan to fill in. */
static json_t *find_file_index(struct indexing *all, const struct listed_file *file,
                               const struct ledger_state *ledger, json_t *earlier)
{
    char *name = archive_file_name(file);
    /* An event that is too large has no time. With a higher limit it may lie in another hour. */
    uint64_t seed = all->rules_digest + all->key_rules->rules->max_event_bytes;
    json_t *etag = digest_to_json(digest_on(seed, view_of(file->etag)));
    const struct known_file *known = map_get(&ledger->files, view_of(name));
    json_t *before = known ? known->file_index : NULL, *file_index = before;
    if (!json_equal(json_object_get(before, "stamp"), etag) || json_object_get(earlier, name)) {
        char *key =
            xasprintf("%s %s %s", json_string_value(etag), member_text(before, "digest"), name);
        file_index = json_object_get(earlier, key);
        if (!file_index) {
            file_index = json_pack("{ss sO}", "name", name, "stamp", etag);
            json_object_set_new(earlier, key, file_index);
            vec_push(&all->scans,
                     (struct scan){.all = all,
                                   .before = before,
                                   .file_index = file_index,
                                   .file = file,
                                   .found = {.first_hour = NO_HOUR, .digest = all->rules_digest}});
        }
        free(key);
    }
    json_decref(etag);
    free(name);
    return file_index;
}

void file_index_distrust(json_t *earlier, const struct listed_file *file)
{
    char *name = archive_file_name(file);
    json_object_set_new(earlier, name, json_true());
    free(name);
}

enum status index_archive(const struct listing *listing, const struct key_rules *key_rules,
                          size_t threads, json_t *earlier, struct ledger_state *ledger,
                          struct known_files *out, const struct listed_file **damaged,
                          struct error *err)
{
    struct indexing all = {.key_rules = key_rules,
                           .rules_digest = digest_rules(key_rules->rules),
                           .progress = progress_start()};
    VEC(json_t *) file_indexes = {0};
    VEC_EACH (file, listing)
        vec_push(&file_indexes, find_file_index(&all, file, ledger, earlier));

    enum status status = run_scans(&all, MAX(MIN(threads, all.scans.count), 1), err);
    *damaged = find_damaged(&all);
    if (status != STATUS_OK)
        json_object_clear(earlier);

    for (size_t i = 0; i < file_indexes.count && status == STATUS_OK; i++) {
        json_t *file_index = file_indexes.items[i];
        struct known_file *known =
            map_get(&ledger->files, view_of(member_text(file_index, "name")));
        if (!known || known->file_index != file_index || known->is_gone || known->is_damaged) {
            json_incref(file_index);
            known = ledger_state_add_file_index(ledger, file_index);
            known->unrecorded = file_index;
        }
        known->listed = &listing->items[i];
        vec_push(out, known);
    }
    vec_release(&file_indexes);
    vec_release(&all.scans);
    return status;
}
