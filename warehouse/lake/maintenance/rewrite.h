/* Writing the rows of a group of files into new ones. Any number of threads may do so at once. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_REWRITE_H
#define WAREHOUSE_LAKE_MAINTENANCE_REWRITE_H
#include "warehouse/lake/lake.h"
#include "warehouse/lake/maintenance/ordering.h"
#include "warehouse/lake/maintenance/plan.h"
#include "warehouse/maintenance.h"

struct rewriting {
    const struct lake *lake;
    const struct field *columns; /* All of the table's, with handles and ids. */
    struct ordering ordering;
    int64_t file_bytes;
    size_t memory_bytes; /* For one group. */
    const struct maintenance_resources *resources;
    void (*on_file_read)(void *context, const struct live_file *file, int64_t rows);
    void *context;
};

/* `out` starts empty, and gets files whose metrics point into the columns. A failure leaves none.
 */
MUST_CHECK enum status rewrite_group(const struct rewriting *how, const struct file_group *group,
                                     struct staged *out, struct error *err);
#endif
