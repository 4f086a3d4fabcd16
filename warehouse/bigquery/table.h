/* A BigQuery table, as the parts that write and read it share it. Every function is thread-safe,
 * and repeats requests as `retry` allows, so STATUS_RETRY means that the attempts are spent. */
#ifndef WAREHOUSE_BIGQUERY_TABLE_H
#define WAREHOUSE_BIGQUERY_TABLE_H
#include "base/json_members.h"
#include "base/uuid.h"
#include "net/google/credentials.h"
#include "warehouse/bigquery/settings.h"
#include "warehouse/warehouse.h"

#include <pthread.h>

/* What BigQuery's limit on columns has done so far. */
struct column_cap {
    size_t refused_count; /* The fewest columns that were refused, or 0. */
    int64_t refused_at;
    bool is_untold;  /* Nobody has asked for an alert since. */
    bool asks_first; /* The table is altered for each column as it is planned. */
    struct error refusal;
};

/* The names of a table in the dataset. */
struct address {
    const char *name;
    const char *url; /* Its resource's, less the endpoint. */
    const char *sql; /* "`P`.`D`.`T`" */
};

struct bigquery {
    struct warehouse warehouse;

    /* These never change once the table is open. */
    struct arena arena;
    const char *project, *dataset;
    struct address address;
    const char *path;     /* "projects/P/datasets/D/tables/T" */
    const char *location; /* As "EU"; empty if it is unknown. */
    /* Both endpoints are set, as SCHEME://HOST[:PORT] with no slash behind. */
    struct bigquery_settings options;
    enum table_access access;
    bool streaming;
    struct retry_policy retry;
    /* NULL if both endpoints are http://. Such an endpoint is never sent a token. */
    struct credentials *credentials;
    struct http_client *http;
    struct streams *streams;
    struct ledger *ledger;

    size_t open_transactions; /* Only a stream may have more than one. */
    int64_t last_begun_at;    /* When the latest of them was opened. */

    /* The label of erasures.h as it was last read, and when that was asked for. */
    int64_t erasure_revision, erasure_revision_at;

    /* Only a stream's commits change these two. */
    VEC(struct topic_state) topics;
    int64_t label_due;

    pthread_mutex_t lock; /* Guards the rest, and is held while the table is read or altered. */
    json_t *resource;     /* As tables.get last gave it. */
    struct arena schema;
    const struct field *columns; /* Of `resource`, in `schema`. */
    int64_t loosened_at;
    struct column_cap cap;
};

static inline bool endpoint_is_secure(const char *endpoint)
{
    return view_starts(view_of(endpoint), VIEW("https://"));
}

/* The array of fields in a table's resource, or in a query's result. */
static inline json_t *resource_fields(const json_t *resource)
{
    return json_object_get(json_object_get(resource, "schema"), "fields");
}

struct rest_answer;

/* That of the table `name`, which is borrowed, in the same dataset. */
struct address bigquery_address(const struct bigquery *table, struct arena *arena,
                                const char *name);
/* Creates the table at `address` from `resource`, which it takes, unless there is one. Leaves it
 * in `answer`. */
MUST_CHECK enum status bigquery_create(struct bigquery *table, const struct address *address,
                                       json_t *resource, struct rest_answer *answer,
                                       struct error *err);
/* Takes away the time at which the table in `answer` expires, which a dataset's default gives it.
 */
MUST_CHECK enum status bigquery_keep_for_ever(struct bigquery *table, const struct address *address,
                                              struct rest_answer *answer, struct error *err);
/* What the warehouse's `identity` is while the table has this resource. */
struct uuid bigquery_identity(const struct bigquery *table, const json_t *resource);
/* A new TableReference. */
json_t *bigquery_reference(const struct bigquery *table, const struct address *address);

/* While the table is opened: finds or creates it, and checks it against `options`. */
MUST_CHECK enum status bigquery_open_or_create(struct bigquery *table,
                                               const struct table_options *options,
                                               struct error *err);
/* Takes a reference to `resource` as the table's present state. Once open, needs the lock. */
void bigquery_adopt(struct bigquery *table, json_t *resource);

/* Reads the table again. One that is gone is STATUS_SETUP. */
MUST_CHECK enum status bigquery_refresh(struct bigquery *table, struct error *err);
/* The root struct as it was last seen, copied into `arena`. Makes no request. */
const struct field *bigquery_columns(struct bigquery *table, struct arena *arena);
/* A new copy of the resource as it was last seen. */
json_t *bigquery_resource(struct bigquery *table);

/* The latest time at which a field may have been relaxed or widened, by anyone, as far as the table
 * was last seen; or 0. Makes no request. */
int64_t bigquery_loosened_at(struct bigquery *table);

/* Alters the table, if need be, to take rows of the root struct `wanted`, such as a row's columns:
 * it adds what is missing, and relaxes what `wanted` lacks or does not require. This walks the
 * whole tree, so callers remember the last root that they passed.
 *
 * STATUS_CONFLICT: the rows must be made again from the table's present columns, because another
 * process gave a column a different type first, or because BigQuery has no room. In that case the
 * next planner's `admit` finds out which columns fit, and only the events that need others fail. */
MUST_CHECK enum status bigquery_evolve(struct bigquery *table, const struct field *wanted,
                                       struct error *err);

/* The warehouse's `columns`, `limits.admit` and `has_alert`, which share the state of the cap. */
enum status bigquery_start_planning(struct warehouse *warehouse, struct arena *arena,
                                    const struct field **out, struct error *err);
enum status bigquery_admit(void *context, const struct field *columns, struct error *err);
bool bigquery_has_alert(struct warehouse *warehouse, struct error *alert);

/* Gets the result's array of fields, and one row's array of {"v": VALUE}, as the REST API has them,
 * with timestamps in microseconds. Returns false to stop. */
typedef bool row_reader(void *context, const json_t *fields, const json_t *cells);

/* Runs GoogleSQL, and reads every page of the result. `read` may be NULL. After a fault the
 * statement may run twice, so that must do no harm. */
MUST_CHECK enum status bigquery_query(struct bigquery *table, const char *sql, row_reader *read,
                                      void *context, struct error *err);
/* Reads a table's rows without a query. `fields` are those of the `selected` columns, which have
 * commas between; "" is all. A positive `limit` bounds the pages. */
MUST_CHECK enum status bigquery_list(struct bigquery *table, const struct address *address,
                                     const json_t *fields, const char *selected, int64_t limit,
                                     row_reader *read, void *context, struct error *err);

/* The text of a row's scalar number `i`; NULL for a null. */
static inline const char *bigquery_cell(const json_t *cells, size_t i)
{
    return json_string_value(json_object_get(json_array_get(cells, i), "v"));
}

/* The same as an integer; 0 for a null. */
static inline int64_t bigquery_cell_number(const json_t *cells, size_t i)
{
    return member_number(json_array_get(cells, i), "v", 0);
}
#endif
