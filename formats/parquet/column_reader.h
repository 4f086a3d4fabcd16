/* Reads one column chunk, entry by entry. An entry is a value or a null, with its repetition and
 * definition levels. Consecutive entries with equal levels are handled as one run. Only one page is
 * in memory at a time. A reader has no lock. */
#ifndef FORMATS_PARQUET_COLUMN_READER_H
#define FORMATS_PARQUET_COLUMN_READER_H
#include "formats/parquet/plain_reader.h"
#include "formats/parquet/rle_reader.h"

enum value_form { VALUES_INDEXED, VALUES_PLAIN, VALUES_BOOLEAN_RUNS };

/* Reads either the repetition levels or the definition levels of a page. */
struct level_reader {
    struct rle_reader runs;
    uint64_t left; /* Further levels that equal the last one taken, past the column's run. */
};

struct column_reader {
    /* The next entry's levels, which never exceed the leaf's maximum. `run_left` is the number of
     * consecutive entries that have them. After the last entry, or after a failure, there is a
     * sentinel run of one entry with levels of zero. Advancing past that is an error. */
    uint8_t repetition, definition;
    bool has_ended;
    uint32_t run_left;

    enum value_form form;
    uint32_t dictionary_count;
    const struct cell *dictionary;
    struct rle_reader runs; /* Dictionary indices, or booleans. */
    struct plain_reader plain;

    /* The creator of a reader sets the next five members. All others start zeroed. */
    struct decoding *decoding;
    const char *column_name; /* For errors. */
    const struct footer_node *leaf;
    const struct field *field; /* The type of its values; or NULL to read only levels. */
    struct chunk_input chunk;

    char *page, *dictionary_page;
    size_t page_left; /* Entries beyond the run. */
    struct level_reader repetitions, definitions;
    struct arena dictionary_arena;
};

/* Moves to the next run, or at the start to the first. */
void column_next_run(struct column_reader *reader);
/* Skips `count` entries, which must have definition levels below `level`. */
void column_skip_absent(struct column_reader *reader, uint64_t count, int level);
void column_reader_release(struct column_reader *reader);

static ALWAYS_INLINE void column_advance(struct column_reader *reader)
{
    if (unlikely(!--reader->run_left))
        column_next_run(reader);
}

static ALWAYS_INLINE bool column_decode_value(struct column_reader *reader, struct cell *out)
{
    uint32_t number;
    if (reader->form == VALUES_PLAIN)
        return plain_take(&reader->plain, out, &reader->decoding->row_arena);
    if (!rle_take(&reader->runs, &number))
        return false;
    if (likely(number < reader->dictionary_count && reader->form == VALUES_INDEXED)) {
        *out = reader->dictionary[number];
        return true;
    }
    *out = (struct cell){.handle = reader->field->handle, .integer = number};
    return reader->form == VALUES_BOOLEAN_RUNS;
}

/* The error path of column_take, for a value that cannot be decoded. */
COLD void column_refuse_value(struct column_reader *reader);

/* Reads an entry that has a value. The value is valid until decoding_forget_row. */
static ALWAYS_INLINE void column_take(struct column_reader *reader, struct cell *out)
{
    if (unlikely(!column_decode_value(reader, out)))
        column_refuse_value(reader);
    column_advance(reader);
}
#endif
