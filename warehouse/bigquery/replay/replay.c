#include "warehouse/bigquery/replay/replay.h"

#include "base/clock.h"
#include "base/log.h"
#include "warehouse/bigquery/jobs.h"
#include "warehouse/bigquery/replay/ledger.h"
#include "warehouse/bigquery/replay/progress.h"
#include "warehouse/bigquery/replay/statements.h"

#include <inttypes.h>

#define STAGING_LIFE MICROS_PER_DAY

struct replayer {
    struct bigquery *table;
    const struct replay_batch *batch;
    struct load *load;
    struct arena arena;
    struct address staging; /* It has a name from the first attempt to make it. */
    json_t *mirrored;       /* The table's resource, when the staging table last got its columns. */
    bool is_staged;
    struct epoch epoch;
};

static struct statement_plan plan_of(const struct replayer *replayer, const json_t *resource)
{
    return (struct statement_plan){replayer->batch, resource, replayer->table->address.sql,
                                   replayer->staging.sql, clock_now()};
}

static struct address staging_address(const struct bigquery *table, struct arena *arena)
{
    return bigquery_address(table, arena,
                            arena_printf(arena, "firn_staging_%016" PRIx64, random_bits()));
}

/* The staging table has the table's policy tags and key, so its rows are as well protected. */
static enum status create_staging(struct replayer *replayer, struct error *err)
{
    struct bigquery *table = replayer->table;
    if (!replayer->staging.name)
        replayer->staging = staging_address(table, &replayer->arena);
    json_t *resource = bigquery_resource(table);
    /* clang-format off */
    json_t *proposal = xcheck(json_pack(
        "{so sO sO* so}",
        "description", json_sprintf("Rows on their way to %s.", table->address.name),
        "schema", json_object_get(resource, "schema"),
        "encryptionConfiguration", json_object_get(resource, "encryptionConfiguration"),
        "expirationTime", json_sprintf("%" PRId64, (clock_now() + STAGING_LIFE) / MICROS_PER_MILLI)));
    /* clang-format on */
    struct rest_answer answer = {0};
    enum status status = bigquery_create(table, &replayer->staging, proposal, &answer, err);
    if (status == STATUS_OK)
        replayer->mirrored = json_incref(answer.json);
    else
        error_prefix(err, "cannot create the staging table '%s'", replayer->staging.name);
    answer_release(&answer);
    json_decref(resource);
    return status;
}

static enum status stage(struct replayer *replayer, struct error *err)
{
    if (!next_touched(replayer->batch, NULL))
        return STATUS_OK;
    enum status status = load_prepare(replayer->load, err);
    if (status == STATUS_OK && !replayer->mirrored)
        status = create_staging(replayer, err);
    if (status == STATUS_OK)
        status = load_send(replayer->load, &replayer->staging, err);
    return status;
}

/* BigQuery inserts a record only if it has just the column's fields, so the staging table must
 * follow what other writers add. Sets `*changed` if they have. */
static enum status mirror(struct replayer *replayer, bool *changed, struct error *err)
{
    struct bigquery *table = replayer->table;
    enum status status = bigquery_refresh(table, err);
    json_t *resource = bigquery_resource(table);
    json_t *body = json_pack("{sO}", "schema", json_object_get(resource, "schema"));
    *changed = status == STATUS_OK &&
               !json_equal(resource_fields(resource), resource_fields(replayer->mirrored));
    struct rest_answer answer = {0};
    if (status == STATUS_OK &&
        strcmp(bigquery_identity(table, resource).text, table->warehouse.identity) != 0)
        status =
            fail(err, STATUS_SETUP, "table '%s' was dropped and created again during the replay",
                 table->warehouse.name);
    else if (*changed)
        status =
            rest_call(table, &(struct rest_request){"PATCH", replayer->staging.url, .json = body},
                      &answer, err);
    if (status == STATUS_OK) {
        json_decref(replayer->mirrored);
        replayer->mirrored = json_incref(resource);
    }
    answer_release(&answer);
    json_decref(body);
    json_decref(resource);
    return status;
}

struct census {
    const struct replay_batch *batch;
    int64_t *rows; /* For each interval. */
};

static bool read_counts(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    struct census *census = context;
    const struct replayed_interval *next = NULL;
    for (size_t i = 0; (next = next_touched(census->batch, next)); i++)
        census->rows[next - census->batch->intervals] = bigquery_cell_number(cells, i);
    return false;
}

static bool read_unmatched(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    const struct overwrite_check *check = &((struct census *)context)->batch->check;
    const char *event_id = bigquery_cell(cells, 0);
    check->note_row(check->context, event_id ? view_of(event_id) : VIEW_NONE,
                    bigquery_cell_number(cells, 1));
    return true;
}

static enum status check_overwrite(struct bigquery *table, const struct statement_plan *plan,
                                   struct error *err)
{
    const struct replay_batch *batch = plan->batch;
    if (batch->strategy != STRATEGY_OVERWRITE || !next_touched(batch, NULL))
        return STATUS_OK;
    struct census census = {batch, xcalloc(batch->interval_count, sizeof *census.rows)};
    char *counts = census_sql(plan);
    enum rows_wanted wanted = batch->check.start(batch->check.context);
    char *unmatched = wanted == WANTS_NO_ROWS ? NULL : unmatched_sql(plan, wanted);
    enum status status = bigquery_query(table, counts, read_counts, &census, err);
    if (status == STATUS_OK && unmatched)
        status = bigquery_query(table, unmatched, read_unmatched, &census, err);
    if (status == STATUS_OK)
        status = batch->check.approve(batch->check.context, census.rows, err);
    free(unmatched);
    free(counts);
    free(census.rows);
    return status;
}

