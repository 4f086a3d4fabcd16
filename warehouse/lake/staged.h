/* Data files and masks that are written but not yet committed. All zeros is an empty list. It has
 * no lock. */
#ifndef WAREHOUSE_LAKE_STAGED_H
#define WAREHOUSE_LAKE_STAGED_H
#include "base/map.h"
#include "base/vec.h"
#include "storage/store.h"
#include "warehouse/lake/data_file.h"

struct staged {
    VEC_MEMBERS(struct data_file *);
    int64_t rows, bytes; /* Of the data files. */
    size_t mask_count;
};

/* Takes over `file`. */
void staged_add(struct staged *staged, struct data_file *file);
/* Takes over all the files of `from`, and leaves it empty. */
void staged_take(struct staged *staged, struct staged *from);
/* A new map from the path of each masked data file to its mask. */
struct map staged_masks(const struct staged *staged);
/* STATUS_CONFLICT if a file is older than `max_age`: a clean-up may take it for an orphan. */
MUST_CHECK enum status staged_check_age(const struct staged *staged, int64_t max_age,
                                        struct error *err);
/* STATUS_CONFLICT if a file was written with a recovery or legacy column that the root struct
 * `columns` has lost. Nobody could read the file's values in that column. */
MUST_CHECK enum status staged_check_columns(const struct staged *staged,
                                            const struct field *columns, struct error *err);
/* Removes the files from the store. Only for files that no commit can name. */
void staged_delete(const struct staged *staged, struct store *store);
void staged_release(struct staged *staged);

/* Removes a file that nothing refers to. A failure costs only space, so it is just a warning. */
void remove_unused(struct store *store, const char *key);
#endif
