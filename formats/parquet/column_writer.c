#include "formats/parquet/column_writer.h"

#include "base/words.h"
#include "formats/parquet/rle_writer.h"

enum {
    /* Once the dictionary has this many entries, it is clear whether the column's values repeat, or
     * are mostly unique like ids and times. */
    DICTIONARY_TRIAL_ENTRIES = 4096,
    /* It is clear much sooner if not one value recurs. */
    UNIQUE_TRIAL_ENTRIES = 512,
    /* With this many bytes buffered in each, all of a row's columns should fit the CPU cache. */
    LOOK_UP_BYTES = 1024,
    SPARSE_LOOK_UP_BYTES = 32 * 1024,
    PAGE_PLAIN_BYTES = 512 * 1024,
    /* An index weighs its value's size and a little more. That bounds both the number of waiting
     * indexes, and the bytes that they may have to be turned back into. */
    PAGE_INDEX_WEIGHT = 4 * 1024 * 1024,
    INDEX_WEIGHT = 92,
    SHORT_VALUE_BYTES = 64,
};

void column_init(struct column_writer *column, const struct field *leaf)
{
    struct stored_type type = parquet_stored_type(leaf);
    bool uses_dictionary = type.physical != PHYSICAL_BOOLEAN && type.physical != PHYSICAL_FIXED;
    *column = (struct column_writer){
        .type = type,
        .uses_dictionary = uses_dictionary,
    };
}

static void release_values(struct column_writer *column)
{
    dictionary_freeze(&column->dictionary);
    buf_release(&column->dictionary.plain);
    vec_release(&column->indexes);
    buf_release(&column->plain);
}

void column_release(struct column_writer *column)
{
    release_values(column);
    buf_release(&column->dictionary_page);
    buf_release(&column->pages);
    page_index_release(&column->page_index);
    bounds_release(&column->bounds);
    vec_release(&column->bloom.hashes);
}

size_t column_memory(const struct column_writer *column)
{
    return dictionary_memory(&column->dictionary) + column->indexes.capacity * sizeof(uint16_t) +
           column->plain.capacity + column->dictionary_page.capacity + column->pages.capacity +
           column->page_index.capacity * sizeof(struct page_entry) +
           column->bloom.hashes.capacity * sizeof(uint64_t);
}

size_t column_size(const struct column_writer *column, const struct page_writer *writer)
{
    size_t index_bits = column->indexes.count * (size_t)bits_for(column->dictionary.count / 2);
    size_t plain = column->plain.len / (column->type.physical == PHYSICAL_BOOLEAN ? 8 : 1);
    size_t waiting = column->dictionary.plain.len + plain + index_bits / 8;
    return column->dictionary_page.len + column->pages.len + page_guess_size(writer, waiting);
}

/* Whether nearly every value so far was new. */
static bool is_mostly_distinct(const struct column_writer *column)
{
    return !column->entries_used &&
           column->indexes.count * 9 <= (size_t)column->dictionary.count * 10;
}

/* Turns the waiting indexes back into values, and forgets the entries that only they used. The
 * values of `rest` follow them, in place of those in `plain`. */
static void give_up_dictionary(struct column_writer *column, struct view rest)
{
    struct dictionary *dictionary = &column->dictionary;
    struct buf values = BUF_INIT;
    plain_reserve(&values, column->indexed_bytes + rest.len);
    dictionary_decode(dictionary, &column->indexes, column->type.width, &values);
    if (rest.len)
        plain_add(&values, rest.data, rest.len);
    buf_release(&column->plain);
    column->plain = values;
    column->is_distinct = is_mostly_distinct(column);
    column->uses_dictionary = false;
    column->indexed_bytes = 0;
    dictionary_freeze(dictionary);
    dictionary->count = column->entries_used;
    dictionary->plain.len = column->entry_bytes_used;
    if (!dictionary->count)
        buf_release(&dictionary->plain);
    vec_release(&column->indexes);
}

/* 1 for a full page. */
static double page_fill(const struct column_writer *column)
{
    size_t weight = column->indexed_bytes + column->indexes.count * INDEX_WEIGHT;
    return column->uses_dictionary ? (double)weight / PAGE_INDEX_WEIGHT
                                   : (double)column->plain.len / PAGE_PLAIN_BYTES;
}

/* Appends the indexes of `values`, and returns those that the dictionary did not take. */
static struct view find_indexes(struct column_writer *column, struct view values)
{
    struct dictionary *dictionary = &column->dictionary;
    uint32_t width = column->type.width;
    if (dictionary->count <= UNIQUE_TRIAL_ENTRIES) {
        values =
            dictionary_encode(dictionary, values, width, UNIQUE_TRIAL_ENTRIES, &column->indexes);
        if (!column->entries_used && column->indexes.count == dictionary->count)
            return values;
    }
    if (dictionary->count <= DICTIONARY_TRIAL_ENTRIES)
        values = dictionary_encode(dictionary, values, width, DICTIONARY_TRIAL_ENTRIES,
                                   &column->indexes);
    if (dictionary->count > DICTIONARY_TRIAL_ENTRIES || !is_mostly_distinct(column))
        values =
            dictionary_encode(dictionary, values, width, DICTIONARY_MAX_ENTRIES, &column->indexes);
    return values;
}

