/* Recognises, by its first bytes, a file that cannot hold events as text. */
#ifndef LOADER_SOURCES_FILES_FOREIGN_H
#define LOADER_SOURCES_FILES_FOREIGN_H
#include "base/view.h"

/* The name of a format that is easily given by mistake, such as "bzip2 data"; or NULL. */
const char *foreign_format(struct view start);
/* Whether the start of a file, which should be UTF-8, is plainly binary data. Control characters
 * and invalid bytes within events do not make it so. */
bool is_binary(struct view start);
#endif
