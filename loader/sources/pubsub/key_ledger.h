/* The keys of the messages that a lake table has loaded from one subscription. They are what makes
 * delivery exactly once. The table's checkpoint is a stored format:
 *
 *     {"side_file": ID, "start": MICROSECONDS}
 *
 * It names the newest key file, whose index lists all the live ones. "start" is there if --start
 * gave a time. It lies in the checkpoint because key files can be lost, and `--start latest` must
 * not skip a backlog again then.
 *
 * 1. A window is committed only if none of its keys is in a file that is live in the very version
 *    that the commit builds on.
 * 2. A file stays live for the horizon after it has become settled. If it never does, as after a
 *    crash, it stays for as long as the subscription retains its messages.
 * 3. A window is not committed if a file has been pruned that was not yet settled when one of the
 *    window's messages was pulled. This fences off an instance that was paused.
 *
 * One thread uses a ledger. While another runs a commit that the ledger is attached to, the first
 * may call only key_ledger_find. */
#ifndef LOADER_SOURCES_PUBSUB_KEY_LEDGER_H
#define LOADER_SOURCES_PUBSUB_KEY_LEDGER_H
#include "loader/sources/pubsub/key_file.h"
#include "loader/sources/pubsub/leases.h"
#include "warehouse/warehouse.h"

/* The most that the time between two commits adds to the ledger's clock. */
#define LONGEST_CLOCK_STEP (5 * MICROS_PER_MINUTE)

/* What one commit does to the ledger. */
struct ledger_change {
    struct message_keys keys; /* Borrowed. The commit sorts them, on its own thread. */
    struct window_span span;
    int64_t pulled_at_clock; /* The earliest among the window's pulls. */
    struct file_ids settled;
    int64_t horizon, retention;
    int64_t start; /* For a table that has no checkpoint yet, or is cleared. */
    bool clears;   /* The table forgets all keys. */

    /* Results. */
    struct message_keys overlap; /* After STATUS_CONFLICT: the keys that the table already has. */
    struct topic_state topic;    /* With the watermark. */
};

struct key_ledger;

/* Borrows both. `stream` is the checkpoint's name. */
struct key_ledger *key_ledger_new(struct warehouse *table, const char *stream);
void key_ledger_free(struct key_ledger *ledger); /* Accepts NULL. */

/* Reads the index of the table's newest version. Fails if another engine has rolled the table back,
 * so that its keys are ahead of its rows. */
MUST_CHECK enum status key_ledger_refresh(struct key_ledger *ledger, struct error *err);
/* As last read or committed. */
const struct key_index *key_ledger_index(const struct key_ledger *ledger);
/* Messages that were published before this time are skipped. Returns `if_new` if the table has no
 * checkpoint yet. */
int64_t key_ledger_start(const struct key_ledger *ledger, int64_t if_new);

/* Whether the table has the message, as far as the files that fit into memory tell. The commit
 * checks the others. The caller must itself look among the keys that are being committed. */
MUST_CHECK enum status key_ledger_find(struct key_ledger *ledger, struct message_key key,
                                       int64_t published, bool *found, struct error *err);

/* Makes `commit` carry the change, which is borrowed until the commit is over. */
void key_ledger_attach(struct key_ledger *ledger, struct ledger_change *change,
                       struct commit *commit);
/* That commit has landed. Deletes the files that it has pruned, and returns the id of its own. */
int64_t key_ledger_committed(struct key_ledger *ledger);
/* Both of the above, around a commit without rows. */
MUST_CHECK enum status key_ledger_commit(struct key_ledger *ledger, const char *operation,
                                         struct ledger_change *change, struct error *err);
#endif
