#include "warehouse/bigquery/erasures.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/sql.h"

#include <inttypes.h>

#define LABEL "firn-erasures"
#define LONGEST_LABEL_AGE (5 * MICROS_PER_SECOND)
#define USUAL_WAIT (10 * MICROS_PER_SECOND) /* The default of 'output.good.erasureWait'. */

enum { PRECONDITION_FAILED = 412, NOT_FOUND = 404 };

static int64_t label_in(const json_t *resource)
{
    return member_number(json_object_get(resource, "labels"), LABEL, 0);
}

void erasures_note_label(struct bigquery *table, const json_t *resource, int64_t asked_at)
{
    table->erasure_revision = label_in(resource);
    table->erasure_revision_at = asked_at;
}

/* This leaves the table's columns as they were last seen, because a commit may be using them. */
static enum status fetch_label(struct bigquery *table, struct rest_answer *answer,
                               struct error *err)
{
    int64_t asked_at = clock_monotonic();
    enum status status = rest_get(table, table->address.url, answer, err);
    if (status == STATUS_OK)
        erasures_note_label(table, answer->json, asked_at);
    else
        error_prefix(err, "cannot read table '%s'", table->warehouse.name);
    return status;
}

static enum status refresh_label(struct bigquery *table, int64_t max_age, struct error *err)
{
    if (table->access != TABLE_WRITE || clock_monotonic() - table->erasure_revision_at < max_age)
        return STATUS_OK;
    struct rest_answer answer = {0};
    enum status status = fetch_label(table, &answer, err);
    answer_release(&answer);
    return status;
}

static enum status read_revision(struct warehouse *warehouse, bool refreshes, int64_t *out,
                                 struct error *err)
{
    (void)refreshes; /* An erasure waits for a label of this age, so it is as good as a new one. */
    struct bigquery *table = (struct bigquery *)warehouse;
    enum status status = refresh_label(table, LONGEST_LABEL_AGE, err);
    *out = table->erasure_revision;
    return status;
}

enum status erasures_before_commit(struct bigquery *table, int64_t revision, struct error *err)
{
    enum status status = refresh_label(table, LONGEST_LABEL_AGE, err);
    return status == STATUS_OK && table->erasure_revision != revision ? fail_missed_erasure(err)
                                                                      : status;
}

void erasures_after_commit(struct bigquery *table, int64_t revision)
{
    struct error err = ERROR_INIT;
    if (refresh_label(table, USUAL_WAIT, &err) != STATUS_OK) {
        log_warning("cannot tell whether people were erased during the commit: %s", err.text);
    } else if (table->erasure_revision != revision) {
        log_warning("people were erased during a slow commit, which may have brought back rows of "
                    "theirs");
        log_hint("run the same 'firn erase' again");
    }
}

static struct address list_address(const struct bigquery *table, struct arena *arena)
{
    return bigquery_address(table, arena,
                            arena_printf(arena, "firn_erasures_%s", table->address.name));
}

/* A row that is no JSON becomes a record that counts as damaged. */
static bool take_record(void *records, const json_t *fields, const json_t *cells)
{
    (void)fields;
    const char *text = bigquery_cell(cells, 0);
    json_t *record = text ? json_loads(text, 0, NULL) : NULL;
    json_array_append_new(records, record ? record : json_null());
    return true;
}

/* Appends to `records`. A missing table has none. */
static enum status list_records(struct bigquery *table, json_t *records, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct address address = list_address(table, &arena);
    struct rest_answer answer = {0};
    enum status status = rest_get(table, address.url, &answer, err);
    if (status == STATUS_OK)
        status = bigquery_list(table, &address, resource_fields(answer.json), "record", 0,
                               take_record, records, err);
    else if (answer.code == NOT_FOUND)
        status = STATUS_OK;
    if (status != STATUS_OK) {
        error_prefix(err, "cannot read the list of erased people, '%s'", address.name);
    } else if ((int64_t)json_array_size(records) < table->erasure_revision) {
        error_set(err, "the list of erased people, '%s', has %zu of its %" PRId64 " rows",
                  address.name, json_array_size(records), table->erasure_revision);
        error_hint(err,
                   "restore that table from BigQuery's time travel; or remove the label '" LABEL
                   "', and erase the same people again before anything loads");
        status = STATUS_SETUP;
    }
    answer_release(&answer);
    arena_release(&arena);
    return status;
}

