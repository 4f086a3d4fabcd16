/* Random rows go through the Parquet writer, and must come back from a scan as they went in. */
#include "formats/parquet/buffer_writer.h"
#include "formats/parquet/file_reader.h"
#include "formats/parquet/file_writer.h"
#include "tests/unit/fields.h"
#include "tests/unit/unit.h"
#include "warehouse/lake/scan.h"
#include "warehouse/lake/stored_file.h"

#include <math.h>

struct cells {
    VEC_MEMBERS(struct cell);
};

enum { MANY_ROWS = 2000 };

/* A store of one file. */
struct table {
    struct store store;
    struct arena arena;
    const struct field *columns;
    struct cells rows;   /* Each is the cell of the root struct, and its contents. */
    bool has_long_texts; /* They fill several pages. */
    struct buf file;
    size_t bytes_read, largest_read;
};

static enum status read_range(struct store *store, const char *key, uint64_t offset, size_t len,
                              struct buf *out, struct error *err)
{
    struct table *table = (struct table *)store;
    (void)err;
    CHECK(offset <= table->file.len && len <= table->file.len - offset, "%s", key);
    buf_add(out, table->file.data + offset, len);
    table->bytes_read += len;
    table->largest_read = MAX(table->largest_read, len);
    return STATUS_OK;
}

static void number_fields(struct field *field, int32_t *last)
{
    field->handle = (uint32_t)(field->id = ++*last);
    for (size_t i = 0; i < field->child_count; i++)
        number_fields((struct field *)field->children[i], last);
}

static const struct field *every_kind_of_column(struct arena *arena)
{
    const struct field *tags = LIST("tags", FIELD("element", TYPE_STRING, REQUIRED));
    const struct field *item = STRUCT("element", tags, FIELD("n", TYPE_INT32, REQUIRED),
                                      FIELD("on", TYPE_BOOLEAN, .doc = "A flag"));
    const struct field *items = LIST("items", item);
    const struct field *line = LIST("element", FIELD("element", TYPE_DOUBLE, .doc = "A point"));
    const struct field *grid = LIST("grid", line);
    const struct field *order = STRUCT("order", items, FIELD("day", TYPE_DATE, REQUIRED));
    const struct field *key = FIELD("key", TYPE_UUID, REQUIRED);
    const struct field *blobs = LIST("value", FIELD("element", TYPE_BINARY, .doc = "Bytes"));
    const struct field *files = FIELD("files", TYPE_MAP, CHILDREN(key, blobs));
    const struct field *root =
        STRUCT("", FIELD("id", TYPE_INT64, REQUIRED), order, grid, files,
               FIELD("ratio", TYPE_FLOAT, .doc = "Or NaN"),
               FIELD("at", TYPE_TIMESTAMP, .doc = "When"), FIELD("extra", TYPE_JSON, .doc = "More"),
               FIELD("small", TYPE_DECIMAL, .precision = 9, .scale = 2),
               FIELD("large", TYPE_DECIMAL, .precision = 38, .scale = 0));
    struct field *copy = field_copy(arena, root);
    copy->required = true;
    number_fields(copy, &(int32_t){0});
    return copy;
}

static struct cell random_leaf(struct table *table, const struct field *field, uint64_t *seed)
{
    struct arena *arena = &table->arena;
    int32_t number = (int32_t)next_random(seed) >> (next_random(seed) % 2 ? 29 : 3);
    int128 decimal = field->precision > 18 ? number * ((int128)1 << 90) : number;
    const char *text = arena_printf(arena, "%.*s%d", number & 3, "\"é", number);
    if (field->type == TYPE_JSON && table->has_long_texts)
        text = arena_printf(arena, "%2000d", (int)next_random(seed));
    if (field->type == TYPE_UUID)
        return (struct cell){.size = 16, .bytes = arena_printf(arena, "%16d", number)};
    if (field->type == TYPE_FLOAT)
        return (struct cell){.real = number ? (float)number / 8 : NAN};
    if (type_has_bytes(field->type))
        return (struct cell){.size = (uint32_t)strlen(text), .bytes = text};
    if (field->type == TYPE_DECIMAL)
        return (struct cell){.decimal = arena_copy(arena, &decimal, sizeof decimal)};
    if (field->type == TYPE_DOUBLE)
        return (struct cell){.real = number / 7.0};
    return (struct cell){.integer = field->type == TYPE_BOOLEAN ? number & 1 : number};
}

