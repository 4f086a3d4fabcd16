/* What a long-running loader does about faults. There is one in a process. */
#ifndef LOADER_STREAM_SUPERVISOR_H
#define LOADER_STREAM_SUPERVISOR_H
#include "base/stop.h"
#include "loader/monitor/monitor.h"

#include <stdatomic.h>

struct supervisor {
    const struct settings *settings;
    struct monitor *monitor; /* Or NULL. */
    bool gives_up;           /* Set-up faults end the run, since someone waits for its end. */
    atomic_int failures;     /* Since things last went well. */
    atomic_int retrying;     /* The threads that are waiting to try something again. */
};

/* For the parts that retry by themselves: their waits show as trouble, and a stop cuts them short.
 */
struct retry_policy supervisor_retry_policy(struct supervisor *supervisor);
/* Reports a fault, and waits as long as its kind calls for. False if the loader must give up. */
bool supervisor_back_off(struct supervisor *supervisor, enum status status,
                         const struct error *err);
/* Has no effect while another thread waits to retry, since its fault is not over. */
void supervisor_recovered(struct supervisor *supervisor);
#endif
