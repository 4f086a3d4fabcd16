/* The part of listing.h that concerns buckets. */
#ifndef LOADER_SOURCES_FILES_BUCKET_LISTING_H
#define LOADER_SOURCES_FILES_BUCKET_LISTING_H
#include "loader/sources/files/listing.h"
#include "loader/sources/files/patterns.h"

/* Adds the object that `uri` names. If there is no such object, treats `uri` as a folder and adds
 * the objects in it that match `patterns`. A folder without any object is an error, like a missing
 * folder on disk. */
MUST_CHECK enum status listing_add_bucket(struct listing *listing, const char *uri,
                                          struct patterns patterns, struct error *err);
#endif
