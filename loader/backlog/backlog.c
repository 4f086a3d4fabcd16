#include "loader/backlog/backlog.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "base/log.h"
#include "loader/backlog/ledger.h"
#include "loader/failed/sink.h"
#include "loader/sources/files/files.h"
#include "loader/sources/source.h"
#include "transform/atomic.h"
#include "transform/transformer.h"

#include <errno.h>
#include <sys/stat.h>

struct bucket_walk {
    struct listing *listing;
    struct store *bucket;
    size_t prefix_len;
};

static bool add_object(void *context, const struct store_object *object)
{
    const struct bucket_walk *walk = context;
    const char *name = object->key + walk->prefix_len;
    for (struct view rest = view_of(name), step; view_split(&rest, '/', &step);)
        if (!step.len || step.data[0] == '.' || step.data[0] == '_')
            return true;
    vec_push(walk->listing, listed_object(walk->listing, walk->bucket, object, name));
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct listed_file *)a)->name, ((const struct listed_file *)b)->name);
}

/* Unlike an input, the folder may be empty. */
static enum status list_bucket(struct listing *listing, struct store *bucket, const char *prefix,
                               struct error *err)
{
    struct bucket_walk walk = {listing, bucket, strlen(prefix)};
    enum status status = bucket->ops->walk(bucket, prefix, NULL, add_object, &walk, err);
    vec_sort(listing, by_name);
    return status;
}

static enum status list_local(struct listing *listing, const char *path, bool is_named,
                              struct error *err)
{
    struct stat info;
    if (stat(path, &info) != 0) {
        if (errno != ENOENT)
            return fail_errno(err, "cannot read '%s'", path);
        if (is_named) /* Either no event has failed yet, or the name is mistyped. */
            log_warning("'%s' does not exist", path);
        return STATUS_OK;
    }
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return fail(err, STATUS_USAGE,
                    "failed events are read more than once, so '%s' must be a file or a folder",
                    path);
    return listing_add_matching(listing, path, (const char *[]){"*"}, 1, err);
}

static enum status list_files(struct backlog *backlog, const struct options *options,
                              const char *named, const struct warehouse *table, struct error *err)
{
    struct listing *listing = &backlog->listing;
    backlog->where = xstrdup(named              ? named
                             : table->failed_to ? table->failed_to
                                                : DEFAULT_FAILED_FILE);
    const char *path = uri_local_path(backlog->where);
    if (path)
        return list_local(listing, path, named, err);
    if (!named)
        return list_bucket(listing, table->store, FAILED_FOLDER "/", err);

    struct store *bucket;
    struct store_options store_options = {.retry = options->settings.transient_retry};
    enum status status = store_open_with(named, &store_options, &bucket, err);
    if (status != STATUS_OK)
        return status;
    vec_push(&listing->buckets, bucket);
    return list_bucket(listing, bucket, "", err);
}

static struct failure_cause *find_cause(struct backlog *backlog,
                                        const struct failure_report *report)
{
    struct failure_cause *cause = map_get(&backlog->causes, report->cause);
    if (cause)
        return cause;
    cause = arena_new(&backlog->arena, struct failure_cause, 1);
    cause->text = arena_string(&backlog->arena, report->cause);
    cause->schema = report->schema.data ? arena_string(&backlog->arena, report->schema) : NULL;
    map_put(&backlog->causes, report->cause, cause);
    return cause;
}

static int32_t day_of(struct transformer *transformer, const struct event *event)
{
    const struct view *fields = transformer_peek(transformer, event, ATOMIC_COUNT);
    int64_t time;
    bool has_time = fields && fields[ATOMIC_COLLECTOR_TSTAMP].data &&
                    parse_timestamp(fields[ATOMIC_COLLECTOR_TSTAMP], TIME_ENRICHED, &time);
    return has_time ? (int32_t)floor_div(time, MICROS_PER_DAY) : NO_DAY;
}

static enum status read_file(struct backlog *backlog, const struct listed_file *listed,
                             struct error *err)
{
    struct files *files = files_of(listed, 1, backlog->max_event_bytes);
    const struct transform_rules rules = {.max_event_bytes = backlog->max_event_bytes};
    struct transformer *transformer = transformer_new(NULL, &rules, NULL, NULL);
    struct report_reader reader = {0};
    struct chunk chunk = {0};
    size_t first = backlog->items.count;
    enum status status;
    while ((status = files_read(files, &chunk, err)) == STATUS_OK && chunk.events.count) {
        for (size_t i = 0; i < chunk.events.count; i++) {
            struct event event = chunk_event_at(&chunk, i);
            struct failure_report report = report_reader_run(&reader, &event);
            vec_push(&backlog->items,
                     (struct backlog_item){
                         .identity = failed_identity(report.mark.data ? report.mark : event.bytes),
                         .checksum = hash_view(event.bytes),
                         .cause = find_cause(backlog, &report),
                         .day = report.is_damaged ? NO_DAY : day_of(transformer, &event),
                         .is_damaged = report.is_damaged,
                     });
        }
    }
    vec_push(&backlog->files, (struct backlog_file){first, backlog->items.count - first});
    chunk_release(&chunk);
    report_reader_release(&reader);
    transformer_free(transformer);
    files_close(files);
    return status;
}

/* The last copy stands for the event, because it has the newest cause. */
static void find_copies(struct backlog *backlog)
{
    struct key_set seen = {0};
    for (size_t i = backlog->items.count; i--;) {
        struct backlog_item *item = &backlog->items.items[i];
        item->is_copy = key_set_mark(&seen, item->identity, 1);
    }
    key_set_release(&seen);
}

