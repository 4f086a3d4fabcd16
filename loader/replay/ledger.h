/* What replays of one archive have done, folded from the records of its ledger. Records are a
 * stored format, in which times are hours since 1970:
 *
 *     {"version": 1, "id": UUID, "archive": URI, "time_column": NAME,
 *      "files": [{"name", "stamp", "events", "digest", "extends", "first_hour",
 *                 "hours": [HOUR, END, HOUR, END, ...]}],
 *      "intervals": [{"from", "to", "unit", "finished", "whole", "by_path", "rows", "failed",
 *                     "missing_schemas": [URI], "files": [NAME]}]}
 *
 * "files" has the file indexes that were new. An entry without a "stamp" says either that the file
 * is "damaged", so that it could not be indexed, or that it is gone; then "dropped" says that an
 * overwrite may have taken its rows. An interval names the files whose events it took in, as they
 * were last indexed. A run of intervals without events is one entry. "unit" is an `enum unit`, and
 * "by_path" says that --path chose the files; older records lack both. */
#ifndef LOADER_REPLAY_LEDGER_H
#define LOADER_REPLAY_LEDGER_H
#include "base/error.h"
#include "base/map.h"
#include "loader/replay/span.h"
#include "loader/sources/files/listing.h"

enum { LEDGER_VERSION = 1 };

/* A file's events of one hour. Events are numbered through the file, from 0. */
struct file_hour {
    int64_t hour;
    int64_t end;    /* The number after its last event; 0 if it has none any more. */
    int64_t loaded; /* Those below this number are done with. */
    bool is_stale;  /* The table may have other rows of it than the file has. */
};

struct file_hours {
    VEC_MEMBERS(struct file_hour); /* In order. */
};

struct known_file {
    json_t *file_index; /* The latest, as a record has it. */
    bool is_gone, is_damaged;
    struct file_hours hours;

    json_t *unrecorded;               /* What the next record is to say of it, or NULL. */
    const struct listed_file *listed; /* NULL unless the archive was listed with it. */
};

/* The intervals in which events failed for lack of a schema. */
struct missing_schema {
    char *uri;
    struct spans spans;
};

/* All zeros is a ledger without records. */
struct ledger_state {
    struct map files; /* By name. */
    struct spans finished, partial, with_failures;
    enum unit unit;             /* Of the latest interval. */
    struct map missing_schemas; /* By URI. */
    struct map row_counts;      /* By span: see ledger_state_rows. */
    /* Where records that are lost may have loaded events, and no replay has looked since. */
    struct spans unknown;
};

/* `archive` is in its canonical form. The caller frees the name. */
char *ledger_name(const char *archive, const char *time_column);
/* Fails for a record that it cannot understand. */
MUST_CHECK enum status ledger_state_fold(struct ledger_state *ledger, const json_t *records,
                                         struct error *err);
struct known_file *ledger_state_add_file_index(struct ledger_state *ledger, json_t *file_index);
/* The rows that the archive had for exactly this interval when a replay last read all of its
 * events, or 0. */
int64_t ledger_state_rows(const struct ledger_state *ledger, struct span span);
void ledger_state_release(struct ledger_state *ledger);

/* Whether no event of the file can be placed in time, so that any interval may lack its events. */
bool file_is_unreadable(const struct known_file *file);
/* The index of the first that is not before `hour`. */
size_t file_hours_find(const struct file_hours *hours, int64_t hour);
struct span record_span(const json_t *interval);

static inline bool file_hour_is_pending(const struct file_hour *hour)
{
    return hour->end > hour->loaded || hour->is_stale;
}
#endif