/* `values` are all of `plain`, unless that is empty. */
static void look_up(struct column_writer *column, struct view values)
{
    struct view rest = find_indexes(column, values);
    column->indexed_bytes += values.len - rest.len;
    if (rest.len)
        give_up_dictionary(column, rest);
    else
        column->plain.len = 0;
}

static void look_up_buffered(struct column_writer *column)
{
    if (column->uses_dictionary && column->plain.len)
        look_up(column, buf_view(&column->plain));
}

/* Where each of some values starts, and where the last one ends. */
struct value_starts {
    VEC_MEMBERS(size_t);
};

static struct value_starts find_starts(struct view plain, uint32_t width, size_t most)
{
    struct value_starts starts = {0};
    vec_reserve(&starts, most + 1);
    for (size_t at = 0; at < plain.len; at += plain_size(plain.data + at, width))
        vec_push(&starts, at);
    vec_push(&starts, plain.len);
    return starts;
}

/* Looks each value up once, however often it is picked. False, with no index added, if the
 * dictionary may be unable to take them all. */
static bool look_up_picks(struct column_writer *column, const struct column_values *values,
                          const struct value_starts *starts)
{
    struct dictionary *dictionary = &column->dictionary;
    size_t count = starts->count - 1;
    bool is_on_trial = dictionary->count <= DICTIONARY_TRIAL_ENTRIES && is_mostly_distinct(column);
    uint32_t most = is_on_trial ? DICTIONARY_TRIAL_ENTRIES : DICTIONARY_MAX_ENTRIES;
    if (dictionary->count + count > most ||
        dictionary->plain.len + values->plain.len > DICTIONARY_MAX_BYTES)
        return false;

    struct indexes found = {0};
    dictionary_encode(dictionary, values->plain, column->type.width, most, &found);
    vec_reserve(&column->indexes, values->pick_count);
    uint16_t *indexes = column->indexes.items + column->indexes.count;
    size_t bytes = 0;
    for (size_t i = 0; i < values->pick_count; i++) {
        uint32_t pick = values->picks[i];
        indexes[i] = found.items[pick];
        bytes += starts->items[pick + 1] - starts->items[pick];
    }
    column->indexes.count += values->pick_count;
    column->indexed_bytes += bytes;
    vec_release(&found);
    return true;
}

static void add_picks(struct column_writer *column, const struct column_values *values)
{
    struct value_starts starts = find_starts(values->plain, column->type.width, values->pick_count);
    look_up_buffered(column);
    if (!column->uses_dictionary || count_nans(column->type, values->plain) ||
        !look_up_picks(column, values, &starts)) {
        size_t before = column->plain.len;
        for (size_t i = 0; i < values->pick_count; i++) {
            const size_t *start = &starts.items[values->picks[i]];
            plain_add(&column->plain, values->plain.data + start[0], start[1] - start[0]);
        }
        column->nan_count +=
            (int64_t)count_nans(column->type, view_after(buf_view(&column->plain), before));
        look_up_buffered(column);
    }
    vec_release(&starts);
}

/* A sparse leaf's dictionary leaves the CPU cache between batches, and few of its values recur
 * early on. So the values wait, as long as a dictionary would not save much memory. */
static size_t look_up_bytes(const struct column_writer *column, const struct column_values *values)
{
    enum { SPARSE_ROWS = 8, SMALL_VALUE_BYTES = 20, DICTIONARY_TIMES = 4 };
    if (values->chunk_values > values->chunk_rows / SPARSE_ROWS)
        return LOOK_UP_BYTES;
    size_t affordable = MAX(values->chunk_values * SMALL_VALUE_BYTES,
                            dictionary_memory(&column->dictionary) * DICTIONARY_TIMES);
    return MIN(MAX(affordable, LOOK_UP_BYTES), SPARSE_LOOK_UP_BYTES);
}

void column_add(struct column_writer *column, const struct column_values *values)
{
    struct view plain = values->plain;
    if (!plain.len)
        return;
    if (values->picks) {
        add_picks(column, values);
        return;
    }
    column->nan_count += (int64_t)count_nans(column->type, plain);
    bool is_worth_a_look_up = plain.len >= look_up_bytes(column, values) / 2;
    if (is_worth_a_look_up)
        look_up_buffered(column);
    if (is_worth_a_look_up && column->uses_dictionary)
        look_up(column, plain);
    else
        plain_add(&column->plain, plain.data, plain.len);
    if (column->plain.len >= look_up_bytes(column, values))
        look_up_buffered(column);
}

static void put_booleans(struct buf *body, struct view values)
{
    for (size_t i = 0; i < values.len; i += WORD_BYTES) {
        uint64_t bytes = word_at(values.data + i) & word_mask(0, MIN(values.len - i, WORD_BYTES));
        buf_add_char(body, (char)word_gather_bits(bytes));
    }
}

