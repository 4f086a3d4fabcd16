/* Which archive a replay reads, and which of its files. */
#ifndef LOADER_REPLAY_ARCHIVE_H
#define LOADER_REPLAY_ARCHIVE_H
#include "loader/replay/ledger.h"
#include "loader/replay/request.h"

/* The next two give valid UTF-8, for the caller to free. */

/* The same for all the ways to spell it. */
char *archive_identity(const char *archive);
/* How the ledger names a file. */
char *archive_file_name(const struct listed_file *file);

/* Fails for a wrong --path, or for a local archive that is missing. It lists nothing. */
MUST_CHECK enum status archive_check(const struct request *request, struct error *err);
/* In order of name. With --path, only the files near the range, and those that the ledger knows to
 * have events in it or to be unreadable. */
MUST_CHECK enum status archive_list(const struct request *request,
                                    const struct ledger_state *ledger, struct listing *out,
                                    struct error *err);
#endif
