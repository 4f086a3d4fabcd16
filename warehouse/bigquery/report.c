#include "warehouse/bigquery/report.h"

#include "base/log.h"
#include "warehouse/bigquery/partitioning.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/schema.h"
#include "warehouse/describe.h"

enum status bigquery_describe(struct warehouse *warehouse, json_t **out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    enum status status = bigquery_refresh(table, err);
    if (status != STATUS_OK)
        return status;
    struct arena arena = ARENA_INIT;
    json_t *resource = bigquery_resource(table);
    const struct field *columns =
        bigquery_schema_read(&arena, resource_fields(resource), NAMES_AS_WRITTEN);
    /* clang-format off */
    *out = xcheck(json_pack(
        "{ss ss ss so so so sI sI}",
        "format", "bigquery",
        "location", warehouse->name,
        "uuid", warehouse->identity,
        "columns", describe_fields(columns),
        "partitioning", bigquery_partitioning.describe(resource),
        "sort_order", bigquery_clustering.describe(resource),
        "rows", (json_int_t)member_number(resource, "numRows", 0),
        "bytes", (json_int_t)member_number(resource, "numBytes", 0)));
    /* clang-format on */
    describe_leaves(*out, columns);
    json_decref(resource);
    arena_release(&arena);
    return STATUS_OK;
}

enum status bigquery_history(struct warehouse *warehouse, json_t **out, struct error *err)
{
    (void)warehouse, (void)err;
    log_note("BigQuery keeps no history of commits; 'firn scan --as-of' takes a time, and the jobs "
             "of 'firn load' have ids that begin with firn_load_");
    *out = json_pack("{s[]}", "commits");
    return STATUS_OK;
}
