/* Copies the rows of some data files into new files. It can leave rows out, as a replay does, and
 * sort them, as optimize does. It commits nothing: the caller stages the new files in a transaction
 * that removes the old ones. Any number of threads may rewrite at once.
 *
 * Rows that keep their order and their values are copied by column, which is quicker. Where that
 * fails, as for a file whose rows now lie in several partitions, the rest of the file is copied row
 * by row.
 *
 * In a table that tracks rows, each row keeps its id, and its version unless it is changed. The
 * rows then end with the two tracking columns (`struct row_tracking`), after those of the options.
 */
#ifndef WAREHOUSE_LAKE_REWRITE_REWRITE_H
#define WAREHOUSE_LAKE_REWRITE_REWRITE_H
#include "warehouse/lake/lake.h"
#include "warehouse/lake/rewrite/ordering.h"

struct roaring_bitmap_s;

struct rewrite_options {
    const struct lake *lake;
    /* All of the table's, from columns_for_rewriting. The new files point to them. */
    const struct field *columns;
    struct ordering ordering;
    size_t file_bytes; /* The size at which a new file is closed. */
    /* The memory for reading ahead, for sorting if there is an ordering, and for writing. */
    size_t reader_bytes, sorter_bytes, writer_bytes;

    /* These may be NULL. */
    bool (*is_stopping)(void); /* Once it returns true, the rewrite fails. */
    /* Returns the row to write in this one's place, valid until the next call; or NULL for none. */
    const struct row *(*map_row)(void *context, const struct row *row);
    /* If there is one file, and `map_row` only leaves rows out: their numbers. That allows a copy
     * by column. */
    const struct roaring_bitmap_s *dropped_rows;
    void (*on_file_read)(void *context, const struct live_file *file, int64_t rows);
    void *context;
};

/* `files` are from one listing, which must outlive the new files. `out` starts empty, and gets the
 * new files. They also lack the rows that the table had deleted. A failure deletes the new files,
 * and leaves `out` empty. */
MUST_CHECK enum status rewrite_files(const struct rewrite_options *options,
                                     const struct live_file *const *files, size_t count,
                                     struct staged *out, struct error *err);
#endif
