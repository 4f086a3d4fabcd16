/* Expands the inputs that the user named into a list of files. */
#ifndef LOADER_SOURCES_FILES_LISTING_H
#define LOADER_SOURCES_FILES_LISTING_H
#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "storage/store.h"

struct listed_file {
    const char *path; /* Or URI. For messages too. */
    const char *name; /* The part of `path` below the listed folder, or else its last component. */
    const char *etag; /* Changes with the contents. */
    uint64_t size_bytes;
    uint64_t inode;  /* Of a local file. */
    bool is_aliased; /* A symbolic link below the listed folder leads to it. */
    bool is_stdin;
    bool is_stream;       /* A pipe or the like: it has no size, and can be read only once. */
    struct store *bucket; /* NULL for a local file. */
    const char *key;      /* In that bucket. */
};

/* All zeros is an empty listing. It owns what its files point to. It has each file once, however
 * many names lead to that file. */
struct listing {
    VEC_MEMBERS(struct listed_file);
    struct retry_policy retry; /* For buckets; set it before adding any. */
    /* Optional. If a file has several names, it is listed under one that is a key of this map. */
    const struct map *preferred_names;

    struct map indexes;      /* From a file's identity to its index among the items. */
    struct strings repeated; /* Other names of listed files. */
    struct strings hidden;   /* Skipped files and folders that may hold events. */
    struct map mentioned;    /* Paths that are inputs, or are among the hidden. */
    VEC(struct store *) buckets;
    struct arena arena;
};

/* Adds a file, "-", or every file in a folder at any depth, in order of name. Files and folders may
 * be in a bucket. Names that begin with '.' or '_' are skipped. */
MUST_CHECK enum status listing_add(struct listing *listing, const char *input, struct error *err);
/* Adds only those files of a folder whose name, or one of whose parent folders, matches one of the
 * shell patterns, such as "run=2026-01-0[12]*". Wildcards do not match a slash. Folders that cannot
 * match are not even listed. In a bucket, only the part of a pattern before its first wildcard
 * narrows the listing. */
MUST_CHECK enum status listing_add_matching(struct listing *listing, const char *folder,
                                            const char *const *patterns, size_t pattern_count,
                                            struct error *err);
/* Describes an object, without adding it. `name` points into the object's key. */
struct listed_file listed_object(struct listing *listing, struct store *bucket,
                                 const struct store_object *object, const char *name);
/* Tells the user what was skipped. Call it once everything is added. */
void listing_report(const struct listing *listing);
void listing_release(struct listing *listing);
#endif