/* If the planned epoch is then won, no other replay has changed the table since these checks. */
static enum status plan_epoch(struct replayer *replayer, struct error *err)
{
    const struct replay_batch *batch = replayer->batch;
    struct ledger *ledger = replayer->table->ledger;
    json_t *none = json_array(), *record = NULL;
    bool changed;
    enum status status = ledger_create(ledger, err);
    if (status == STATUS_OK)
        status = ledger_read(ledger, err);
    const json_t *records = json_object_get(ledger->records, batch->ledger);
    if (status == STATUS_OK)
        status = batch->record(batch->context, records ? records : none, &record, err);
    if (status == STATUS_OK && replayer->mirrored)
        status = mirror(replayer, &changed, err);

    struct statement_plan plan = plan_of(replayer, replayer->mirrored);
    if (status == STATUS_OK)
        status = check_overwrite(replayer->table, &plan, err);
    if (status == STATUS_OK)
        replayer->epoch =
            ledger_next_epoch(ledger, batch->ledger, json_text(record), change_sql(&plan));
    json_decref(record);
    json_decref(none);
    return status;
}

/* For a change that BigQuery has refused. BigQuery has no reason codes for the transient causes. */
static enum status classify_failure(struct replayer *replayer, struct error *err)
{
    if (strcasestr(err->text, "streaming buffer")) {
        error_hint(err, "rows that were streamed with insertAll cannot be deleted for up to 90 "
                        "minutes; run the replay again later");
        return STATUS_RETRY;
    }
    if (is_contention(err))
        return STATUS_RETRY;
    bool changed;
    struct error ignored;
    return mirror(replayer, &changed, &ignored) == STATUS_OK && changed ? STATUS_CONFLICT
                                                                        : STATUS_FATAL;
}

static void add_effect(const struct replay_batch *batch, const json_t *job)
{
    const json_t *statistics = json_object_get(json_object_get(job, "statistics"), "query");
    const json_t *counts = json_object_get(statistics, "dmlStats");
    int64_t added = member_number(counts, "insertedRowCount", 0);
    batch->effect->added += added;
    batch->effect->removed += member_number(counts, "deletedRowCount", 0);
    batch->effect->kept -= added;
    for (size_t i = 0; i < batch->interval_count; i++)
        batch->effect->kept += batch->intervals[i].rows;
}

enum status replayer_commit(struct replayer *replayer, struct error *err)
{
    enum status status = replayer->is_staged ? STATUS_OK : stage(replayer, err);
    if (status != STATUS_OK)
        return status;
    replayer->is_staged = true;
    do { /* Each epoch that is lost is another writer's progress. */
        status = replayer->epoch.number ? STATUS_OK : plan_epoch(replayer, err);
        if (status != STATUS_OK)
            return status;
        json_t *job = NULL;
        status = ledger_play(replayer->table->ledger, &replayer->epoch, &job, err);
        if (status == STATUS_OK)
            add_effect(replayer->batch, job);
        else if (status == STATUS_FATAL && job)
            status = classify_failure(replayer, err);
        json_decref(job);
    } while (status == STATUS_CONFLICT);
    return status;
}

/* A change that is under way either has read its rows or fails whole. */
void replayer_free(struct replayer *replayer)
{
    if (!replayer)
        return;
    struct rest_answer answer = {0};
    struct error err;
    struct rest_request call = {"DELETE", .path = replayer->staging.url};
    if (call.path && rest_attempt(replayer->table, &call, &answer, &err) != STATUS_OK &&
        answer.code != 404)
        log_warning("the staging table '%s' stays until it expires: %s", replayer->staging.name,
                    err.text);
    answer_release(&answer);
    epoch_release(&replayer->epoch);
    json_decref(replayer->mirrored);
    arena_release(&replayer->arena);
    free(replayer);
}

struct replayer *replayer_new(struct bigquery *table, const struct replay_batch *batch,
                              struct load *load)
{
    struct replayer *replayer = xmalloc(sizeof *replayer);
    *replayer = (struct replayer){.table = table, .batch = batch, .load = load};
    return replayer;
}

static enum status read_ledgers(struct warehouse *warehouse, const char *name, json_t **out,
                                struct error *err)
{
    struct ledger *ledger = ((struct bigquery *)warehouse)->ledger;
    enum status status = ledger_read(ledger, err);
    if (status != STATUS_OK)
        return status;
    const char *key;
    json_t *records;
    *out = json_object();
    json_object_foreach (ledger->records, key, records)
        if (!name || !strcmp(key, name))
            json_object_set_new(*out, key, json_copy(records));
    return STATUS_OK;
}

/* There is no staging table to try the statement itself on. */
static enum status explain(struct warehouse *warehouse, const struct replay_batch *batch,
                           json_t *out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    struct arena arena = ARENA_INIT;
    json_t *resource = bigquery_resource(table);
    struct statement_plan plan = {batch, resource, table->address.sql,
                                  staging_address(table, &arena).sql, clock_now()};
    char *change = change_sql(&plan), *estimate = warehouse->created ? NULL : estimate_sql(&plan);
    int64_t bytes = 0;
    enum status status = estimate ? query_estimate(table, estimate, &bytes, err) : STATUS_OK;
    if (status != STATUS_OK)
        error_prefix(err, "cannot estimate what the replay would scan");
    plan.staging = NULL;
    if (status == STATUS_OK && !warehouse->created)
        status = check_overwrite(table, &plan, err);
    json_object_update_new(
        out, json_pack("{sI ss*}", "scanned_bytes", (json_int_t)bytes, "sql", change));
    free(estimate);
    free(change);
    json_decref(resource);
    arena_release(&arena);
    return status;
}

const struct replay_ops bigquery_replay_ops = {read_ledgers, progress_read, explain};
