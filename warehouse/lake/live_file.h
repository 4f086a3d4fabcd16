/* The data files of one version of a lake table, in words that every format shares. */
#ifndef WAREHOUSE_LAKE_LIVE_FILE_H
#define WAREHOUSE_LAKE_LIVE_FILE_H
#include "base/vec.h"
#include "model/metrics.h"

enum deletion_kind {
    DELETION_POSITIONS, /* Iceberg: a Parquet file of paths and row numbers. */
    DELETION_VALUES,    /* Iceberg: a Parquet file of values that no row may have. */
    DELETION_VECTOR,    /* Delta: a Roaring bitmap of row numbers. */
};

/* Something that takes rows out of a data file. */
struct deletion {
    enum deletion_kind kind;
    const char *key; /* NULL for a vector that lies in the log. */
    /* Of the file; or of the vector, from its magic number on, and where its length is stored. */
    int64_t size_bytes, offset;
    struct view vector;         /* Without a key: its bytes, from the magic number on. */
    const struct field *values; /* The struct of the columns that are compared, with their ids. */
    int64_t row_count; /* If the metadata says how many rows it takes from this file; else 0. */
};

/* A column that the metadata has in place of the file: one value for all its rows. */
struct file_constant {
    const char *column;
    struct cell value;
};

/* Two int64 columns that are not among the table's. A file that rows were copied to holds each
 * row's id in one, and the version that last changed the row in the other. */
struct tracking_columns {
    struct field id, version;
};

/* All zeros unless the table promises that a row keeps its id when it is copied. */
struct row_tracking {
    const struct tracking_columns *columns;
    /* For the rows that are null in those columns: ids count from `first_id` by the row's place in
     * the file, and all have this version. Each is negative if unknown. */
    int64_t first_id, version;
};

struct live_file {
    const char *key;
    const char *path;   /* As the metadata spells it. */
    int64_t size_bytes; /* If it is negative, a reader takes the file whole. */
    int64_t row_count;  /* Deleted rows included. Negative if unknown. */
    int64_t added_at;   /* Or 0 if unknown. */

    struct view partition; /* Equal for files of one partition of one spec, and else opaque. */
    bool has_old_spec;
    /* Its rows lie in the order that the table is clustered by now, or in some other engine's that
     * must be left alone. */
    bool is_clustered;

    const struct value_range *ranges; /* One for each column that the query names. */
    /* A root struct of the recovery columns in which it has values; NULL if that is unknown. */
    const struct field *recovery_columns;
    /* If the query asks: for each schema's column in which it has values, the column's place in the
     * root struct and the rows with a value. They are zigzag varints, since a table may have
     * millions. VIEW_NONE if the metadata has no such record. */
    struct view schema_rows;
    const struct file_constant *constants;
    size_t constant_count;
    const struct deletion *deletions;
    size_t deletion_count;
    struct row_tracking tracking;

    const void *entry; /* The format's own record of it. */
};

struct file_query {
    const char *as_of; /* A time or a commit's id, or NULL for the version last loaded. */
    /* Dotted paths of the leaves whose ranges are wanted, from statistics or partition values. */
    const char *const *columns;
    size_t column_count;
    bool wants_schema_rows;
};

/* Oldest first. All zeros is empty. It borrows nothing from the table. */
struct live_files {
    VEC_MEMBERS(struct live_file);
    struct arena arena;
    const struct field *columns; /* The root struct of that version. */
    int64_t version;             /* The lake's `files_version`, when lake_files listed them. */
    int64_t deletion_files;      /* Iceberg's delete files, or Delta's vectors. */
};

static inline void live_files_release(struct live_files *files)
{
    vec_release(files);
    arena_release(&files->arena);
    *files = (struct live_files){0};
}
#endif
