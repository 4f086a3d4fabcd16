/* The loop of `firn run`: reads a source into the pipeline, and decides when a window is committed.
 * It knows neither which source nor which warehouse it has.
 *
 * 1. The open window fills while the one before it is committed, on another thread.
 * 2. A commit starts only once the one before it has landed. So commits land in order, and each
 *    builds on positions that the table is known to have.
 * 3. If a commit fails, or may have, the open window is dropped with it. If the open window fails,
 *    the commit under way is seen to its end. The source then goes back to its checkpoints. */
#ifndef LOADER_STREAM_STREAM_H
#define LOADER_STREAM_STREAM_H
#include "loader/pipeline/job.h"
#include "loader/sources/source.h"
#include "loader/stream/supervisor.h"

/* Returns once it is stopped or the source has finished, or on a fault that the supervisor gives up
 * on. Adds what it committed to the job's result. With `until_caught_up`, a window also ends as
 * soon as the source has caught up. */
MUST_CHECK enum status stream_run(struct source *source, bool until_caught_up, struct job *job,
                                  struct supervisor *supervisor, struct error *err);

/* The options of `firn run`, which `firn check` and `firn settings` take too. */
#define STREAM_OPTIONS SOURCE_OPTIONS, OPTION_START, OPTION_UNTIL_CAUGHT_UP, JOB_OPTIONS

/* Refuses what `firn run` would refuse before it contacts anything, except that no stream or no
 * table is named. Without a table, a fault in the stream's settings is only a warning. */
MUST_CHECK enum status stream_validate(const struct options *options, struct error *err);
#endif
