/* Telling people what a replay did. */
#ifndef LOADER_REPLAY_SUMMARY_H
#define LOADER_REPLAY_SUMMARY_H
#include "loader/pipeline/job.h"
#include "loader/replay/guard.h"
#include "loader/replay/plan.h"

/* An interval that was loaded, or a run of them. */
struct summary_entry {
    struct span span;
    json_t *report; /* What --json says of each interval, but for the values of its times. */
};

/* Starts zeroed. */
struct summary {
    struct replay_effect effect;
    int64_t duplicates;
    VEC(struct summary_entry) entries;
    json_t *batches;    /* Of a dry run, as --json prints them. */
    json_t *unreadable; /* The names of such files. */
    struct losses losses;
    struct spans empty, with_failures, lacking_schemas, late, partial;
    struct spans unended, unsettled;
    struct stream_progress stream;
};

/* Once the batch is committed. `cost`, which it takes over, is what a dry run learnt; or NULL. */
void summary_add(struct summary *summary, const struct planned_batch *batch, json_t *cost);
/* Replaces the list of unreadable files with those among `files`. */
void summary_note_unreadable(struct summary *summary, const struct known_files *files);
void summary_warn(const struct summary *summary, const struct request *request,
                  const struct job *job);
/* On standard output. */
void summary_print(const struct summary *summary, const struct request *request,
                   const struct job *job);
void summary_release(struct summary *summary);
#endif