/* Adds a recent struct of this field once more, with its identity, if there is one. */
static bool repeat_struct(struct cells *cells, const struct field *field, uint64_t *seed)
{
    size_t at = cells->count - MIN(cells->count, 100);
    for (at += next_random(seed) % 200; at < cells->count; at++) {
        if (cells->items[at].handle != field->handle || cell_is_null(&cells->items[at]))
            continue;
        for (size_t i = 0; i <= cells->items[at].size; i++)
            vec_push(cells, cells->items[at + i]);
        return true;
    }
    return false;
}

static void add_random(struct table *table, const struct field *field, uint64_t *seed)
{
    struct cells *cells = &table->rows;
    size_t at = cells->count;
    bool may_repeat = field->type == TYPE_STRUCT && field != table->columns;
    if (may_repeat && repeat_struct(cells, field, seed))
        return;
    struct cell group = {.identity = may_repeat ? at : 0};
    vec_push(cells, field_is_leaf(field) ? random_leaf(table, field, seed) : group);
    bool is_list = field->type == TYPE_LIST;
    size_t entries = field->type == TYPE_STRUCT ? 1 : next_random(seed) % 4;
    for (size_t i = 0; i < entries * field->child_count; i++) {
        const struct field *child = field->children[i % field->child_count];
        if (child->required || next_random(seed) % 4)
            add_random(table, child, seed);
        else if (is_list)
            vec_push(cells, (struct cell){.handle = child->handle, .size = CELL_NULL});
    }
    cells->items[at].handle = field->handle;
    if (!field_is_leaf(field))
        cells->items[at].size = (uint32_t)(cells->count - at - 1);
}

static void make_table(struct table *table, size_t groups, size_t rows_each, uint64_t seed)
{
    static const struct store_ops ops = {.read_range = read_range};
    *table = (struct table){.store.ops = &ops, .has_long_texts = rows_each == MANY_ROWS};
    table->columns = every_kind_of_column(&table->arena);
    struct page_writer pages = {.options.codec = seed % (PAGES_UNCOMPRESSED + 1)};
    struct file_writer *file = file_writer_new(table->columns, &table->file);
    while (groups--) {
        struct row_group *group = row_group_new();
        struct row_batch batch = {0};
        for (size_t i = 0; i < rows_each; i++) {
            size_t at = table->rows.count;
            add_random(table, table->columns, &seed);
            const struct cell *root = &table->rows.items[at];
            row_batch_add(&batch,
                          &(struct row){table->columns, root + 1, .cell_count = root->size});
            if (next_random(&seed) % 50 == 0 || i + 1 == rows_each)
                row_group_add(group, &batch, &pages);
        }
        row_batch_release(&batch);
        row_group_finish(group, &pages);
        while (file_writer_add_chunk(file, group, &table->file))
            continue;
        row_group_free(group);
    }
    file_writer_finish(file, table->columns, &table->arena, &table->file);
    file_writer_free(file);
    page_writer_release(&pages);
}

static void table_release(struct table *table)
{
    arena_release(&table->arena);
    vec_release(&table->rows);
    buf_release(&table->file);
}

static void add_expected(struct buf *out, const struct field *field, const struct cell *cell);

static void add_expected_map(struct buf *out, const struct field *field, const struct cell *cell)
{
    const struct field *key = field->children[0], *value = field->children[1];
    buf_add_char(out, '{');
    for (const struct cell *inner = cell + 1, *end = inner + cell->size; inner < end; inner++) {
        if (inner->handle != key->handle)
            continue;
        buf_add_string(out, inner == cell + 1 ? "" : ",");
        add_expected(out, key, inner);
        buf_add_char(out, ':');
        add_expected(out, value,
                     inner + 1 < end && inner[1].handle == value->handle ? inner + 1 : NULL);
    }
    buf_add_char(out, '}');
}

