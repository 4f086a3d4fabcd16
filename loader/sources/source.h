/* The one interface to a stream of messages.
 *
 * The stream's loop decides when to commit, and knows nothing of positions. A source knows where it
 * is, and where its checkpoints are stored. The loop calls a source in this order, on one thread:
 *
 *     attach   seek   ( read...   cut   read...   finish   tend )...   close
 *
 * The messages between two cuts are a window. From a cut until its finish, another thread commits
 * that window, and the reads fill the next. After any failure, and when the source asks for it, the
 * loop calls seek again, and the source forgets all that was not finished: up to two windows. No
 * commit is under way during any call but read and lag. */
#ifndef LOADER_SOURCES_SOURCE_H
#define LOADER_SOURCES_SOURCE_H
#include "loader/config/options.h"
#include "loader/failed/sink.h"
#include "loader/sources/bundle.h"
#include "model/figure.h"
#include "warehouse/warehouse.h"

/* The options that name a stream, for the lists of the commands that open one. */
#define SOURCE_OPTIONS OPTION_BROKERS, OPTION_TOPIC, OPTION_SUBSCRIPTION, OPTION_STREAM

struct source {
    const struct source_ops *ops;
};

/* Where a source stands. Each call that takes it brings it up to date. */
struct source_state {
    bool has_window;    /* The open window has something: events, or only a position. */
    bool is_amid_reply; /* It cannot be cut until it has handed out the rest of a reply. */
    bool is_full;       /* The source cannot hold a larger window. */
    bool awaits_finish; /* It cannot read on until the window that was cut is finished. */
    bool must_seek;     /* Its share of the stream has changed. The window may be cut first. */
    bool is_caught_up;  /* It has its share, and has read all that there is, or is to be read. */
    bool is_finished;   /* The table has all that `until_caught_up` asks for. */
};

/* Tells the newest event time among the window's rows from one topic, or 0. */
struct window_times {
    int64_t (*newest)(void *context, const char *topic);
    void *context;
};

/* How far the stored checkpoints are behind the end of the stream. */
struct stream_lag {
    struct figure messages; /* Of all shards together. */
    struct figure seconds;  /* Of the slowest. */
};

struct source_ops {
    /* Borrows the table until close, and `unpacking` until the last read's messages are freed. */
    enum status (*attach)(struct source *source, struct warehouse *table,
                          const struct unpacking *unpacking, struct error *err);
    /* Goes back to the stored checkpoints. */
    enum status (*seek)(struct source *source, struct source_state *state, struct error *err);
    /* Hands out some messages that have arrived, and waits up to `millis` if none has. They count
     * as read, although no thread has unpacked them yet. Leaves `*out` alone if there are none. The
     * loop has each producer freed before it calls cut, seek or close. */
    enum status (*read)(struct source *source, int millis, struct producer **out,
                        struct source_state *state, struct error *err);
    /* Ends the open window, and puts its positions into `commit`. The commit's thread uses them,
     * and calls the checkpoint's `edit`, until finish or seek. */
    enum status (*cut)(struct source *source, struct window_times times, struct commit *commit,
                       struct error *err);
    /* The window that was cut is committed, so the source may publish its offsets or acknowledge
     * its messages. */
    void (*finish)(struct source *source);
    /* For chores that cannot wait for `idle`, which a busy stream never calls. May be NULL. */
    enum status (*tend)(struct source *source, struct source_state *state, struct error *err);
    /* Called between reads while there is no window, for checks that a commit would otherwise make.
     */
    enum status (*idle)(struct source *source, struct source_state *state, struct error *err);
    /* Appends an entry for each shard that this instance reads. */
    void (*lag)(struct source *source, struct shard_lags *out);
    /* Each of the next three is called in place of all the above. */

    /* For `firn offsets`: prints the checkpoints, or resets them. */
    enum status (*manage_checkpoints)(struct source *source, struct warehouse *table,
                                      struct error *err);
    /* For `firn status`: sets the figures that the source can measure. May be NULL. */
    enum status (*measure_lag)(struct source *source, struct warehouse *table,
                               struct stream_lag *lag, struct error *err);
    /* For `firn check`: tries what reading needs, and changes nothing.
     * `table` is NULL if it cannot be opened, and may be one that does not exist yet. */
    void (*check)(struct source *source, struct warehouse *table, struct checklist *list);
    void (*close)(struct source *source); /* Frees `source` too. */
};

struct source_request {
    const struct options *options; /* Borrowed until close. */
    bool dry_run;                  /* Nothing is stored, acknowledged or joined. */
    bool until_caught_up;          /* Read only what the stream holds at the start. */
};

/* A kind of stream. Both functions check the options and settings, and contact nothing. Each is
 * called only if its option or its group's `named_by` is set. */
struct source_driver {
    const char *name;        /* For messages: "Kafka". */
    enum option option;      /* Names such a stream, and wins over the settings; or OPTION_END. */
    const char *how_to_name; /* The options or settings that name such a stream, for a hint. */
    const struct setting_group *settings;
    enum status (*open)(const struct source_request *request, struct source **out,
                        struct error *err);

    /* Refuses what a source would refuse later, when it is attached, but without connecting. May be
     * NULL. */
    enum status (*validate)(const struct options *options, struct error *err);
    /* If `stream` names one of this driver's checkpoints, says what a rollback of the table does
     * not undo. May be NULL. */
    void (*warn_of_rollback)(const char *stream);

    /* For failed events that go to such a stream. All may be NULL. */
    const struct setting_group *sink_settings;
    enum status (*open_sink)(const struct options *options, struct sink **out, struct error *err);
    /* In place of open_sink, for a sink that starts to connect as soon as it is open. */
    enum status (*validate_sink)(const struct options *options, struct error *err);
};

extern const struct source_driver *const source_drivers[]; /* In drivers.c, up to a NULL. */

/* Whether an option or a setting names a stream to read, or one for failed events. */
bool source_is_named(const struct options *options);
bool source_sink_is_named(const struct options *options);
/* Fails unless exactly one kind of stream is named. */
MUST_CHECK enum status source_open(const struct source_request *request, struct source **out,
                                   struct error *err);
/* Leaves `*out` alone if the settings name no stream for failed events. */
MUST_CHECK enum status source_open_sink(const struct options *options, struct sink **out,
                                        struct error *err);
/* These refuse what opening and attaching would refuse before they contact anything. */
MUST_CHECK enum status source_validate(const struct options *options, struct error *err);
MUST_CHECK enum status source_validate_sink(const struct options *options, struct error *err);
/* `stream` is a key of the table's offsets. */
void source_warn_of_rollback(const char *stream);

/* For a driver, called `name`, that cannot deliver exactly once to BigQuery. */
MUST_CHECK enum status source_refuse_exactly_once(const struct options *options, const char *name,
                                                  struct error *err);
/* Whether the table has rows from `firn replay`, whose events a first start could load again. */
MUST_CHECK enum status table_has_replays(struct warehouse *table, bool *out, struct error *err);
#endif
