/* The one interface to a table, whatever holds it.
 *
 * Each thread appends rows to a writer of its own. Flushing a writer stages its rows, which nobody
 * can see yet; a commit publishes all that is staged, with the source's position, or nothing.
 * Writers add the columns that their rows need. A table that lacks offsets promises less to a
 * stream: a commit that fails may have published some rows.
 *
 * A warehouse's methods are thread-safe except close. No writer is in use during a commit or an
 * abort. */
#ifndef WAREHOUSE_WAREHOUSE_H
#define WAREHOUSE_WAREHOUSE_H
#include "base/error.h"
#include "base/retry.h"
#include "base/vec.h"
#include "model/dialect.h"
#include "model/row.h"

#include <jansson.h>

#define FAILED_FOLDER "_failed"

struct warehouse {
    const struct warehouse_ops *ops;
    const struct replay_ops *replay;
    const struct maintenance_ops *maintenance; /* NULL for a table that needs none. */
    const char *name;                          /* For messages. */
    const char *identity;  /* Differs between any two tables, even one dropped and made again. */
    const char *failed_to; /* The default folder for failed events, or NULL if it has none. */
    struct store *store;   /* In which that folder is FAILED_FOLDER; lasts until close. */
    bool created;          /* By this open; in a preview, it would have been. */
    bool made_by_firn;
    /* Read when the table is opened. It changes when a load with failed events commits rows, so it
     * tells a second load of a file from the retry of a load that committed nothing. */
    int64_t load_serial;
    struct table_limits limits;

    /* A commit may hand single rows back, so their events are kept until it is done. */
    bool refuses_rows;
    /* When a stream should commit, or 0 to leave that to the settings for windows. */
    int64_t window_micros;
    size_t window_bytes;
};

struct writer {
    const struct writer_ops *ops;
};

/* STATUS_CONFLICT: another process gave a new column a different type first, so the rows must be
 * made again from the table's present columns. After any failure, only free is allowed. */
struct writer_ops {
    /* Copies the row. */
    enum status (*append)(struct writer *writer, const struct row *row, struct error *err);
    /* The encoded bytes that it has taken since it was made, in memory or not. */
    size_t (*size)(const struct writer *writer);
    enum status (*flush)(struct writer *writer, struct error *err);
    /* Drops what was not flushed. */
    void (*free)(struct writer *writer);
};

#define OFFSET_NONE INT64_C(-1)

/* The next offset to read in one Kafka partition. */
struct position {
    struct shard shard;
    int64_t offset;
};

struct positions {
    VEC_MEMBERS(struct position);
};

/* A commit moves a partition from the offset that it expects the table to hold, which may be
 * OFFSET_NONE, to a new one. Only a reset moves it to OFFSET_NONE. */
struct advance {
    struct shard shard;
    int64_t from, to;
};

/* One message of a topic. A topic that was recreated has another message in its place. */
struct fingerprint {
    int32_t partition;
    uint32_t digest; /* 0 for no fingerprint. */
    int64_t offset;
};

/* What a table stores about a topic, besides its offsets. */
struct topic_state {
    const char *topic;
    int64_t event_time; /* The watermark: the topic's events from before it are committed. Or 0. */
    struct fingerprint fingerprint;
};

/* Members of `news` that are 0 leave those of `state` alone. */
static inline void topic_state_update(struct topic_state *state, const struct topic_state *news)
{
    state->event_time = MAX(state->event_time, news->event_time);
    if (news->fingerprint.digest)
        state->fingerprint = news->fingerprint;
}

/* A row that the table will never take. */
struct row_error {
    uint64_t ticket;         /* Of its source. */
    const char *cause;       /* Free of its values. */
    struct view detail;      /* The server's words, which may quote them; or empty. */
    size_t size, size_limit; /* Not 0 if it is too large. */
};

/* What a commit may ask of its caller, on the calling thread. */
struct committer {
    void *context;
    /* Makes the row's event a failed one, which is stored by the time the offsets move. */
    enum status (*refuse)(void *context, const struct row_error *row_error, struct error *err);
    /* Stores those failed events now. */
    enum status (*store)(void *context, struct error *err);
    /* Sleeps through a delay that is no fault. False if the commit should give up. */
    bool (*pause)(void *context, int64_t micros);
};

/* A partition that an instance takes over, and how far its owners have come. */
struct assignment {
    struct shard shard;
    int64_t offset;
    uint32_t skipped; /* The events of the message at `offset` that are done with. */
    const char *note; /* That was stored with the offset, or NULL. */
    bool is_unstored; /* The group has no offset: it is new, or has forgotten. */
};

struct commit {
    const char *operation; /* For the history: "load", "run". */
    const struct advance *advances;
    size_t advance_count;
    const struct topic_state *topics; /* News, as for topic_state_update. */
    size_t topic_count;
    /* The user chose these offsets, so a rollback does not stand in their way, and `topics` replace
     * what the table has. */
    bool resets;
    /* The pipeline sets these two. */
    bool has_failed_events;
    const struct committer *committer;
};

struct scan_request {
    const char *columns; /* Names with commas between, or NULL for all. */
    const char *as_of;   /* A time or a commit's id, or NULL for now. */
    int64_t limit;       /* Negative for none. */
    /* Gets each row as one JSON object, and returns false to stop. */
    bool (*emit)(void *context, struct view json);
    void *context;
};

