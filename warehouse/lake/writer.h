/* The writer of every lake table: rows in, Parquet files out, split by partition. */
#ifndef WAREHOUSE_LAKE_WRITER_H
#define WAREHOUSE_LAKE_WRITER_H
#include "formats/parquet/options.h"
#include "model/partition.h"
#include "storage/store.h"
#include "warehouse/lake/data_file.h"
#include "warehouse/warehouse.h"

/* What writers need of a table format. The callbacks are thread-safe. */
struct lake_target {
    struct store *store;
    struct partition_spec spec;
    size_t file_bytes; /* A file that reaches this size is closed. */
    struct parquet_options parquet;
    void *table; /* For `name_file`. */
    /* The key, in `arena`, for a new file. `name` is unique, and ends in ".parquet"; `values` has
     * one for each field of the spec, of the `types`. Without this, files lie in "data/". */
    const char *(*name_file)(void *table, const char *name, const struct cell *values,
                             const enum type *types, struct arena *arena);

    void *owner; /* Of the new files, for the next two. */
    /* Makes the table hold every field of the root struct `wanted`, by name, and commits that.
     * `*committed` is the table's root struct with its ids; it stays valid as long as the staged
     * files. STATUS_CONFLICT: the table has one of the fields with another type. */
    enum status (*evolve)(void *owner, const struct field *wanted, const struct field **committed,
                          struct error *err);
    /* Takes over a finished, durable file. */
    void (*stage)(void *owner, struct data_file *file);
};

/* Borrows `target`. */
struct writer *lake_writer_new(const struct lake_target *target, size_t memory_bytes);
#endif
