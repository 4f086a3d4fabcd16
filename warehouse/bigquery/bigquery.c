#include "warehouse/bigquery/bigquery.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "net/http.h"
#include "warehouse/bigquery/change.h"
#include "warehouse/bigquery/check.h"
#include "warehouse/bigquery/erasures.h"
#include "warehouse/bigquery/repair/repair.h"
#include "warehouse/bigquery/replay/ledger.h"
#include "warehouse/bigquery/replay/progress.h"
#include "warehouse/bigquery/replay/replay.h"
#include "warehouse/bigquery/report.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/schema.h"
#include "warehouse/bigquery/stream/stream.h"
#include "warehouse/bigquery/transaction.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>

#define BIGQUERY_SCHEME "bigquery://"
#define SCOPE "https://www.googleapis.com/auth/bigquery"
#define PROJECT_PUNCTUATION "-_.:"

enum { MAX_CONNECTIONS = 4 };

static enum status bigquery_assign(struct warehouse *warehouse, struct assignment *assignments,
                                   size_t count, struct error *err)
{
    return streams_assign(((struct bigquery *)warehouse)->streams, assignments, count, err);
}

static void bigquery_note(struct warehouse *warehouse, struct shard shard, struct buf *out)
{
    streams_note(((struct bigquery *)warehouse)->streams, shard, out);
}

static void bigquery_close(struct warehouse *warehouse)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    assert(!table->open_transactions);
    progress_finish(table);
    streams_free(table->streams);
    ledger_free(table->ledger);
    http_client_free(table->http);
    credentials_free(table->credentials);
    json_decref(table->resource);
    arena_release(&table->schema);
    arena_release(&table->arena);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

static const struct warehouse_ops ops = {
    .columns = bigquery_start_planning,
    .fingerprint = progress_fingerprint,
    .assign = bigquery_assign,
    .note = bigquery_note,
    .begin = bigquery_begin,
    .has_alert = bigquery_has_alert,
    .check = bigquery_check,
    .activity = bigquery_activity,
    .describe = bigquery_describe,
    .history = bigquery_history,
    .scan = bigquery_scan,
    .close = bigquery_close,
};

/* Takes the next name of an address. It has letters, digits and `others`, so it is safe in SQL. */
static bool take_name(struct bigquery *table, struct view *rest, const char *others,
                      bool takes_unicode, const char **out)
{
    struct view name;
    if (!view_split(rest, '/', &name) || !name.len)
        return false;
    for (size_t at = 0, len; at < name.len; at += len) {
        int32_t code;
        len = utf8_decode(view_after(name, at), &code);
        if (code < 0 || (code > 0x7F ? !takes_unicode : !isalnum(code) && !strchr(others, code)))
            return false;
    }
    *out = arena_string(&table->arena, name);
    return true;
}

static enum status read_address(struct bigquery *table, const char *where, struct error *err)
{
    struct view rest = view_of(where + strlen(BIGQUERY_SCHEME));
    const char *name;
    if (!take_name(table, &rest, PROJECT_PUNCTUATION, false, &table->project) ||
        !take_name(table, &rest, "_", false, &table->dataset) ||
        !take_name(table, &rest, "-_ ", true, &name) || rest.data) {
        error_set(err, "that is not the address of a BigQuery table");
        error_hint(err, "write it as " BIGQUERY_SCHEME "PROJECT/DATASET/TABLE");
        return STATUS_USAGE;
    }
    table->address = bigquery_address(table, &table->arena, name);
    table->path = arena_printf(&table->arena, "projects/%s/datasets/%s/tables/%s", table->project,
                               table->dataset, name);
    return STATUS_OK;
}

/* Replaces `*endpoint`, which may be NULL, with the table's own copy. */
static enum status read_endpoint(struct bigquery *table, const char *key, const char *preset,
                                 const char **endpoint, struct error *err)
{
    struct view url = view_of(*endpoint ? *endpoint : preset);
    url.len -= url.len && url.data[url.len - 1] == '/';
    *endpoint = arena_string(&table->arena, url);
    if ((view_skip(&url, VIEW("https://")) || view_skip(&url, VIEW("http://"))) &&
        !strpbrk(*endpoint + strlen("https://"), "/@?#") && is_http_url(*endpoint))
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "'output.good.%s' must be a URL without a path, such as %s", key,
                preset);
}