static void put_indexes(struct column_writer *column, struct buf *body)
{
    int width = MAX(bits_for(column->dictionary.count - 1), 1);
    buf_add_char(body, (char)width);
    rle_encode(body, column->indexes.items, column->indexes.count, width);
    column->entries_used = column->dictionary.count;
    column->entry_bytes_used = column->dictionary.plain.len;
}

/* Takes the waiting values, as a page has them. They last until the column gets more. */
static struct view take_values(struct column_writer *column, struct buf *scratch)
{
    struct view plain = buf_view(&column->plain);
    bool is_boolean = column->type.physical == PHYSICAL_BOOLEAN;
    scratch->len = 0;
    if (is_boolean)
        put_booleans(scratch, plain);
    else if (column->uses_dictionary)
        put_indexes(column, scratch);
    bloom_add_plain(&column->bloom, plain, column->type.width);
    column->indexes.count = column->indexed_bytes = column->plain.len = 0;
    return is_boolean || column->uses_dictionary ? buf_view(scratch) : plain;
}

static struct bounds find_page_bounds(const struct column_writer *column, struct buf *scratch)
{
    const struct dictionary *dictionary = &column->dictionary;
    struct view values = buf_view(&column->plain);
    if (column->indexes.count && (!column->entries_used || dictionary->count == 1)) {
        values = buf_view(&dictionary->plain); /* The page uses every entry. */
    } else if (column->indexes.count) {
        scratch->len = 0;
        dictionary_decode_distinct(dictionary, &column->indexes, column->type.width, scratch);
        values = buf_view(scratch);
    }
    struct bounds bounds = {.length = column->bounds.length};
    bounds_add_plain(&bounds, column->type, values);
    return bounds;
}

static enum page_values describe_plain(const struct column_writer *column, struct view plain,
                                       size_t count, bool is_distinct)
{
    if (column->type.width)
        return HOLDS_NUMBERS;
    return is_distinct && plain.len <= count * SHORT_VALUE_BYTES ? HOLDS_SHORT_VARIED_VALUES
                                                                 : HOLDS_ANYTHING;
}

static void cut_page(struct column_writer *column, struct levels *levels, struct page_tools *tools)
{
    look_up_buffered(column);
    if (column->uses_dictionary && is_mostly_distinct(column))
        give_up_dictionary(column, VIEW_NONE);
    struct page_levels *page = page_levels_take(&tools->levels, levels);
    if (!page->value_count)
        return;
    struct bounds bounds = find_page_bounds(column, &tools->writer->scratch);
    bounds_merge(&column->bounds, column->type, &bounds);
    column->value_count += (int64_t)page->value_count;
    column->null_count += (int64_t)page->null_count;

    struct page_content content = {PAGE_DATA, ENCODING_RLE_DICTIONARY, page->value_count,
                                   &page->encoded, .kind = HOLDS_SHORT_VARIED_VALUES};
    if (!column->uses_dictionary) {
        content.encoding = ENCODING_PLAIN;
        content.kind = describe_plain(column, buf_view(&column->plain),
                                      page->value_count - page->null_count, column->is_distinct);
    }
    content.values = take_values(column, &tools->writer->scratch);
    size_t start = column->pages.len;
    column->uncompressed_bytes += (int64_t)page_write(tools->writer, &column->pages, content);
    vec_push(&column->page_index,
             (struct page_entry){(uint32_t)(column->pages.len - start), page->from_row,
                                 (uint32_t)page->value_count, (uint32_t)page->null_count, bounds});
}

bool column_work_off(struct column_writer *column, struct levels *levels, struct page_tools *tools)
{
    if (page_fill(column) < 1)
        return false;
    cut_page(column, levels, tools);
    return true;
}

void column_cut_early(struct column_writer *column, struct levels *levels, struct page_tools *tools)
{
    if (page_fill(column) >= 0.5)
        cut_page(column, levels, tools);
}

void column_finish(struct column_writer *column, struct levels *levels, struct page_tools *tools)
{
    if (column->uses_dictionary && column->plain.len)
        plain_reserve(&column->dictionary.plain, column->plain.len); /* Not entry by entry. */
    cut_page(column, levels, tools);
    struct view entries = buf_view(&column->dictionary.plain);
    if (column->entries_used) {
        bloom_add_plain(&column->bloom, entries, column->type.width);
        struct page_content content = {PAGE_DICTIONARY,
                                       ENCODING_PLAIN,
                                       column->entries_used,
                                       NULL,
                                       entries,
                                       describe_plain(column, entries, column->entries_used, true)};
        column->uncompressed_bytes +=
            (int64_t)page_write(tools->writer, &column->dictionary_page, content);
    }
    release_values(column);
}

size_t column_put(const struct column_writer *column, struct buf *out)
{
    buf_add_view(out, buf_view(&column->dictionary_page));
    buf_add_view(out, buf_view(&column->pages));
    return column->dictionary_page.len;
}