struct warehouse_ops {
    /* The root struct of the table's columns as they are now, copied into `arena`. */
    enum status (*columns)(struct warehouse *warehouse, struct arena *arena,
                           const struct field **out, struct error *err);
    /* Replaces `out` with the partitions of `topics` that have an offset now, in order. Sets
     * `*rolled_back` if another engine has since undone the commit that stored them.
     * NULL if the table cannot store offsets; the source then stores them. */
    enum status (*positions)(struct warehouse *warehouse, const struct strings *topics,
                             struct positions *out, bool *rolled_back, struct error *err);
    /* The topic's fingerprint, as of the last time that the table was read. */
    struct fingerprint (*fingerprint)(struct warehouse *warehouse, const char *topic);
    /* Makes these partitions, and no others, this instance's to write, between two batches. Moves
     * each claim past what the table is known to have. This and `note` may be NULL. */
    enum status (*assign)(struct warehouse *warehouse, struct assignment *assignments, size_t count,
                          struct error *err);
    /* Appends what a claimed partition's next owner must know, if anything, between two batches.
     * The first note after a claim must be stored before the partition's next row is committed. */
    void (*note)(struct warehouse *warehouse, struct shard shard, struct buf *out);
    /* The writer keeps about `memory_bytes` in memory at most. */
    struct writer *(*writer_new)(struct warehouse *warehouse, size_t memory_bytes);
    /* Does nothing if nothing is staged and nothing advances.
     * STATUS_CONFLICT: an offset is not the expected one or was rolled back, or the staged rows are
     * too old to commit; nothing was published.
     * After another failure the commit may have landed. Calling again with the same argument
     * finds out, and never publishes twice, unless the table lacks offsets. */
    enum status (*commit)(struct warehouse *warehouse, const struct commit *commit,
                          struct error *err);
    /* Forgets what is staged, and deletes it unless a commit of it may have landed. */
    void (*abort)(struct warehouse *warehouse);

    /* Whether some events fail for a reason that someone should be told of. May be NULL. */
    bool (*has_alert)(struct warehouse *warehouse, struct error *alert);

    /* New references to the JSON that the commands of these names print. */
    enum status (*describe)(struct warehouse *warehouse, json_t **out, struct error *err);
    enum status (*history)(struct warehouse *warehouse, json_t **out, struct error *err);
    enum status (*scan)(struct warehouse *warehouse, const struct scan_request *request,
                        struct error *err);
    void (*close)(struct warehouse *warehouse); /* Aborts, and frees `warehouse` too. */
};

enum table_access {
    TABLE_READ,    /* It must exist. */
    TABLE_WRITE,   /* It is created if absent. */
    TABLE_PREVIEW, /* Checked as for writing, but nothing is stored. */
};

struct table_property {
    const char *key, *value;
};

/* Strings may be NULL. Durations are in microseconds. */
struct bigquery_options {
    const char *credentials; /* As JSON. */
    const char *endpoint, *storage_endpoint;
    bool exactly_once;
    int64_t batch_bytes, batch_delay, batch_concurrency;
    int64_t stream_timeout;
    int64_t alter_table_delay, too_many_columns_delay;
};

/* An Iceberg REST catalog. Strings may be NULL. */
struct catalog_options {
    const char *uri;      /* With one, the table's `where` is NAMESPACE.TABLE. */
    const char *name;     /* Which of the server's warehouses. */
    const char *location; /* For a new table; without one the server chooses. */
    const struct table_property *properties;
    size_t property_count;
};

/* Which snapshots the commits to an Iceberg table expire as they go. All zeros is none. */
struct expiry_options {
    enum { EXPIRE_NEVER, EXPIRE_IF_TABLE_ASKS, EXPIRE_ALWAYS } by_age;
    int64_t retain, retain_last; /* As in `struct vacuum_request`. */
    int64_t max_metadata_bytes;  /* Expires younger snapshots too, to stay below it. 0 for none. */
    bool warns_of_size;          /* When the metadata is large. */
    bool is_turned_off;          /* The settings turn expiry by age off, for streams too. */
    bool has_vacuum;             /* A regular vacuum keeps the metadata from growing. */
};

/* Strings may be NULL, except `where`. */
struct table_options {
    const char *where;
    enum table_access access;
    struct retry_policy retry;
    bool streaming; /* There will be many small commits, not one of any size. */
    /* Failed events have no other place, so a table without `failed_to` is STATUS_USAGE. */
    bool needs_failed_to;
    struct bigquery_options bigquery;
    struct catalog_options catalog;
    struct expiry_options expiry;
    /* For a new table. An existing one takes them on if it can, and else is STATUS_USAGE. */
    const char *format;
    const char *partition_by;
    const char *cluster_by;
    /* For a new table only. Without columns, it gets no events, and must exist. */
    const struct field *columns;
    const struct table_property *properties;
    size_t property_count;
};

/* Keeps nothing of `options`. */
MUST_CHECK enum status warehouse_open(const struct table_options *options, struct warehouse **out,
                                      struct error *err);
#endif
