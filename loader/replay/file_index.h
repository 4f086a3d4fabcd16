/* The first of a file's two readings, which finds the hours that it has events in. The ledger keeps
 * the result, so it is needed only for a file that is new or has changed. */
#ifndef LOADER_REPLAY_FILE_INDEX_H
#define LOADER_REPLAY_FILE_INDEX_H
#include "loader/replay/key_extractor.h"
#include "loader/replay/ledger.h"

struct known_files {
    VEC_MEMBERS(struct known_file *);
};

/* Brings the ledger up to date with the listing, and appends its files to `out`, in that order.
 * The object `earlier` keeps this process's file indexes from one call to the next. If a file
 * stops the indexing because of what it holds, `*damaged` is set to that file. */
MUST_CHECK enum status index_archive(const struct listing *listing,
                                     const struct key_rules *key_rules, size_t threads,
                                     json_t *earlier, struct ledger_state *ledger,
                                     struct known_files *out, const struct listed_file **damaged,
                                     struct error *err);
/* Makes the next index_archive read the file again, even if its etag is the same. That happens when
 * its time was set back after an edit, or when an earlier version of Firn read it differently. */
void file_index_distrust(json_t *earlier, const struct listed_file *file);
#endif
