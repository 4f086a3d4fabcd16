/* A lake table of any format, as a warehouse. Its lock guards all that changes. */
#ifndef WAREHOUSE_LAKE_LAKE_H
#define WAREHOUSE_LAKE_LAKE_H
#include "warehouse/lake/format.h"
#include "warehouse/lake/writer.h"

#include <pthread.h>

#define PROPERTY_CREATED_BY "firn.created-by"
#define PROPERTY_MAPPING "firn.schema-mapping"
#define PROPERTY_MAX_WRITE_AGE "firn.max-write-age-ms"

/* How optimize is to order the rows of the table. */
struct clustering {
    struct partition_spec keys; /* None if the table is not clustered. */
    const bool *descending;     /* For each key; or NULL. */
    const bool *nulls_last;     /* The same. */
    bool on_curve;              /* Along a Hilbert curve, in place of key by key. */
};

struct lake {
    struct warehouse warehouse;
    const struct lake_format *format;
    struct store *store;
    enum table_access access;
    struct retry_policy retry;
    struct arena arena; /* For what lasts until the table is closed. */

    /* The format sets these two while the table is opened; they are read without the lock. The
     * target has no `evolve`, `stage` or `owner`: those who write files copy it and add their own.
     */
    struct lake_target target;
    struct clustering clustering;

    pthread_mutex_t lock;
    /* The version last loaded. The format sets these, and the lake owns them. */
    const struct field *columns; /* In `schemas`. */
    int64_t files_version;       /* Equal for two versions only if their files are. */
    json_t *properties;          /* An object of strings. */
    json_t *marks;               /* The marks that were committed with the current rows. */
    json_t *stored_marks;        /* The same, unless another engine has rolled the rows back. */
    int64_t retained_micros, retained_versions; /* The table's minimum retention, or 0. */
    bool has_branches;                          /* Besides main. */

    /* Holds `columns`, and the earlier columns that were loaded since it was last retired. */
    struct arena schemas;
    size_t open_transactions;
    /* Writers and staged files point to earlier columns. So a retired arena lasts until the
     * transactions that were open at its retirement are freed. */
    struct {
        struct arena schemas;
        size_t transactions;
        uint64_t count;                /* Of retirements so far. */
        const struct field *successor; /* The copy of `columns` that the last one made. */
    } retired;
    /* A recovery or legacy column was dropped since the warehouse's `columns` were last asked for.
     * Rows that were planned before that would add the column again. */
    bool has_lost_column;
    json_t *ledgers;         /* The side files of the replays' ledgers, as last read; or NULL. */
    bool has_warned_of_mode; /* Of a write.delete.mode or write.merge.mode that is not followed. */
};

/* A format opens a table in three steps: lake_init; then, with the lock held, its own loading or
 * creating; and lake_opened, which releases the lock, and closes the table if `status` is a
 * failure. The lake takes over `store`, and frees the format's struct. The format sets the
 * warehouse's identity and `created`. */
void lake_init(struct lake *lake, const struct lake_format *format, struct store *store,
               const struct table_options *options);
MUST_CHECK enum status lake_opened(struct lake *lake, enum status status, struct warehouse **out,
                                   struct error *err);

/* For a new table: sets the user's properties in the object `out`, and those that Firn records. */
MUST_CHECK enum status lake_new_properties(const struct table_options *options, json_t *out,
                                           struct error *err);

static inline struct lake *lake_lock(void *warehouse)
{
    struct lake *lake = warehouse;
    pthread_mutex_lock(&lake->lock);
    return lake;
}

/* Returns `status`, and on a failure says what could not be done: "read", "commit to". */
enum status lake_unlock(struct lake *lake, enum status status, const char *action,
                        struct error *err);

/* The next two need the lock. */

/* Loads the newest version, with retries. */
MUST_CHECK enum status lake_refresh(struct lake *lake, struct error *err);

/* One attempt at a change, on the version just loaded. It sets `*lost` from lake_try. */
typedef enum status lake_attempt(struct lake *lake, void *context, bool *lost, struct error *err);
/* Loads and attempts until no other writer is first, with retries. */
MUST_CHECK enum status lake_update(struct lake *lake, lake_attempt *attempt, void *context,
                                   struct error *err);

/* For the status of a try_ method: losing the race is no failure. */
static inline enum status lake_try(enum status status, bool *lost)
{
    *lost = status == STATUS_CONFLICT;
    return *lost ? STATUS_OK : status;
}

/* Takes the lock. The files of the newest version, or of the one that the query names. */
MUST_CHECK enum status lake_files(struct lake *lake, const struct file_query *query,
                                  struct live_files *out, struct error *err);
/* How long a writer may take from a file's first byte to its commit. Needs the lock. */
int64_t lake_max_write_age(const struct lake *lake);

/* What `retain` and `retain_last` keep, as `struct vacuum_request` has them. */
struct retention lake_retention(const struct lake *lake, int64_t retain, int64_t retain_last);

struct history_entry {
    int64_t id, time;
    const char *operation;
    int64_t added_rows, added_files, removed_rows, removed_files;
    const json_t *marks; /* Or NULL. */
};

json_t *lake_history_entry(const struct history_entry *entry);
#endif