static enum status read_records(struct warehouse *warehouse, int64_t *revision, json_t **records,
                                struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    *revision = table->erasure_revision;
    *records = json_array();
    return list_records(table, *records, err);
}

static enum status create_list(struct bigquery *table, const struct address *address,
                               struct error *err)
{
    struct rest_answer answer = {0};
    json_t *resource = json_pack("{ss s{s[{ss ss}]}}", "description",
                                 "Keyed hashes of the people whom 'firn erase' has erased.",
                                 "schema", "fields", "name", "record", "type", "STRING");
    enum status status = bigquery_create(table, address, resource, &answer, err);
    if (status == STATUS_OK)
        status = bigquery_keep_for_ever(table, address, &answer, err);
    answer_release(&answer);
    return status;
}

/* After a fault the row may be inserted twice, which does no harm. */
static enum status insert_record(struct bigquery *table, const json_t *record, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct address address = list_address(table, &arena);
    struct buf sql = BUF_INIT;
    char *text = json_text(record);
    buf_printf(&sql, "INSERT INTO %s (record) VALUES (", address.sql);
    sql_add_text(&sql, view_of(text));
    buf_add_char(&sql, ')');
    enum status status = sql_check_size(sql.len, err);
    if (status == STATUS_OK)
        status = create_list(table, &address, err);
    if (status == STATUS_OK)
        status = bigquery_query(table, buf_string(&sql), NULL, NULL, err);
    if (status != STATUS_OK)
        error_prefix(err, "cannot add to the list of erased people, '%s'", address.name);
    free(text);
    buf_release(&sql);
    arena_release(&arena);
    return status;
}

/* Another erasure may be doing the same, so the label is never lowered. */
static enum status raise_label(struct bigquery *table, int64_t count, struct error *err)
{
    struct rest_answer answer = {0};
    json_t *body = json_pack("{s{so}}", "labels", LABEL, json_sprintf("%" PRId64, count));
    struct retry retry = {.policy = table->retry};
    enum status status;
    do {
        status = fetch_label(table, &answer, err);
        if (status != STATUS_OK || table->erasure_revision >= count)
            break;
        char *condition = xasprintf("If-Match: %s", member_text(answer.json, "etag"));
        struct rest_request call = {"PATCH", table->address.url, condition, .json = body};
        status = rest_call(table, &call, &answer, err);
        free(condition);
    } while (answer.code == PRECONDITION_FAILED && retry_again(&retry, STATUS_RETRY, err));
    if (status != STATUS_OK)
        error_prefix(err, "cannot set the label '" LABEL "'");
    json_decref(body);
    answer_release(&answer);
    return status;
}

static enum status remember(struct warehouse *warehouse, const json_t *record, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    json_t *records = json_array();
    enum status status = record ? insert_record(table, record, err) : STATUS_OK;
    if (status == STATUS_OK)
        status = list_records(table, records, err);
    if (status == STATUS_OK)
        status = raise_label(table, (int64_t)json_array_size(records), err);
    json_decref(records);
    if (status != STATUS_OK || !table->options.erasure_wait)
        return status;
    log_note("waiting %.0f s for running loaders to learn of the erasure",
             (double)table->options.erasure_wait / MICROS_PER_SECOND);
    return sleep_unless_stopped(table->options.erasure_wait)
               ? STATUS_OK
               : fail(err, STATUS_FATAL, "stopped by a signal");
}

const struct erasure_ops bigquery_erasure_ops = {read_revision, read_records, remember, NULL};
