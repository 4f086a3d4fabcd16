/* What the readers of one file's columns share. It has no lock. */
#ifndef FORMATS_PARQUET_DECODING_H
#define FORMATS_PARQUET_DECODING_H
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

enum {
    PAGE_MAX_BYTES = 1 << 30, /* A limit, since a corrupt header can claim any size. */
    PAGE_PADDING_BYTES = 8,   /* Follow every page, so that bits can be loaded a word at a time. */
};

struct byte_source {
    /* Appends exactly `len` bytes from `offset` on, or fails. */
    enum status (*read)(void *context, uint64_t offset, size_t len, struct buf *out,
                        struct error *err);
    void *context;
    uint64_t size;
};

/* All zeros, with a source, is ready for use. */
struct decoding {
    struct byte_source source;
    struct ZSTD_DCtx_s *zstd;

    /* What the cells of the current row may point to. */
    VEC(char *) spent_pages;
    struct arena row_arena;

    /* The first failure sticks, and ends every column, so that only loops need to check. */
    enum status status;
    struct error *err;
};

/* Records a failure that `decoding->err` already describes. Does nothing for STATUS_OK. */
void decoding_fail(struct decoding *decoding, const char *column_name, enum status status);
/* Records a failure with the reason `why`, unless there was an earlier one. */
COLD void decoding_refuse(struct decoding *decoding, const char *column_name, const char *why);
/* Frees what the last row pointed to. */
void decoding_forget_row(struct decoding *decoding);
void decoding_release(struct decoding *decoding);

/* Memory for a page of `len` bytes, for the caller to free. */
char *page_alloc(size_t len);

#define fail_corrupt_page(err) fail(err, STATUS_FATAL, "a page is corrupt")
#endif
