/* What a table's metadata adds to a file: names, constants and deletions. */
#include "formats/parquet/buffer_writer.h"
#include "formats/parquet/file_writer.h"
#include "tests/unit/fields.h"
#include "tests/unit/unit.h"
#include "warehouse/lake/reader.h"
#include "warehouse/lake/row_printer.h"

#include <endian.h>
#include <math.h>
#include <zlib.h>

/* A store whose keys are single letters. */
static struct spill_file {
    struct buf bytes;
    int reads, faults;
} shelves[26];

static struct spill_file *spill_file_of(const char *key)
{
    return &shelves[key[0] - 'a'];
}

static enum status read_range(struct store *store, const char *key, uint64_t offset, size_t len,
                              struct buf *out, struct error *err)
{
    struct spill_file *spill = spill_file_of(key);
    (void)store;
    spill->reads++;
    if (offset + len > spill->bytes.len)
        return fail(err, STATUS_FATAL, "it ends early");
    buf_add(out, spill->bytes.data + offset, len);
    return spill->faults-- > 0 ? fail(err, STATUS_RETRY, "it is busy") : STATUS_OK;
}

static struct store store = {.ops = &(struct store_ops){.read_range = read_range}};

static int clear_shelves(void **state __attribute__((unused)))
{
    for (size_t i = 0; i < ARRAY_LEN(shelves); i++)
        buf_release(&shelves[i].bytes);
    memset(shelves, 0, sizeof shelves);
    return 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NUMBER(value)                                                                              \
    {                                                                                              \
        .integer = (value)                                                                         \
    }
#define REAL(value)                                                                                \
    {                                                                                              \
        .real = (value)                                                                            \
    }
#define TEXT(literal)                                                                              \
    {                                                                                              \
        .size = sizeof(literal) - 1, .bytes = literal                                              \
    }
#define NOTHING                                                                                    \
    {                                                                                              \
        .size = CELL_NULL                                                                          \
    }
#define CELLS(...) (struct cell[]){__VA_ARGS__}, ARRAY_LEN(((struct cell[]){__VA_ARGS__}))
/* NOLINTEND(bugprone-macro-parentheses) */

/* `values` has one for each column, row after row. Returns the file's size. */
static int64_t put(const char *key, const struct field *columns, struct cell *values, size_t count)
{
    struct buf *out = &spill_file_of(key)->bytes;
    struct buffer_writer *writer = buffer_writer_new(columns, (struct parquet_options){0}, out);
    for (struct cell *row = values; row < values + count; row += columns->child_count) {
        size_t present = 0;
        for (size_t i = 0; i < columns->child_count; i++) {
            row[i].handle = columns->children[i]->handle;
            if (!cell_is_null(&row[i]))
                row[present++] = row[i];
        }
        buffer_writer_add(writer, &(struct row){columns, row, .cell_count = present});
    }
    buffer_writer_finish(writer);
    return (int64_t)out->len;
}

static struct lake_reader *reader_of(const struct field *columns)
{
    return lake_reader_new(&store, (struct retry_policy){.attempts = 3}, columns);
}

/* The number of rows that a copy by column gives, or -1 if it fails. */
static int64_t count_by_column(struct lake_reader *reader, const struct live_file *file)
{
    struct row_batch batch = {0};
    struct error err = ERROR_INIT;
    int64_t count = lake_reader_start(reader, file, &err) == STATUS_OK ? 0 : -1;
    while (count >= 0 && lake_reader_position(reader) < lake_reader_row_count(reader)) {
        bool is_copied = lake_reader_copy(reader, &(struct copy_limits){3, .weight = 999}, &batch);
        count = is_copied ? count + (int64_t)batch.rows : -1;
        /* Each batch costs a visit to every column, so deleted rows must not make batches small. */
        bool is_last = lake_reader_position(reader) == lake_reader_row_count(reader);
        assert_true(!is_copied || is_last || batch.rows == 3);
        row_batch_clear(&batch);
    }
    row_batch_release(&batch);
    return count;
}

/* `want` is the rows, with ' for ", or else "!" and a part of the error. */
static void check_rows(struct lake_reader *reader, const struct live_file *file, const char *want)
{
    struct row_printer printer = {0};
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    enum status status = lake_reader_start(reader, file, &err);
    int64_t count = 0;
    for (const struct row *row; status == STATUS_OK; count++) {
        status = lake_reader_next(reader, &row, &err);
        if (!row)
            break;
        buf_add_view(&got, row_print(&printer, row));
    }
    for (size_t i = 0; i < got.len; i++)
        got.data[i] = (char)(got.data[i] == '"' ? '\'' : got.data[i]);
    CHECK((status != STATUS_OK) == (want[0] == '!'), "%s: %s", want, err.text);
    if (status != STATUS_OK)
        CHECK_CONTAINS(err.text, want + 1);
    CHECK_BUF(&got, status == STATUS_OK ? want : "");
    assert_int_equal(count_by_column(reader, file), status == STATUS_OK ? count : -1);
    row_printer_release(&printer);
}

static void check_read(const struct field *columns, const struct live_file *file, const char *want)
{
    struct lake_reader *reader = reader_of(columns);
    check_rows(reader, file, want);
    lake_reader_free(reader);
}

#define COLUMN(label, kind, number, ...) FIELD(label, kind, .handle = (number), __VA_ARGS__)
#define NUMBERED(label, kind, number) COLUMN(label, kind, number, .id = (number))

TEST(without_ids_a_column_is_found_by_its_stored_name)
{
    const struct field *written = STRUCT("", COLUMN("a", TYPE_INT32, 1, .stored_name = "col-7"),
                                         COLUMN("day", TYPE_DATE, 2, .is_unstored = true, REQUIRED),
                                         COLUMN("Mixed", TYPE_INT32, 3, .id = 0));
    struct live_file file = {"a", .row_count = 1};
    file.size_bytes = put("a", written, CELLS(NUMBER(1), NUMBER(2), NUMBER(3)));
    check_read(written, &file, "{'a':1,'day':null,'Mixed':3}");
    check_read(STRUCT("", COLUMN("b", TYPE_INT64, 1, .stored_name = "col-7", .id = 9),
                      NUMBERED("a", TYPE_INT32, 2), NUMBERED("mixed", TYPE_INT32, 3)),
               &file, "{'b':1,'a':null,'mixed':3}");
    check_read(STRUCT("", NUMBERED("mixed", TYPE_INT32, 1), NUMBERED("Mixed", TYPE_INT32, 2)),
               &file, "{'mixed':null,'Mixed':3}");

    check_read(STRUCT("", NUMBERED("new", TYPE_INT32, 1)), &file, "{'new':null}");

    file.constants = (struct file_constant[]){
        {"day", NUMBER(1)}, {"Mixed", NOTHING}, {"not asked for", NUMBER(5)}};
    file.constant_count = 3;
    check_read(written, &file, "{'a':1,'day':'1970-01-02','Mixed':null}");
}

TEST(what_a_writer_could_not_take_is_refused)
{
    const struct field *written =
        STRUCT("", NUMBERED("some", TYPE_INT32, 1), NUMBERED("none", TYPE_INT32, 2));
    struct live_file file = {"a", .row_count = 2};
    file.size_bytes = put("a", written, CELLS(NOTHING, NOTHING, NUMBER(1), NOTHING));
    for (int id = 1; id <= 3; id++)
        check_read(STRUCT("", COLUMN("x", TYPE_INT32, 1, .id = id, REQUIRED)), &file,
                   "!cannot read 'a': 'x' is null, but the table requires a value");
    file.row_count = 3;
    check_read(written, &file, "!it has 2 rows, but the table says 3");
}

static const struct field *const ID = NUMBERED("id", TYPE_INT64, 1);
static const struct field *const NAME = NUMBERED("name", TYPE_STRING, 2);

static struct live_file five_rows(const char *key, const char *path)
{
    int64_t size = put(key, STRUCT("", ID, NAME),
                       CELLS(NUMBER(0), TEXT("x"), NUMBER(1), TEXT(""), NUMBER(2), NOTHING,
                             NUMBER(3), TEXT("x"), NUMBER(4), TEXT("y")));
    return (struct live_file){key, path, size, .row_count = 5};
}

TEST(a_small_file_takes_one_read_and_a_fault_is_retried)
{
    struct live_file file = five_rows("a", "t/a");
    spill_file_of("a")->faults = 2;
    check_read(STRUCT("", ID), &file, "{'id':0}{'id':1}{'id':2}{'id':3}{'id':4}");
    assert_int_equal(spill_file_of("a")->reads, 3 + 1); /* It is read twice. */
}

TEST(positions_are_deleted_from_their_own_file)
{
    const struct field *positions =
        STRUCT("", COLUMN("file_path", TYPE_STRING, 1, .id = 2147483546),
               COLUMN("pos", TYPE_INT64, 2, .id = 2147483545));
    struct deletion deletions[] = {
        {DELETION_POSITIONS, "p",
         .size_bytes =
             put("p", positions,
                 CELLS(TEXT("t/a"), NUMBER(0), TEXT("t/a"), NUMBER(4), TEXT("t/b"), NUMBER(1)))},
        {DELETION_POSITIONS, "q", .size_bytes = put("q", positions, CELLS(TEXT("t/a"), NUMBER(2)))},
        {DELETION_POSITIONS, "r", .size_bytes = put("r", positions, CELLS(TEXT("t/a"), NOTHING))},
    };
    struct live_file a = five_rows("a", "t/a"), b = five_rows("b", "t/b");
    a.deletions = b.deletions = deletions;
    a.deletion_count = b.deletion_count = 2;
    const struct field *columns = STRUCT("", ID);
    struct lake_reader *reader = reader_of(columns);
    check_rows(reader, &a, "{'id':1}{'id':3}");
    check_rows(reader, &b, "{'id':0}{'id':2}{'id':3}{'id':4}");
    assert_int_equal(spill_file_of("p")->reads, 1);
    a.deletion_count = 3;
    check_rows(reader, &a, "!its delete file 'r': a row lacks");
    a.deletion_count = 0;
    check_rows(reader, &a, "{'id':0}{'id':1}{'id':2}{'id':3}{'id':4}");
    lake_reader_free(reader);
}

TEST(values_are_deleted_though_their_columns_are_not_read)
{
    const struct field *name = STRUCT("", NAME), *both = STRUCT("", ID, NAME);
    const struct field *added = STRUCT("", NUMBERED("added", TYPE_DOUBLE, 3));
    const struct field *narrow = STRUCT("", NUMBERED("id", TYPE_INT32, 1), NAME);
    struct deletion deletions[] = {
        {DELETION_VALUES, "p", put("p", name, CELLS(NOTHING)), .values = name},
        {DELETION_VALUES, "q",
         put("q", narrow, CELLS(NUMBER(3), TEXT("x"), NUMBER(4), TEXT("x"), NUMBER(1), NOTHING)),
         .values = both},
        {DELETION_VALUES, "r", put("r", name, CELLS(TEXT("y"))), .values = name},
        {DELETION_VALUES, "s", put("s", added, CELLS(REAL(NAN))), .values = added},
    };
    struct live_file file = five_rows("a", "t/a");
    file.deletions = deletions;
    file.deletion_count = ARRAY_LEN(deletions);
    check_read(STRUCT("", ID), &file, "{'id':0}{'id':1}");
    file.constants = &(struct file_constant){"added", REAL(-NAN)};
    file.constant_count = 1;
    check_read(STRUCT("", ID), &file, "");

    /* Else it would be taken for a file of nulls. */
    deletions[0].values = added;
    check_read(STRUCT("", ID), &file, "!its delete file 'p': column 'added': the file lacks it");
}

TEST(a_vector_is_applied_whole_or_not_at_all)
{
    /* The magic number; one bitmap, for the first 2^32 rows; and in that, an array of 1 and 3. */
    const struct view vector = VIEW("\xD1\xD3\x39\x64\1\0\0\0\0\0\0\0\0\0\0\0"
                                    "\x3A\x30\0\0\1\0\0\0\0\0\1\0\x10\0\0\0\1\0\3\0");
    struct deletion deletion = {DELETION_VECTOR, NULL, (int64_t)vector.len, 1, .vector = vector};
    struct live_file file = five_rows("a", "t/a");
    file.deletions = &deletion;
    file.deletion_count = 1;
    const struct field *columns = STRUCT("", ID);
    check_read(columns, &file, "{'id':0}{'id':2}{'id':4}");
    while (deletion.vector.len--)
        check_read(columns, &file, "!its deletion vector in the log: it is corrupt");

    struct buf *stored = &spill_file_of("v")->bytes;
    uint32_t len = htobe32((uint32_t)vector.len);
    uint32_t checksum = htobe32((uint32_t)crc32_z(0, (const Bytef *)vector.data, vector.len));
    buf_add_char(stored, 1);
    buf_add(stored, &len, sizeof len);
    buf_add_view(stored, vector);
    buf_add(stored, &checksum, sizeof checksum);
    deletion.key = "v";
    check_read(columns, &file, "{'id':0}{'id':2}{'id':4}");
    for (size_t i = 1; i < stored->len; i++) {
        stored->data[i] ^= 1;
        check_read(columns, &file, "!its deletion vector in 'v'");
        stored->data[i] ^= 1;
    }
}

/* The metrics of a file with one column. */
static struct column_metrics measure(struct arena *arena, enum type type, size_t bound_length,
                                     struct cell *values, size_t count)
{
    const struct field *columns =
        field_copy(arena, STRUCT("", COLUMN("a", type, 1, .precision = 2)));
    struct page_writer pages = {.options.bound_length = bound_length};
    struct buf out = BUF_INIT;
    struct file_writer *file = file_writer_new(columns, &out);
    struct row_group *group = row_group_new();
    struct row_batch batch = {0};
    for (size_t i = 0; i < count; i++) {
        values[i].handle = 1;
        row_batch_add(&batch, &(struct row){columns, &values[i], .cell_count = 1});
    }
    row_group_add(group, &batch, &pages);
    row_batch_release(&batch);
    row_group_finish(group, &pages);
    assert_false(file_writer_add_chunk(file, group, &out));
    struct column_metrics metrics = file_writer_finish(file, columns, arena, &out).metrics[0];
    row_group_free(group);
    file_writer_free(file);
    page_writer_release(&pages);
    buf_release(&out);
    return metrics;
}

#define LONG "0123456789012345678901234567890123456789012345678901234567890123456789"

TEST(bounds_suit_the_type)
{
    const struct {
        enum type type;
        size_t length;
        struct cell *values;
        size_t count;
        const char *want; /* The bounds, and the number of NaNs. */
    } cases[] = {
        {TYPE_DOUBLE, 0, CELLS(REAL(NAN), REAL(2), REAL(NAN), REAL(-1.5)), "-1.5 2 2"},
        {TYPE_FLOAT, 0, CELLS(REAL(NAN), REAL(NAN), REAL(NAN)), "null null 3"},
        {TYPE_FIXED, 1, CELLS(TEXT("\x80z"), TEXT("\x7Fz")), "\"7f7a\" \"807a\" 0"},
        {TYPE_BINARY, 2, CELLS(TEXT("\x80\xFF\1"), TEXT("\1\2\3")), "\"0102\" \"81\" 0"},
        {TYPE_BINARY, 2, CELLS(TEXT("\xFF\xFF\1")), "\"ffff\" null 0"},
        {TYPE_STRING, 2, CELLS(TEXT("ééé")), "\"éé\" \"éê\" 0"},
        {TYPE_STRING, SIZE_MAX, CELLS(TEXT(LONG)), "\"" LONG "\" \"" LONG "\" 0"},
    };
    struct arena arena = ARENA_INIT;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct buf got = BUF_INIT;
        struct column_metrics metrics =
            measure(&arena, cases[i].type, cases[i].length, cases[i].values, cases[i].count);
        buf_add_cell_json(&got, metrics.field, &metrics.lower);
        buf_add_char(&got, ' ');
        buf_add_cell_json(&got, metrics.field, &metrics.upper);
        buf_printf(&got, " %d", (int)metrics.nan_count);
        CHECK_BUF(&got, cases[i].want);
    }
    arena_release(&arena);
}

#define SHELF_TEST(name) cmocka_unit_test_teardown(name, clear_shelves)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELF_TEST(without_ids_a_column_is_found_by_its_stored_name),
        SHELF_TEST(what_a_writer_could_not_take_is_refused),
        SHELF_TEST(a_small_file_takes_one_read_and_a_fault_is_retried),
        SHELF_TEST(positions_are_deleted_from_their_own_file),
        SHELF_TEST(values_are_deleted_though_their_columns_are_not_read),
        SHELF_TEST(a_vector_is_applied_whole_or_not_at_all),
        cmocka_unit_test(bounds_suit_the_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
