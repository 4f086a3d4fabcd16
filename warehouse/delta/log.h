/* The files in _delta_log. An *action* is a JSON object whose one member names its kind. */
#ifndef WAREHOUSE_DELTA_LOG_H
#define WAREHOUSE_DELTA_LOG_H
#include "base/arena.h"
#include "base/json_members.h"
#include "base/vec.h"
#include "storage/store.h"

#define DELTA_LOG "_delta_log/"
#define DELTA_LAST_CHECKPOINT DELTA_LOG "_last_checkpoint"
#define DELTA_COMMIT ".json"
#define DELTA_CHECKPOINT ".checkpoint.parquet"
#define VERSION_NONE INT64_C(-1)

struct delta_key {
    char text[64];
};

/* `ending` is DELTA_COMMIT or DELTA_CHECKPOINT. */
struct delta_key delta_log_key(int64_t version, const char *ending);

struct delta_log_file {
    const char *key;
    int64_t version;
    bool is_commit;
    int64_t part, part_count; /* Of a checkpoint, from 1; or else 0. */
    int64_t size_bytes, modified_at;
};

/* In the order of their keys. All zeros is empty. */
struct delta_listing {
    VEC_MEMBERS(struct delta_log_file);
    struct arena arena;
};

/* Replaces `out` with the files of the version `from` and of later ones. */
MUST_CHECK enum status delta_log_list(struct store *store, int64_t from, struct delta_listing *out,
                                      struct error *err);
void delta_listing_release(struct delta_listing *listing);
/* If `last` is the last part of a checkpoint that lacks none: a new object with the size of each
 * part under its key. Otherwise NULL. */
json_t *delta_listing_checkpoint(const struct delta_listing *listing,
                                 const struct delta_log_file *last);

/* How much of a commit to read. The actions on files are most of it, and may be very many. */
enum commit_part {
    COMMIT_WHOLE,
    COMMIT_WITHOUT_FILES,
    COMMIT_INFO, /* Only its commitInfo is certain to be there. */
};

/* Each gives a new array of actions. The first leaves `*out` NULL for a missing file. */
MUST_CHECK enum status delta_log_probe(struct store *store, const char *key, enum commit_part part,
                                       json_t **out, struct error *err);
MUST_CHECK enum status delta_log_read(struct store *store, int64_t version, enum commit_part part,
                                      json_t **out, struct error *err);
/* Says that this file should have been there. */
enum status delta_log_missing(const char *key, struct error *err);
/* Appends an action as a line of the log. */
MUST_CHECK enum status delta_action_encode(const json_t *action, struct buf *out,
                                           struct error *err);

/* The body of the first action of this kind, or NULL. */
json_t *delta_action_find(const json_t *actions, const char *kind);
/* Takes over `body`. */
void delta_action_add(json_t *actions, const char *kind, json_t *body);
/* The body of an add or a remove, or NULL for any other action. */
json_t *delta_action_file(const json_t *action);
/* A member in milliseconds, as microseconds. 0 if it is missing or makes no sense. */
int64_t delta_member_time(const json_t *object, const char *key);
/* Whether a number can be the size or row count of one file. Sums of such numbers do not overflow
 * unless there are millions of the very largest. */
static inline bool delta_is_plausible(int64_t count)
{
    return count >= 0 && count <= INT64_C(1) << 42;
}
/* A member that is such a number, or else -1. */
int64_t delta_member_count(const json_t *object, const char *key);
/* The text of a new value, which it releases, as a new string: the log nests JSON that way. */
json_t *json_as_string(json_t *value);
#endif
