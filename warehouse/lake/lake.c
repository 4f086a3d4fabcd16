#include "warehouse/lake/lake.h"

#include "base/calendar.h"
#include "base/json_members.h"
#include "base/saturate.h"
#include "base/stop.h"
#include "base/thread.h"
#include "base/uuid.h"
#include "base/version.h"
#include "warehouse/lake/change/deletion.h"
#include "warehouse/lake/erasures.h"
#include "warehouse/lake/maintenance/maintenance.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/methods.h"
#include "warehouse/lake/recovery_columns.h"
#include "warehouse/lake/repair/repair.h"
#include "warehouse/lake/replay/replay.h"
#include "warehouse/lake/scan.h"
#include "warehouse/lake/side_file.h"
#include "warehouse/lake/transaction.h"

#include <assert.h>

enum { DEFAULT_FILE_BYTES = 512 << 20, MAX_LOST_RACES = 1000, LONGEST_PAUSE_MILLIS = 200 };
enum { LOST_RACES_WHEN_STOPPING = 20 };

enum status lake_unlock(struct lake *lake, enum status status, const char *action,
                        struct error *err)
{
    pthread_mutex_unlock(&lake->lock);
    if (status != STATUS_OK)
        error_prefix(err, "cannot %s table '%s'", action, lake->warehouse.name);
    return status;
}

static enum status load(struct lake *lake, struct error *err)
{
    const struct field *before = lake->columns;
    enum status status = lake->format->load(lake, err);
    lake->has_lost_column |= before && find_dropped_column(before, lake->columns);
    return status;
}

enum status lake_refresh(struct lake *lake, struct error *err)
{
    ASSERT_LOCKED(&lake->lock);
    struct retry retry = {.policy = lake->retry};
    enum status status;
    do
        status = load(lake, err);
    while (retry_again(&retry, status, err));
    return status;
}

enum status lake_update(struct lake *lake, lake_attempt *attempt, void *context, struct error *err)
{
    ASSERT_LOCKED(&lake->lock);
    struct retry retry = {.policy = lake->retry};
    for (int losses = 0; losses < MAX_LOST_RACES;) {
        bool lost = false;
        enum status status = load(lake, err);
        if (status == STATUS_OK)
            status = attempt(lake, context, &lost, err);
        if (lost) {
            losses++;
            int64_t longest = MIN(losses * 5, LONGEST_PAUSE_MILLIS) * MICROS_PER_MILLI;
            clock_sleep((int64_t)(random_bits() % (uint64_t)longest));
            if (losses >= LOST_RACES_WHEN_STOPPING && is_stopping())
                return fail(err, STATUS_RETRY,
                            "stopped by a signal while other writers kept committing first");
        } else if (!retry_again(&retry, status, err)) {
            return status;
        }
    }
    error_set(err, "other writers committed first %d times in a row", MAX_LOST_RACES);
    error_hint(err, "let fewer processes write to the table, or let them commit less often");
    return STATUS_RETRY;
}

enum status lake_files(struct lake *lake, const struct file_query *query, struct live_files *out,
                       struct error *err)
{
    struct retry retry = {.policy = lake_lock(lake)->retry};
    enum status status;
    do {
        live_files_release(out);
        status = load(lake, err);
        if (status == STATUS_OK)
            status = lake->format->files(lake, query, out, err);
    } while (retry_again(&retry, status, err));
    out->version = lake->files_version;
    return lake_unlock(lake, status, "read", err);
}

int64_t lake_max_write_age(const struct lake *lake)
{
    ASSERT_LOCKED(&lake->lock);
    int64_t millis = member_amount(lake->properties, PROPERTY_MAX_WRITE_AGE, 0);
    return millis > 0 ? saturating_mul(millis, MICROS_PER_MILLI) : MICROS_PER_DAY;
}

static enum status read_columns(struct warehouse *warehouse, struct arena *arena,
                                const struct field **out, struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_refresh(lake, err);
    if (status == STATUS_OK) {
        *out = field_copy(arena, lake->columns);
        lake->has_lost_column = false;
    }
    return lake_unlock(lake, status, "read", err);
}

static enum status read_positions(struct warehouse *warehouse, const struct strings *topics,
                                  struct positions *out, bool *rolled_back, struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_refresh(lake, err);
    if (status == STATUS_OK) {
        offsets_of_topics(lake->marks, topics, out);
        *rolled_back = offsets_rolled_back(lake);
    }
    return lake_unlock(lake, status, "read", err);
}

