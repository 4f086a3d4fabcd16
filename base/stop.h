/* Stopping on SIGTERM, SIGINT and SIGHUP. Every long wait goes through this module, so that no
 * command sleeps through a signal. All functions are thread-safe. */
#ifndef BASE_STOP_H
#define BASE_STOP_H
#include "base/clock.h"

/* Makes these signals end the process even when it is a container's first process, for which the
 * kernel ignores a signal that has no handler. */
void stop_init(void);
/* From now on the first signal only asks the command to stop. A second one ends the process.
 * SIGHUP, which a closing terminal may send twice, asks too but never ends the process. Under nohup
 * it stays ignored. */
void catch_stop_signals(void);
bool is_stopping(void);

/* Makes SIGHUP neither end the process nor ask it to stop. Call it before any thread starts. */
void outlive_hangups(void);
/* After outlive_hangups: whether a SIGHUP has come since the last call. */
bool take_hangup(void);

/* Sleeps. Returns false at once if a stop is requested. */
bool sleep_unless_stopped(int64_t micros);
/* The same, but it also gives up once `should_wake` returns true. It asks that before each nap. */
bool sleep_until(int64_t micros, bool (*should_wake)(void *context), void *context);

/* How often a wait should ask whether to stop. */
#define STOP_POLL_MICROS (100 * MICROS_PER_MILLI)

/* Whether a command that is stopping should give up on a request because the server has been silent
 * for too long. A request that began after the signal gets more time, since it belongs to the last
 * commit. Both times are on the monotonic clock. */
bool stop_abandons_request(int64_t began_at, int64_t last_heard_at);
#endif
