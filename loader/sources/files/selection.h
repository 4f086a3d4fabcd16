/* Which of the files that a walk finds enter a listing. Shared by local folders and buckets. */
#ifndef LOADER_SOURCES_FILES_SELECTION_H
#define LOADER_SOURCES_FILES_SELECTION_H
#include "loader/sources/files/listing.h"

/* Adds the file, unless the listing has one with this `identity` already. */
void listing_offer(struct listing *listing, struct view identity, struct listed_file file);

/* Whether a file or folder of this name, which has no slash, is skipped. */
static inline bool is_hidden_name(const char *name)
{
    return name[0] == '.' || name[0] == '_';
}

/* Whether the name is that of a marker, such as _SUCCESS, which Hadoop, Spark, Git or a desktop
 * leaves among data files. */
bool is_marker_name(struct view name);
/* Remembers a hidden file or folder for listing_report. */
void listing_pass_over(struct listing *listing, struct view path);
/* Records that the user named this path, so that listing_report does not report it as skipped. */
void listing_note_input(struct listing *listing, const char *path);
#endif