/* What a scan should print for `cell`, if the table's field is now `field`. */
static void add_expected(struct buf *out, const struct field *field, const struct cell *cell)
{
    if (!cell || cell_is_null(cell) || field_is_leaf(field)) {
        buf_add_cell_json(out, field, cell ? cell : &(struct cell){.size = CELL_NULL});
        return;
    }
    if (field->type == TYPE_MAP) {
        add_expected_map(out, field, cell);
        return;
    }
    bool is_list = field->type == TYPE_LIST;
    const char *comma = "";
    buf_add_char(out, is_list ? '[' : '{');
    for (size_t i = 0; i < field->child_count; i++) {
        const struct field *child = field->children[i];
        const struct cell *found = NULL;
        for (const struct cell *inner = cell + 1; inner <= cell + cell->size; inner++) {
            found = inner->handle == child->handle ? inner : found;
            if (is_list && found == inner) {
                buf_add_string(out, comma);
                add_expected(out, child, inner);
                comma = ",";
            }
        }
        if (!is_list) {
            buf_printf(out, "%s\"%s\":", i ? "," : "", child->name);
            add_expected(out, child, found);
        }
    }
    buf_add_char(out, is_list ? ']' : '}');
}

/* A corrupt file may claim any number of rows. */
static bool collect(void *out, struct view json)
{
    buf_add_view(out, json);
    buf_add_char(out, '\n');
    return ((struct buf *)out)->len < 8 << 20;
}

static enum status scan(struct table *table, const struct field *columns, const char *names,
                        int64_t limit, struct buf *out, struct error *err)
{
    struct scan_request request = {
        .columns = names, .limit = limit, .emit = collect, .context = out};
    struct live_file file = {.key = "data/a.parquet", .size_bytes = (int64_t)table->file.len};
    struct row_selection selection = {.files = {&file, 1}};
    selection.columns = columns_for_reading(&selection.files.arena, columns);
    enum status status =
        lake_scan(&table->store, (struct retry_policy){0}, &selection, &request, err);
    arena_release(&selection.files.arena);
    return status;
}

static void check_scan(struct table *table, const struct field *columns)
{
    struct buf want = BUF_INIT, got = BUF_INIT;
    struct error err = ERROR_INIT;
    for (size_t at = 0; at < table->rows.count; at += 1 + table->rows.items[at].size) {
        add_expected(&want, columns, &table->rows.items[at]);
        buf_add_char(&want, '\n');
    }
    CHECK_OK(scan(table, columns, NULL, -1, &got, &err), &err);
    CHECK_BUF(&got, buf_string(&want));
    buf_release(&want);
}

TEST(rows_come_back_as_they_were_written)
{
    static const size_t sizes[] = {1, 7, 256, 3000};
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        struct table table;
        make_table(&table, 1 + i % 3, sizes[i], i);
        check_scan(&table, table.columns);
        table_release(&table);
    }
}

static enum status read_part(void *table, uint64_t offset, size_t len, struct buf *out,
                             struct error *err)
{
    return read_range(table, "a", offset, len, out, err);
}

TEST(a_row_group_larger_than_memory_is_rewritten_page_by_page)
{
    struct table table;
    struct buf copy = BUF_INIT;
    struct error err = ERROR_INIT;
    make_table(&table, 1, MANY_ROWS, PAGES_UNCOMPRESSED);
    struct file_reader *reader = file_reader_new(4096);
    struct buffer_writer *writer =
        buffer_writer_new(table.columns, (struct parquet_options){0}, &copy);
    CHECK_OK(file_reader_start(reader, (struct byte_source){read_part, &table, table.file.len},
                               (struct projection){.columns = table.columns}, &err),
             &err);
    for (const struct row *row;;) {
        CHECK_OK(file_reader_next(reader, &row, &err), &err);
        if (!row)
            break;
        buffer_writer_add(writer, row);
    }
    buffer_writer_finish(writer);
    file_reader_free(reader);
    /* One column is nearly all of the file, and its dictionary is two thirds of that. */
    assert_true(table.largest_read < table.file.len * 3 / 4);

    buf_release(&table.file);
    table.file = copy;
    check_scan(&table, table.columns);
    table_release(&table);
}

/* Drops, renames, reorders and promotes fields, and adds others under names that were in use. */
static const struct field *evolve(struct arena *arena, const struct field *field, uint64_t *seed)
{
    struct field *next = field_clone(arena, field);
    const struct field **children = arena_new(arena, const struct field *, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        const struct field *child =
            field->children[field->type == TYPE_MAP ? i : field->child_count - 1 - i];
        bool replaced = field->type == TYPE_STRUCT && next_random(seed) % 3 == 0;
        children[i] = replaced ? field_clone(arena, FIELD(child->name, TYPE_STRING, .id = 1000))
                               : evolve(arena, child, seed);
    }
    next->children = children;
    next->name = arena_printf(arena, "new_%s", field->name);
    next->type = field->type == TYPE_INT32   ? TYPE_INT64
                 : field->type == TYPE_FLOAT ? TYPE_DOUBLE
                                             : field->type;
    next->precision = field->type == TYPE_DECIMAL ? 38 : 0;
    return next;
}

