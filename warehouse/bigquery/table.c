/* Reading the table's definition, and altering it. */
#include "base/clock.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/schema.h"

/* Each lost race is another writer's success, so this many are not to be expected. */
enum { MAX_RACES = 20 };
/* BigQuery takes 10,000 columns. From this many on, it may well refuse more, so each new column is
 * asked for by itself. */
enum { NEARLY_FULL = 9000 };

/* The schema cannot have changed later than this. It is 0 if the table is as it was created. */
static int64_t modified_at(const json_t *resource)
{
    int64_t now = clock_now() / MICROS_PER_MILLI;
    int64_t millis = member_number(resource, "lastModifiedTime", now);
    if (millis == member_number(resource, "creationTime", 0))
        return 0;
    return MIN(MAX(millis, 0), now) * MICROS_PER_MILLI;
}

void bigquery_adopt(struct bigquery *table, json_t *resource)
{
    /* Rows and labels move lastModifiedTime too, so it counts only with a schema not seen before.
     */
    if (!table->resource ? !table->warehouse.created
                         : !json_equal(resource_fields(resource), resource_fields(table->resource)))
        table->loosened_at = modified_at(resource);
    json_incref(resource);
    json_decref(table->resource);
    table->resource = resource;
    arena_release(&table->schema);
    table->columns = bigquery_schema_read(&table->schema, resource_fields(resource), NAMES_LOWERED);
}

static enum status refresh(struct bigquery *table, struct error *err)
{
    if (table->access == TABLE_PREVIEW && table->warehouse.created)
        return STATUS_OK;
    struct rest_answer answer = {0};
    enum status status = rest_get(table, table->address.url, &answer, err);
    if (status == STATUS_OK)
        bigquery_adopt(table, answer.json);
    else
        error_prefix(err, "cannot read table '%s'", table->warehouse.name);
    answer_release(&answer);
    return status;
}

enum status bigquery_refresh(struct bigquery *table, struct error *err)
{
    pthread_mutex_lock(&table->lock);
    enum status status = refresh(table, err);
    pthread_mutex_unlock(&table->lock);
    return status;
}

const struct field *bigquery_columns(struct bigquery *table, struct arena *arena)
{
    pthread_mutex_lock(&table->lock);
    const struct field *columns = field_copy(arena, table->columns);
    pthread_mutex_unlock(&table->lock);
    return columns;
}

json_t *bigquery_resource(struct bigquery *table)
{
    pthread_mutex_lock(&table->lock);
    json_t *resource = json_deep_copy(table->resource);
    pthread_mutex_unlock(&table->lock);
    return resource;
}

int64_t bigquery_loosened_at(struct bigquery *table)
{
    pthread_mutex_lock(&table->lock);
    int64_t time = table->loosened_at;
    pthread_mutex_unlock(&table->lock);
    return time;
}

/* `merged` is a merge onto `had`, so it starts with the same fields. */
static bool relaxes(const struct field *had, const struct field *merged)
{
    bool found = had->required && !merged->required;
    for (size_t i = 0; i < had->child_count && had != merged && !found; i++)
        found = relaxes(had->children[i], merged->children[i]);
    return found;
}

/* A change of our own that only adds fields is known to loosen nothing. */
static void adopt_patched(struct bigquery *table, json_t *resource, const struct field *merged)
{
    int64_t loosened_at = relaxes(table->columns, merged) ? clock_now() : table->loosened_at;
    bigquery_adopt(table, resource);
    table->loosened_at = loosened_at;
}

/* BigQuery has no reason code for having too many columns. */
static bool is_column_cap(const struct rest_answer *answer, const struct error *err)
{
    return answer->code == 400 &&
           (strcasestr(err->text, "too many columns") || strcasestr(err->text, "too many fields") ||
            strcasestr(err->text, "too many total leaf fields"));
}

/* Whether BigQuery refused more columns so recently that it need not be asked again. */
static bool hit_cap_recently(const struct bigquery *table)
{
    return table->cap.refused_count &&
           clock_monotonic() - table->cap.refused_at < table->options.too_many_columns_delay;
}

static void note_column_cap(struct bigquery *table, size_t count, struct error *err)
{
    error_hint(err, "drop columns that are no longer used, or leave schemas out with "
                    "'skipSchemas'; then load the failed events again");
    table->cap.refused_count = count;
    table->cap.refused_at = clock_monotonic();
    table->cap.is_untold = true;
    table->cap.refusal = *err;
    error_prefix(&table->cap.refusal, "table '%s' has no room for more columns",
                 table->warehouse.name);
}

