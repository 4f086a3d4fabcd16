/* A progress bar on standard error, for work that takes long enough to want one. It shows only on
 * a terminal. */
#ifndef LOADER_PIPELINE_PROGRESS_H
#define LOADER_PIPELINE_PROGRESS_H
#include "loader/sources/files/files.h"

struct progress {
    int64_t started_at, next_at;
};

struct progress progress_start(void);
/* Cheap enough for every chunk. `total_bytes` is 0 if it is not known. */
void progress_show(struct progress *progress, uint64_t events, uint64_t bytes,
                   uint64_t total_bytes);
void progress_show_files(struct progress *progress, const struct files *files);
void progress_end(void);
#endif
