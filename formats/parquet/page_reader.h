/* Taking the pages of a column chunk apart. */
#ifndef FORMATS_PARQUET_PAGE_READER_H
#define FORMATS_PARQUET_PAGE_READER_H
#include "formats/parquet/decoding.h"
#include "formats/parquet/footer.h"

/* The unread pages of a chunk: some in memory, and the rest still in the source. */
struct chunk_input {
    struct view at_hand;
    uint64_t offset, unread; /* Of the rest. */
    size_t step;             /* The minimum size of a read. */
    struct buf window;       /* Backs `at_hand` after the first read from the source. */
    int32_t codec;
};

/* Both versions of data pages look alike here. */
struct page_parts {
    char *memory; /* From page_alloc, or NULL. The views lie in it. */
    bool is_dictionary;
    size_t count;     /* Of entries, null or not. */
    int32_t encoding; /* Of the values. */
    struct view repetitions, definitions, values;
};

static inline bool chunk_has_pages(const struct chunk_input *chunk)
{
    return chunk->at_hand.len || chunk->unread;
}

/* Reads the next page. A page that is neither a data page nor a dictionary page comes back with no
 * entries. The caller frees `out->memory`, even after a failure. */
MUST_CHECK enum status page_take(struct decoding *decoding, struct chunk_input *chunk,
                                 const struct footer_node *leaf, struct page_parts *out);
/* Fails, with the encoding's name. */
MUST_CHECK enum status refuse_encoding(int32_t encoding, struct error *err);

/* Consumes a 32-bit length, and that many bytes, from the front of `bytes`. */
MUST_CHECK static inline bool take_sized(struct view *bytes, struct view *out)
{
    uint32_t len;
    if (bytes->len < sizeof len)
        return false;
    memcpy(&len, bytes->data, sizeof len);
    *out = view_head(view_after(*bytes, sizeof len), len);
    *bytes = view_after(*bytes, sizeof len + out->len);
    return out->len == len;
}
#endif