/* One conditional PATCH. STATUS_BAD_EVENT: there is no room. */
static enum status patch(struct bigquery *table, const struct field *merged, bool *stale,
                         struct error *err)
{
    size_t count = bigquery_column_count(merged);
    bool adds = count > bigquery_column_count(table->columns);
    if (adds && hit_cap_recently(table) && count >= table->cap.refused_count) {
        *err = table->cap.refusal;
        return STATUS_BAD_EVENT;
    }
    json_t *body = json_pack("{s{s[]}}", "schema", "fields");
    json_t *schema = json_object_get(body, "schema");
    json_object_update_new(schema, json_deep_copy(json_object_get(table->resource, "schema")));
    bigquery_schema_extend(resource_fields(body), table->columns, merged);

    char *condition = xasprintf("If-Match: %s", member_text(table->resource, "etag"));
    struct rest_answer answer = {0};
    enum status status = rest_call(
        table, &(struct rest_request){"PATCH", table->address.url, condition, .json = body},
        &answer, err);
    *stale = answer.code == 412;
    if (status == STATUS_OK) {
        adopt_patched(table, answer.json, merged);
    } else if (adds && is_column_cap(&answer, err)) {
        note_column_cap(table, count, err);
        *err = table->cap.refusal;
        status = STATUS_BAD_EVENT;
    } else {
        error_prefix(err, "cannot alter table '%s'", table->warehouse.name);
    }
    answer_release(&answer);
    json_decref(body);
    free(condition);
    return status;
}

static enum status fail_clash(const struct field_clash *clash, struct error *err)
{
    struct buf why = BUF_INIT;
    buf_add_clash(&why, clash);
    error_set(err, "another writer changed the table first: %s", buf_string(&why));
    buf_release(&why);
    return STATUS_CONFLICT;
}

/* If the answer to a PATCH is lost, its repeat is stale, and the table then needs no change. */
static enum status alter(struct bigquery *table, const struct field *wanted, struct error *err)
{
    for (int races = 0; races < MAX_RACES; races++) {
        struct arena scratch = ARENA_INIT;
        struct field_clash clash;
        const struct field *merged = field_merge(&scratch, table->columns, wanted, &clash);
        bool stale = false;
        enum status status = merged ? STATUS_OK : fail_clash(&clash, err);
        if (merged && merged != table->columns)
            status = patch(table, merged, &stale, err);
        arena_release(&scratch);
        if (!stale)
            return status;
        status = refresh(table, err);
        if (status != STATUS_OK)
            return status;
    }
    return fail(err, STATUS_RETRY, "cannot alter table '%s': other writers keep changing it",
                table->warehouse.name);
}

enum status bigquery_evolve(struct bigquery *table, const struct field *wanted, struct error *err)
{
    pthread_mutex_lock(&table->lock);
    enum status status = alter(table, wanted, err);
    /* If `admit` has added each schema's column, every row needs the refused ones. */
    if (status == STATUS_BAD_EVENT)
        status = table->cap.asks_first ? STATUS_SETUP : STATUS_CONFLICT;
    pthread_mutex_unlock(&table->lock);
    return status;
}

enum status bigquery_start_planning(struct warehouse *warehouse, struct arena *arena,
                                    const struct field **out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    pthread_mutex_lock(&table->lock);
    enum status status = refresh(table, err);
    *out = field_copy(arena, table->columns);
    table->cap.asks_first = table->cap.refused_count != 0;
    pthread_mutex_unlock(&table->lock);
    return status;
}

enum status bigquery_admit(void *context, const struct field *columns, struct error *err)
{
    struct bigquery *table = context;
    enum status status = STATUS_OK;
    pthread_mutex_lock(&table->lock);
    /* Otherwise writers alter the table, for many columns at a time, which spares the rate limit.
     */
    if (table->access == TABLE_WRITE &&
        (table->cap.asks_first || bigquery_column_count(columns) > NEARLY_FULL))
        status = alter(table, columns, err);
    pthread_mutex_unlock(&table->lock);
    return status;
}

bool bigquery_has_alert(struct warehouse *warehouse, struct error *alert)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    pthread_mutex_lock(&table->lock);
    bool is_current = table->cap.is_untold || hit_cap_recently(table);
    table->cap.is_untold = false;
    if (is_current)
        *alert = table->cap.refusal;
    pthread_mutex_unlock(&table->lock);
    return is_current;
}
