/* The rows of Parquet files in a store, as they lie there. One thread uses it at a time. */
#ifndef WAREHOUSE_LAKE_STORED_FILE_H
#define WAREHOUSE_LAKE_STORED_FILE_H
#include "base/retry.h"
#include "formats/parquet/file_reader.h"
#include "storage/store.h"

/* Starts with the first two, and all else zeroed. It must not move while it is read. */
struct stored_file {
    struct store *store;
    struct retry_policy retry;
    const char *key;
    struct buf whole;         /* A file whose size was unknown. */
    struct file_reader *rows; /* For the caller to take them from. */
};

/* Leaves the previous file, if any. `size_bytes` is negative if unknown. Borrows `key`. */
MUST_CHECK enum status stored_file_open(struct stored_file *file, const char *key,
                                        int64_t size_bytes, struct projection wanted,
                                        struct error *err);
void stored_file_release(struct stored_file *file);

/* A store's read, which here replaces `out`, and its read_range; both with retries. */
MUST_CHECK enum status read_patiently(struct store *store, struct retry_policy policy,
                                      const char *key, struct buf *out, bool *found,
                                      struct error *err);
MUST_CHECK enum status read_range_patiently(struct store *store, struct retry_policy policy,
                                            const char *key, uint64_t offset, size_t len,
                                            struct buf *out, struct error *err);
/* A copy that shares only names, with handles from 1 on, in which nothing is required. */
const struct field *columns_for_reading(struct arena *arena, const struct field *columns);
/* The same, but what was required still is. */
const struct field *columns_for_rewriting(struct arena *arena, const struct field *columns);
#endif