TEST(an_old_file_is_read_with_the_columns_of_today)
{
    struct table table;
    make_table(&table, 2, 40, 1);
    for (uint64_t round = 0; round < 150; round++)
        check_scan(&table, evolve(&table.arena, table.columns, &(uint64_t){round}));
    table_release(&table);
}

TEST(only_what_is_asked_for_is_read)
{
    struct table table;
    struct buf got = BUF_INIT, want = BUF_INIT;
    struct error err = ERROR_INIT;
    make_table(&table, 2, MANY_ROWS, PAGES_UNCOMPRESSED);
    const struct field *chosen =
        STRUCT("", field_child(table.columns, "at"), field_child(table.columns, "id"));
    add_expected(&want, chosen, table.rows.items);
    buf_add_char(&want, '\n');

    CHECK_OK(scan(&table, table.columns, "at, id,at", 1, &got, &err), &err);
    CHECK_BUF(&got, buf_string(&want));
    assert_true(table.bytes_read < table.file.len / 8);
    CHECK_OK(scan(&table, table.columns, NULL, 0, &got, &err), &err);
    assert_int_equal(scan(&table, table.columns, "id,nope", -1, &got, &err), STATUS_USAGE);
    CHECK_CONTAINS(err.text, "no column 'nope'");
    assert_int_equal(got.len, 0);
    buf_release(&want);
    table_release(&table);
}

TEST(a_column_of_another_type_is_refused)
{
    static const struct {
        const char *column;
        enum type type;
        const char *says;
    } cases[] = {
        {"id", TYPE_INT32, "column 'id': it is stored as INT64, which cannot be read as int32"},
        {"at", TYPE_INT64, "INT64 time, which cannot be read as int64"},
        {"small", TYPE_DECIMAL, "with scale 2"},
        {"order", TYPE_STRING, "nested differently"},
    };
    struct table table;
    make_table(&table, 1, 3, 1);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct buf got = BUF_INIT;
        struct error err = ERROR_INIT;
        int32_t id = field_child(table.columns, cases[i].column)->id;
        const struct field *columns = STRUCT("", FIELD(cases[i].column, cases[i].type, .id = id));
        assert_int_equal(scan(&table, columns, NULL, -1, &got, &err), STATUS_FATAL);
        CHECK_CONTAINS(err.text, cases[i].says);
    }
    table_release(&table);
}

TEST(a_damaged_file_is_read_safely_or_named)
{
    struct table table;
    make_table(&table, 2, 6, PAGES_UNCOMPRESSED);
    size_t len = table.file.len, refused = 0;
    uint64_t seed = 1;
    for (size_t round = 0; round < 2 * len; round++) {
        struct buf got = BUF_INIT;
        struct error err = ERROR_INIT;
        char *byte = &table.file.data[round / 2], was = *byte;
        *byte = (char)(round % 2 ? next_random(&seed) : was ^ 1u << next_random(&seed) % 8);
        table.file.len = round % 16 ? len : round / 2;
        enum status status = scan(&table, table.columns, NULL, -1, &got, &err);
        CHECK(status == STATUS_FATAL || (status == STATUS_OK && table.file.len == len), "%zu",
              round);
        if (status != STATUS_OK)
            CHECK_CONTAINS(err.text, "cannot read 'data/a.parquet'");
        refused += status != STATUS_OK;
        *byte = was;
        buf_release(&got);
    }
    assert_true(refused > len / 4);
    table_release(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back_as_they_were_written),
        cmocka_unit_test(a_row_group_larger_than_memory_is_rewritten_page_by_page),
        cmocka_unit_test(an_old_file_is_read_with_the_columns_of_today),
        cmocka_unit_test(only_what_is_asked_for_is_read),
        cmocka_unit_test(a_column_of_another_type_is_refused),
        cmocka_unit_test(a_damaged_file_is_read_safely_or_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
