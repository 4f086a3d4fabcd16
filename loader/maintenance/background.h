/* The loader's own upkeep of its table, as the settings under 'maintenance' ask. It reports its
 * failures as warnings, and never stops the loading. There is one in a process. */
#ifndef LOADER_MAINTENANCE_BACKGROUND_H
#define LOADER_MAINTENANCE_BACKGROUND_H
#include "loader/pipeline/job.h"

/* Does what is due, if the finished job has committed anything. A signal cuts it short. */
void maintenance_after(const struct job *job, const struct options *options);

/* Goes on beside an open job, with a thread and a handle on the table of its own. */
void maintenance_start(const struct job *job, const struct options *options);
/* Drops the work in hand. It need not have been started. */
void maintenance_stop(void);
#endif
