/* Warns that failed events may be deleted. Other engines' cleaners delete the files in a table's
 * folder that no version of the table refers to, and that includes any failed events stored
 * there. */
#ifndef LOADER_FAILED_EXPOSURE_H
#define LOADER_FAILED_EXPOSURE_H
#include "loader/failed/sink.h"

/* Takes ownership of `sink`, and returns a wrapper that warns when it has stored events within the
 * table's folder. `where` is the destination that the user named, or NULL for the table's _failed/.
 * Borrows the strings. */
struct sink *sink_warning_of_exposure(struct sink *sink, const char *where, const char *table_uri);
#endif
