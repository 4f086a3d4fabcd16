#include "warehouse/replay.h"

#include "base/json_members.h"
#include "base/log.h"

void ledger_warn_if_lost(const json_t *records)
{
    const char *missing = member_text(json_array_get(records, 0), "lost");
    if (!*missing || json_array_size(records) > 1)
        return;
    log_warning("a ledger of replays is lost, since its file '%s' is missing; the intervals that "
                "it had count as not loaded",
                missing);
    log_hint("a cleaner of unreferenced files may have deleted it; a replay with the strategy "
             "merge adds only what the table lacks, and starts the ledger anew");
}
