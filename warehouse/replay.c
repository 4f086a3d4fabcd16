#include "warehouse/replay.h"

#include "base/json_members.h"
#include "base/log.h"

#include <stdio.h>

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

void stream_progress_add(struct stream_progress *progress, struct view topic, int64_t time)
{
    if (progress->exists && progress->time <= time)
        return;
    *progress = (struct stream_progress){.exists = true, .time = time};
    snprintf(progress->topic, sizeof progress->topic, "%.*s", VIEW_ARG(topic));
}
