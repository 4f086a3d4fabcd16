/* Finding or creating a table, and checking that it is the one that the user means. */
#include "net/http.h"
#include "warehouse/bigquery/partitioning.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/schema.h"
#include "warehouse/bigquery/stream/source_columns.h"
#include "warehouse/columns.h"

#define LABEL_CREATED_BY "created-by"
#define LABEL_MAPPING "firn-schema-mapping"

struct address bigquery_address(const struct bigquery *table, struct arena *arena, const char *name)
{
    struct buf url = BUF_INIT;
    buf_printf(&url, REST_ROOT "/projects/%s/datasets/%s/tables/", table->project, table->dataset);
    buf_add_url_escaped(&url, view_of(name));
    struct address address = {
        name, arena_string(arena, buf_view(&url)),
        arena_printf(arena, "`%s`.`%s`.`%s`", table->project, table->dataset, name)};
    buf_release(&url);
    return address;
}

json_t *bigquery_reference(const struct bigquery *table, const struct address *address)
{
    return json_pack("{ss ss ss}", "projectId", table->project, "datasetId", table->dataset,
                     "tableId", address->name);
}

struct uuid bigquery_identity(const struct bigquery *table, const json_t *resource)
{
    return uuid_derive(view_of(table->path), view_of(member_text(resource, "creationTime")));
}

/* Sets `*is_new` unless another instance was first, or an attempt of our own. */
static enum status insert(struct bigquery *table, const struct address *address, json_t *resource,
                          bool *is_new, struct rest_answer *answer, struct error *err)
{
    char *path =
        xasprintf(REST_ROOT "/projects/%s/datasets/%s/tables", table->project, table->dataset);
    json_object_set_new(resource, "tableReference", bigquery_reference(table, address));
    enum status status =
        rest_call(table, &(struct rest_request){"POST", path, .json = resource}, answer, err);
    *is_new = status == STATUS_OK;
    if (answer->code == 409)
        status = rest_get(table, address->url, answer, err);
    free(path);
    return status;
}

enum status bigquery_create(struct bigquery *table, const struct address *address, json_t *resource,
                            struct rest_answer *answer, struct error *err)
{
    bool is_new;
    enum status status = insert(table, address, resource, &is_new, answer, err);
    json_decref(resource);
    return status;
}

enum status bigquery_keep_for_ever(struct bigquery *table, const struct address *address,
                                   struct rest_answer *answer, struct error *err)
{
    if (!member_number(answer->json, "expirationTime", 0))
        return STATUS_OK;
    json_t *lasting = json_pack("{sn}", "expirationTime");
    enum status status = rest_call(
        table, &(struct rest_request){"PATCH", address->url, .json = lasting}, answer, err);
    json_decref(lasting);
    return status;
}

static enum status arrange(const struct layout_option *arrangement, const char *text,
                           const struct field *columns, json_t *resource, struct error *err)
{
    text = text ? text : arrangement->preset;
    enum status status = arrangement->parse(text, columns, resource, err);
    if (status != STATUS_OK)
        error_prefix(err, "%s '%s'", arrangement->option, text);
    return status;
}

static enum status propose(const struct bigquery *table, const struct table_options *options,
                           json_t **out, struct error *err)
{
    struct arena arena = ARENA_INIT;
    const struct field *columns =
        dialect_declare(&bigquery_dialect, &arena, options->columns, NULL, true);
    if (table->streaming && table->options.exactly_once)
        columns = source_columns_add(&arena, columns);
    const char *mapping = options->mapping ? mapping_name(options->mapping) : NULL;
    *out = xcheck(json_pack("{s{ss ss*} s{so}}", "labels", LABEL_CREATED_BY, "firn", LABEL_MAPPING,
                            mapping, "schema", "fields", bigquery_fields_to_json(columns)));
    enum status status = arrange(&bigquery_partitioning, options->partition_by, columns, *out, err);
    if (status == STATUS_OK)
        status = arrange(&bigquery_clustering, options->cluster_by, columns, *out, err);
    arena_release(&arena);
    return status;
}