static enum status read_checkpoint(struct warehouse *warehouse, const char *stream, json_t **out,
                                   bool *rolled_back, struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_refresh(lake, err);
    if (status == STATUS_OK) {
        status = checkpoint_of_stream(lake->marks, stream, out, err);
        *rolled_back = offsets_rolled_back(lake);
    }
    return lake_unlock(lake, status, "read", err);
}

static struct fingerprint read_fingerprint(struct warehouse *warehouse, const char *topic)
{
    struct lake *lake = lake_lock(warehouse);
    struct fingerprint fingerprint = fingerprint_of_topic(lake->marks, topic);
    pthread_mutex_unlock(&lake->lock);
    return fingerprint;
}

static enum status begin(struct warehouse *warehouse, const struct transaction_options *options,
                         struct transaction **out, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    if (options->replay)
        return lake_replay_begin(lake, options->replay, out, err);
    *out = &lake_begin(lake)->base;
    return STATUS_OK;
}

static enum status scan(struct warehouse *warehouse, const struct scan_request *request,
                        struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    struct row_selection selection = {0};
    enum status status = lake_select(lake, request->where, request->as_of, &selection, err);
    if (status == STATUS_OK)
        status = lake_scan(lake->store, lake->retry, &selection, request, err);
    selection_release(&selection);
    return status;
}

static void close_lake(struct warehouse *warehouse)
{
    struct lake *lake = (struct lake *)warehouse;
    assert(!lake->open_transactions);
    lake->format->release(lake);
    json_decref(lake->properties);
    json_decref(lake->ledgers);
    json_decref(lake->marks);
    json_decref(lake->stored_marks);
    if (lake->store)
        lake->store->ops->close(lake->store);
    arena_release(&lake->schemas);
    arena_release(&lake->arena);
    pthread_mutex_destroy(&lake->lock);
    free(lake);
}

void lake_init(struct lake *lake, const struct lake_format *format, struct store *store,
               const struct table_options *options)
{
    static const struct warehouse_ops ops = {
        .columns = read_columns,
        .positions = read_positions,
        .checkpoint = read_checkpoint,
        .fingerprint = read_fingerprint,
        .begin = begin,
        .activity = lake_activity,
        .describe = lake_describe,
        .history = lake_history,
        .scan = scan,
        .close = close_lake,
    };
    *lake = (struct lake){
        .warehouse.ops = &ops,
        .warehouse.replay = &lake_replay_ops,
        .warehouse.deletion = &lake_deletion_ops,
        .warehouse.repair = &lake_repair_ops,
        .warehouse.erasure = &lake_erasure_ops,
        .warehouse.erasure_key = options->erasure_key,
        .warehouse.maintenance = &lake_maintenance_ops,
        .warehouse.side_files = &lake_side_file_ops,
        .format = format,
        .store = store,
        .access = options->access,
        .retry = options->retry,
        .target = {.file_bytes = DEFAULT_FILE_BYTES, .table = lake},
    };
    lake->warehouse.name = arena_string(&lake->arena, view_of(options->where));
    pthread_mutex_init(&lake->lock, NULL);
}

enum status lake_new_properties(const struct table_options *options, json_t *out, struct error *err)
{
    for (size_t i = 0; i < options->properties.count; i++) {
        const struct pair *given = &options->properties.items[i];
        if (json_object_set_new(out, given->key, json_string(given->value)))
            return fail(err, STATUS_USAGE, "the table property '%s' is not UTF-8", given->key);
    }
    json_object_set_new(out, PROPERTY_CREATED_BY, json_string("firn " FIRN_VERSION));
    if (options->mapping != MAPPING_SNOWPLOW)
        json_object_set_new(out, PROPERTY_MAPPING, json_string(mapping_name(options->mapping)));
    return STATUS_OK;
}

enum status lake_opened(struct lake *lake, enum status status, struct warehouse **out,
                        struct error *err)
{
    struct warehouse *warehouse = &lake->warehouse;
    if (status == STATUS_OK)
        status = mapping_parse(member_text(lake->properties, PROPERTY_MAPPING),
                               &warehouse->limits.mapping, err);
    if (lake_unlock(lake, status, "open", err) != STATUS_OK) {
        close_lake(warehouse);
        return status;
    }
    const char *root = uri_local_path(lake->store->uri);
    warehouse->failed_to =
        arena_printf(&lake->arena, "%s/" FAILED_FOLDER, root ? root : lake->store->uri);
    warehouse->store = lake->store;
    warehouse->made_by_firn = json_object_get(lake->properties, PROPERTY_CREATED_BY) != NULL;
    warehouse->load_serial = member_number(lake->marks, MARK_LOAD_SERIAL, 0);
    lake->target.store = lake->store;
    *out = warehouse;
    return STATUS_OK;
}
