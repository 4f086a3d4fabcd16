/* The one interface to a table, whatever holds it. Rows enter a table through a transaction
 * (warehouse/transaction.h).
 *
 * A warehouse's methods are thread-safe except close. */
#ifndef WAREHOUSE_WAREHOUSE_H
#define WAREHOUSE_WAREHOUSE_H
#include "base/checklist.h"
#include "base/error.h"
#include "base/retry.h"
#include "base/setting.h"
#include "model/dialect.h"
#include "model/row.h"
#include "warehouse/transaction.h"

#include <jansson.h>

#define FAILED_FOLDER "_failed"

struct table_activity;

struct warehouse {
    const struct warehouse_ops *ops;
    const struct replay_ops *replay;
    const struct deletion_ops *deletion;
    const struct repair_ops *repair;
    const struct erasure_ops *erasure;         /* NULL for a table that cannot erase people. */
    const struct maintenance_ops *maintenance; /* NULL for a table that needs none. */
    const struct branch_ops *branches;         /* NULL for a table that has none. */
    const struct statistics_ops *statistics;   /* The same. */
    const struct side_file_ops *side_files;    /* NULL for a table that has no checkpoints. */
    const char *name;                          /* For messages. */
    const char *identity;    /* Differs between any two tables, even one dropped and made again. */
    const char *failed_to;   /* The default folder for failed events, or NULL if it has none. */
    struct store *store;     /* In which that folder is FAILED_FOLDER; lasts until close. */
    const char *erasure_key; /* As in `struct table_options`. */
    bool created;            /* By this open; in a preview, it would have been. */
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

/* A partition that an instance takes over, and how far its earlier owners have read. */
struct assignment {
    struct shard shard;
    int64_t offset;
    uint32_t skipped; /* The events of the message at `offset` that are done with. */
    const char *note; /* That was stored with the offset, or NULL. */
    bool is_unstored; /* The group has no offset: it is new, or has forgotten. */
};

struct scan_request {
    const char *columns; /* Names with commas between, or NULL for all. */
    const char *where;   /* A condition (warehouse/condition/condition.h), or NULL. */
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
    /* The same for a stream's checkpoint (`struct checkpoint_move`). `*out` gets a new object,
     * which is empty if there is none. NULL if `positions` is. */
    enum status (*checkpoint)(struct warehouse *warehouse, const char *stream, json_t **out,
                              bool *rolled_back, struct error *err);
    /* The topic's fingerprint, as of the last time that the table was read. */
    struct fingerprint (*fingerprint)(struct warehouse *warehouse, const char *topic);
    /* Makes this instance the writer of these partitions, and of no others. Moves each
     * assignment's offset past the rows that the table is known to have. Call it, and `note`, only
     * while no commit is under way. Both may be NULL. */
    enum status (*assign)(struct warehouse *warehouse, struct assignment *assignments, size_t count,
                          struct error *err);
    /* Appends to `out` what the next owner of an assigned partition must know, if anything. The
     * first note after an assignment must be stored before any more rows are committed. */
    void (*note)(struct warehouse *warehouse, struct shard shard, struct buf *out);
    /* Opens a transaction; a failure leaves `*out` as it was. A lake table may have any number
     * open. A BigQuery table may have only one, and asserts that, unless they are a stream's and
     * commit one after another: its transactions share the append streams, whose offsets must rise
     * in order, and the state of the replays' ledger. */
    enum status (*begin)(struct warehouse *warehouse, const struct transaction_options *options,
                         struct transaction **out, struct error *err);

    /* Whether some events fail for a reason that someone should be told of. May be NULL. */
    bool (*has_alert)(struct warehouse *warehouse, struct error *alert);

    /* For `firn check`: tries what a stream needs besides opening the table and writing in its
     * `store`, and changes nothing. May be NULL. */
    void (*check)(struct warehouse *warehouse, struct checklist *list);

    /* For `firn status`: reads only metadata (warehouse/activity.h). */
    enum status (*activity)(struct warehouse *warehouse, struct table_activity *out,
                            struct error *err);
    /* New references to the JSON that the commands of these names print. */
    enum status (*describe)(struct warehouse *warehouse, json_t **out, struct error *err);
    enum status (*history)(struct warehouse *warehouse, json_t **out, struct error *err);
    enum status (*scan)(struct warehouse *warehouse, const struct scan_request *request,
                        struct error *err);
    /* Frees `warehouse` too. Its transactions must have been freed. */
    void (*close)(struct warehouse *warehouse);
};

enum table_access {
    TABLE_READ,    /* It must exist. */
    TABLE_WRITE,   /* It is created if absent. */
    TABLE_PREVIEW, /* Checked as for writing, but nothing is stored. */
};

/* An Iceberg catalog. Strings may be NULL. */
struct catalog_options {
    const struct catalog_driver *driver; /* With one, the table's `where` is NAMESPACE.TABLE. */
    const char *uri;
    const char *name;     /* Which of the server's warehouses. */
    const char *location; /* For a new table; without one the server chooses. */
    struct pairs properties;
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
    const char *branch; /* Read and commit there, not on main (warehouse/branch.h). */
    /* The secret of the hashes of erased people. It is borrowed until the table is closed. */
    const char *erasure_key;
    enum table_access access;
    struct retry_policy retry;
    bool streaming; /* There will be many small commits, not one of any size. */
    /* Failed events have no other place, so a table without `failed_to` is STATUS_USAGE. */
    bool needs_failed_to;
    const struct setting_values *settings; /* Where a driver finds its own. */
    struct catalog_options catalog;
    struct expiry_options expiry;
    /* For a new table. An existing one takes them on if it can, and else is STATUS_USAGE. */
    const char *format;
    const char *partition_by;
    const char *cluster_by;
    /* For a new table only. Without columns, it gets no events, and must exist. */
    const struct field *columns;
    struct pairs properties;
    enum mapping mapping;
};

/* Keeps nothing of `options` but `erasure_key`. */
MUST_CHECK enum status warehouse_open(const struct table_options *options, struct warehouse **out,
                                      struct error *err);
/* Refuses what warehouse_open would refuse before it contacts anything. */
MUST_CHECK enum status warehouse_validate(const struct table_options *options, struct error *err);
#endif