/* The name goes into a header as it is. */
static enum status check_quota_project(struct bigquery *table, struct error *err)
{
    const char *name = credentials_quota_project(table->credentials);
    struct view rest = view_of(name ? name : "");
    if (!name || (take_name(table, &rest, PROJECT_PUNCTUATION, false, &name) && !rest.data))
        return STATUS_OK;
    error_set(err, "the quota project has a character that no project's id has");
    error_hint(err, "look for a space or a line break in GOOGLE_CLOUD_QUOTA_PROJECT, or in the "
                    "credentials' quota_project_id");
    return STATUS_USAGE;
}

static enum status read_options(struct bigquery *table, const struct table_options *options,
                                struct error *err)
{
    struct bigquery_settings *own = &table->options;
    if (options->format && strcasecmp(options->format, "bigquery") != 0)
        return fail(err, STATUS_USAGE, "a BigQuery table cannot have the format '%s'",
                    options->format);
    if (options->needs_failed_to) {
        error_set(err, "a BigQuery table has no room for failed events");
        error_hint(err, "give --bad a file or folder, or name a topic or a stream in 'output.bad'");
        return STATUS_USAGE;
    }
    enum status status = read_address(table, options->where, err);
    if (status == STATUS_OK)
        status = read_endpoint(table, "endpoint", "https://bigquery.googleapis.com", &own->endpoint,
                               err);
    if (status == STATUS_OK)
        status = read_endpoint(table, "storageEndpoint", "https://bigquerystorage.googleapis.com",
                               &own->storage_endpoint, err);
    if (status == STATUS_OK &&
        (endpoint_is_secure(own->endpoint) || endpoint_is_secure(own->storage_endpoint)))
        status = credentials_open(own->credentials, SCOPE, &table->credentials, err);
    own->credentials = NULL;
    return status == STATUS_OK && table->credentials ? check_quota_project(table, err) : status;
}

static struct bigquery *bigquery_new(const struct table_options *options)
{
    const struct bigquery_settings *settings =
        setting_values_of(options->settings, &bigquery_setting_group);
    struct bigquery *table = xmalloc(sizeof *table);
    *table = (struct bigquery){
        .warehouse = {.ops = &ops,
                      .replay = &bigquery_replay_ops,
                      .deletion = &bigquery_deletion_ops,
                      .repair = &bigquery_repair_ops,
                      .erasure = &bigquery_erasure_ops,
                      .erasure_key = options->erasure_key,
                      .limits = {bigquery_dialect, bigquery_admit, .context = table}},
        .options = *settings,
        .access = options->access,
        .streaming = options->streaming,
        .retry = options->retry,
        .http = http_client_new(MAX_CONNECTIONS),
    };
    table->warehouse.name = arena_string(&table->arena, view_of(options->where));
    pthread_mutex_init(&table->lock, NULL);
    return table;
}

static enum status bigquery_validate(const struct table_options *options, struct error *err)
{
    struct bigquery *table = bigquery_new(options);
    enum status status = read_options(table, options, err);
    if (status != STATUS_OK)
        error_prefix(err, "cannot open table '%s'", options->where);
    bigquery_close(&table->warehouse);
    return status;
}

static enum status bigquery_open(const struct table_options *options, struct warehouse **out,
                                 struct error *err)
{
    struct bigquery *table = bigquery_new(options);
    int64_t opened_at = clock_monotonic();
    enum status status = read_options(table, options, err);
    if (status == STATUS_OK)
        status = bigquery_open_or_create(table, options, err);
    if (status != STATUS_OK) {
        error_prefix(err, "cannot open table '%s'", options->where);
        bigquery_close(&table->warehouse);
        return status;
    }
    erasures_note_label(table, table->resource, opened_at);
    table->streams = streams_new(table);
    table->ledger = ledger_new(table);
    *out = &table->warehouse;
    return STATUS_OK;
}

const struct warehouse_driver bigquery_driver = {
    .scheme = "bigquery",
    .open = bigquery_open,
    .validate = bigquery_validate,
    .type = "BigQuery",
    .settings = &bigquery_setting_group,
    .locate = bigquery_locate,
    .dialect = &bigquery_dialect,
    .columns_to_json = bigquery_fields_to_json,
};
