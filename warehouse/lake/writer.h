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
    size_t file_bytes;         /* A file that reaches this size is closed. */
    bool has_files_per_writer; /* The writers of a transaction are not to share their files. */
    struct parquet_options parquet;
    void *table; /* For `name_file`. */
    /* The key, in `arena`, for a new file. `name` is unique, and ends in ".parquet". Without this,
     * files lie in "data/". */
    const char *(*name_file)(void *table, const char *name, struct arena *arena);

    void *owner; /* Of the new files, for the next two. */
    /* Makes the table hold every field of the root struct `wanted`, by name, and commits that.
     * `*committed` is the table's root struct with its ids; it stays valid as long as the staged
     * files. STATUS_CONFLICT: the table has one of the fields with another type. */
    enum status (*evolve)(void *owner, const struct field *wanted, const struct field **committed,
                          struct error *err);
    /* Takes over a finished, durable file. */
    void (*stage)(void *owner, struct data_file *file);
};

struct lake_output;

/* A writer that shares its files with the other writers of `output`, which it borrows. */
struct writer *lake_writer_of(struct lake_output *output, size_t memory_bytes);
/* A writer with files of its own. Borrows `target`. */
struct writer *lake_writer_new(const struct lake_target *target, size_t memory_bytes);

struct row_batch;

/* The rest lets a caller fill a lake writer's batches by column. */

/* The weight at which a batch is full. */
size_t lake_writer_batch_weight(const struct writer *writer);
/* Passes on the rows that were appended so far, and lends an empty batch. */
MUST_CHECK enum status lake_writer_lend_batch(struct writer *writer, const struct field *columns,
                                              struct row_batch **out, struct error *err);
/* Writes the batch that was lent, if it can tell that all its rows lie in one partition. If not,
 * `*is_taken` is false, and the caller must clear the batch. */
MUST_CHECK enum status lake_writer_take_batch(struct writer *writer, bool *is_taken,
                                              struct error *err);
#endif