/* A preview only looks whether the dataset is there. */
static enum status create(struct bigquery *table, const struct table_options *options,
                          struct error *err)
{
    bool preview = table->access == TABLE_PREVIEW;
    char *dataset = xasprintf(REST_ROOT "/projects/%s/datasets/%s", table->project, table->dataset);
    json_t *proposal;
    struct rest_answer answer = {0};
    table->warehouse.created = preview;
    enum status status = propose(table, options, &proposal, err);
    if (status == STATUS_OK && preview)
        status = rest_get(table, dataset, &answer, err);
    else if (status == STATUS_OK)
        status = insert(table, &table->address, proposal, &table->warehouse.created, &answer, err);
    if (status == STATUS_OK)
        bigquery_adopt(table, preview ? proposal : answer.json);
    answer_release(&answer);
    json_decref(proposal);
    free(dataset);
    return status;
}

/* An option for new tables, if it was given, must say what the table has. */
static enum status check_option(const struct bigquery *table,
                                const struct layout_option *arrangement, const char *text,
                                struct error *err)
{
    if (!text)
        return STATUS_OK;
    json_t *resource = json_object();
    enum status status = arrange(arrangement, text, table->columns, resource, err);
    json_t *given = arrangement->describe(resource);
    json_t *actual = arrangement->describe(table->resource);
    if (status == STATUS_OK && !json_equal(given, actual)) {
        status =
            fail(err, STATUS_USAGE, "%s is '%s', but the table has '", arrangement->option, text);
        for (size_t i = 0; i < json_array_size(actual); i++)
            error_append(err, "%s%s", i ? "," : "", json_string_value(json_array_get(actual, i)));
        error_append(err, "%s'", json_array_size(actual) ? "" : "none");
        error_hint(err, "%s only applies when a table is created; leave it out",
                   arrangement->option);
    }
    json_decref(actual);
    json_decref(given);
    json_decref(resource);
    return status;
}

static enum status check_writable(const struct bigquery *table, const struct table_options *options,
                                  struct error *err)
{
    const char *kind = member_text(table->resource, "type");
    if (*kind && strcmp(kind, "TABLE") != 0)
        return fail(err, STATUS_USAGE, "its type is %s, and only a TABLE can be loaded", kind);
    enum status status = check_option(table, &bigquery_partitioning, options->partition_by, err);
    if (status == STATUS_OK)
        status = check_option(table, &bigquery_clustering, options->cluster_by, err);
    return status == STATUS_OK ? columns_check_fillable(table->columns, options->columns, err)
                               : status;
}

/* Fills in what callers read without the lock. */
static void publish(struct bigquery *table)
{
    const json_t *resource = table->resource;
    struct uuid identity = bigquery_identity(table, resource);
    table->location = arena_string(&table->arena, view_of(member_text(resource, "location")));
    table->warehouse.identity = arena_string(&table->arena, view_of(identity.text));
    table->warehouse.load_serial = member_number(resource, "numRows", 0);
    table->warehouse.made_by_firn =
        !strcmp(member_text(json_object_get(resource, "labels"), LABEL_CREATED_BY), "firn");
}

enum status bigquery_open_or_create(struct bigquery *table, const struct table_options *options,
                                    struct error *err)
{
    struct rest_answer answer = {0};
    enum status status = rest_get(table, table->address.url, &answer, err);
    if (status == STATUS_OK)
        bigquery_adopt(table, answer.json);
    else if (answer.code == 404 && table->access == TABLE_READ)
        error_hint(err, "check the names; 'firn load' and 'firn run' create tables");
    else if (answer.code == 404)
        status = create(table, options, err);
    if (status == STATUS_OK && table->access != TABLE_READ)
        status = check_writable(table, options, err);
    if (status == STATUS_OK)
        status =
            mapping_parse(member_text(json_object_get(table->resource, "labels"), LABEL_MAPPING),
                          &table->warehouse.limits.mapping, err);
    if (status == STATUS_OK)
        publish(table);
    answer_release(&answer);
    return status;
}