/* Keeps the last files by name. Those are the newest, since a loader names its files by time. */
static void keep_newest(struct backlog *backlog, uint64_t bytes)
{
    /* Opening a file takes about as long as reading this much. */
    enum { LOCAL_FILE_COST = 16 << 10, OBJECT_COST = 256 << 10 };
    struct listing *listing = &backlog->listing;
    size_t first = listing->count;
    for (uint64_t cost = 0; first && cost < bytes; first--) {
        const struct listed_file *file = &listing->items[first - 1];
        cost += file->size_bytes + (file->bucket ? OBJECT_COST : LOCAL_FILE_COST);
    }
    backlog->is_partial = first > 0;
    listing->count -= first;
    if (first)
        memmove(listing->items, listing->items + first, listing->count * sizeof *listing->items);
}

static enum status read_files(struct backlog *backlog, const struct options *options,
                              const char *place, const struct warehouse *table, uint64_t bytes,
                              struct error *err)
{
    backlog_release(backlog);
    backlog->max_event_bytes = (size_t)options->settings.max_event_bytes;
    enum status status = list_files(backlog, options, place, table, err);
    keep_newest(backlog, bytes);
    VEC_EACH (listed, &backlog->listing)
        if (status == STATUS_OK)
            status = read_file(backlog, listed, err);
    find_copies(backlog);
    return status;
}

enum status backlog_read_files(struct backlog *backlog, const struct options *options,
                               const char *place, const struct warehouse *table, struct error *err)
{
    return read_files(backlog, options, place, table, UINT64_MAX, err);
}

enum status backlog_read(struct backlog *backlog, const struct options *options,
                         struct warehouse *table, struct error *err)
{
    return backlog_read_newest(backlog, options, table, UINT64_MAX, err);
}

enum status backlog_read_newest(struct backlog *backlog, const struct options *options,
                                struct warehouse *table, uint64_t bytes, struct error *err)
{
    const char *named = option_value(options, OPTION_BAD);
    if (!named && source_sink_is_named(options)) {
        error_set(err, "the settings send failed events to a topic or a stream, and only files "
                       "of failed events can be read here");
        error_hint(err, "save the messages to a file, one a line, and give that as --bad");
        return STATUS_USAGE;
    }
    enum status status = read_files(backlog, options, named, table, bytes, err);
    return status == STATUS_OK && table ? failed_ledger_apply(backlog, table, err) : status;
}

void backlog_release(struct backlog *backlog)
{
    free(backlog->where);
    listing_release(&backlog->listing);
    vec_release(&backlog->files);
    vec_release(&backlog->items);
    key_set_release(&backlog->settled);
    map_release(&backlog->causes, NULL);
    arena_release(&backlog->arena);
    *backlog = (struct backlog){0};
}

struct backlog_counts backlog_count(struct backlog *backlog)
{
    struct backlog_counts counts = {0};
    struct failure_cause *cause;
    for (size_t cursor = 0; (cause = map_next(&backlog->causes, &cursor));)
        cause->count = 0;
    VEC_EACH (item, &backlog->items) {
        bool is_pending = backlog_is_pending(backlog, item);
        item->cause->count += is_pending;
        counts.pending += is_pending;
        counts.copies += item->is_copy;
    }
    counts.settled = (int64_t)backlog->items.count - counts.pending - counts.copies;
    return counts;
}

static enum status has_changed(const struct listed_file *listed, struct error *err)
{
    return fail(err, STATUS_CONFLICT, "'%s' has changed while it was read", listed->path);
}

enum status backlog_visit_file(const struct backlog *backlog, size_t file, backlog_visitor *visit,
                               void *context, struct error *err)
{
    const struct listed_file *listed = &backlog->listing.items[file];
    size_t item = backlog->files.items[file].first, end = item + backlog->files.items[file].count;
    struct files *files = files_of(listed, 1, backlog->max_event_bytes);
    struct chunk chunk = {0};
    enum status status = STATUS_OK;
    while (status == STATUS_OK && item < end) {
        status = files_read(files, &chunk, err);
        if (status == STATUS_OK && !chunk.events.count)
            status = has_changed(listed, err);
        for (size_t i = 0; i < chunk.events.count && item < end && status == STATUS_OK; i++, item++)
            status =
                hash_view(chunk_event_at(&chunk, i).bytes) == backlog->items.items[item].checksum
                    ? visit(context, item, &chunk, i, err)
                    : has_changed(listed, err);
    }
    chunk_release(&chunk);
    files_close(files);
    return status;
}

struct pending_visit {
    const struct backlog *backlog;
    backlog_visitor *visit;
    void *context;
};

static enum status visit_if_pending(void *context, size_t item, const struct chunk *chunk,
                                    size_t event, struct error *err)
{
    const struct pending_visit *pending = context;
    return backlog_is_pending(pending->backlog, &pending->backlog->items.items[item])
               ? pending->visit(pending->context, item, chunk, event, err)
               : STATUS_OK;
}

static bool has_pending(const struct backlog *backlog, struct backlog_file file)
{
    for (size_t i = file.first; i < file.first + file.count; i++)
        if (backlog_is_pending(backlog, &backlog->items.items[i]))
            return true;
    return false;
}

enum status backlog_visit_pending(const struct backlog *backlog, backlog_visitor *visit,
                                  void *context, struct error *err)
{
    struct pending_visit pending = {backlog, visit, context};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < backlog->files.count && status == STATUS_OK; i++)
        if (has_pending(backlog, backlog->files.items[i]))
            status = backlog_visit_file(backlog, i, visit_if_pending, &pending, err);
    return status;
}
