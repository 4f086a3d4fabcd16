/* Other engines' cleaners delete the files in a table's folder that no version of the table refers
 * to. Failed events that are stored there are such files. */
#ifndef LOADER_FAILED_EXPOSURE_H
#define LOADER_FAILED_EXPOSURE_H
#include "loader/failed/sink.h"

/* Takes over `sink`, and returns one that warns once it has stored events within the table's
 * folder. `where` is the place that the user named, or NULL for the table's own. Borrows the
 * strings. */
struct sink *sink_warning_of_exposure(struct sink *sink, const char *where, const char *table_uri);
#endif
