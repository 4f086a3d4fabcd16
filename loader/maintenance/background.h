/* Automatic maintenance of the loader's table, as the settings under 'maintenance' ask. Its
 * failures are only warnings, and never stop the loading. Its state is global, so a process has
 * only one. */
#ifndef LOADER_MAINTENANCE_BACKGROUND_H
#define LOADER_MAINTENANCE_BACKGROUND_H
#include "loader/pipeline/job.h"

/* Does the maintenance that is due, if the finished job has committed anything. A signal cuts it
 * short. */
void maintenance_after(const struct job *job, const struct options *options);

/* Starts maintenance in the background while the job runs. It has its own thread, and its own
 * handle on the table. */
void maintenance_start(const struct job *job, const struct options *options);
/* Stops the background thread, and abandons its current work. Safe to call without
 * maintenance_start. */
void maintenance_stop(void);
#endif
