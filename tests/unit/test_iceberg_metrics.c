#include "tests/unit/unit.h"
#include "warehouse/iceberg/metrics.h"

#include <math.h>

static void add_cell(struct buf *out, const struct field *leaf, const struct cell *cell)
{
    if (cell_is_null(cell))
        buf_add_char(out, '?');
    else
        buf_add_cell_json(out, leaf, cell);
    buf_add_char(out, ' ');
}

static void check_range(const struct manifest_entry *entry, const struct field *leaf,
                        const char *want)
{
    struct arena arena = ARENA_INIT;
    struct buf got = BUF_INIT;
    struct value_range range = metrics_range(&arena, entry, leaf);
    add_cell(&got, leaf, &range.lower);
    add_cell(&got, leaf, &range.upper);
    buf_printf(&got, "%d", (int)range.null_count);
    CHECK_BUF(&got, want);
    arena_release(&arena);
}

#define INTEGER(value)                                                                             \
    {                                                                                              \
        .integer = (value)                                                                         \
    }
#define REAL(value)                                                                                \
    {                                                                                              \
        .real = (value)                                                                            \
    }
#define BYTES(text)                                                                                \
    {                                                                                              \
        .size = sizeof(text) - 1, .bytes = (text)                                                  \
    }

TEST(bounds_are_read_back_through_promotions_and_shortening)
{
    static const int128 low = -129, high = 128;
    static const struct {
        enum type written, read;
        struct cell lower, upper;
        int64_t nans;
        const char *want;
    } cases[] = {
        {TYPE_INT32, TYPE_INT64, INTEGER(-5), INTEGER(7), 0, "-5 7 1"},
        {TYPE_FLOAT, TYPE_DOUBLE, REAL(-0.5), REAL(2.5), 0, "-0.5 2.5 1"},
        {TYPE_DOUBLE, TYPE_DOUBLE, REAL(-0.5), REAL(2.5), 1, "-0.5 ? 1"},
        {TYPE_DECIMAL, TYPE_DECIMAL, {.decimal = &low}, {.decimal = &high}, 0, "-129 128 1"},
        {TYPE_STRING, TYPE_STRING, BYTES("éèx"), BYTES("zax"), 0, "\"éè\" \"zb\" 1"},
        {TYPE_BINARY, TYPE_BINARY, BYTES("\1\2\3"), BYTES("\1\xFF\3"), 0, "\"0102\" \"02\" 1"},
        {TYPE_BINARY, TYPE_BINARY, BYTES("\1"), BYTES("\xFF\xFF\3"), 0, "\"01\" ? 1"},
        {TYPE_STRING, TYPE_INT64, BYTES("a"), BYTES("b"), 0, "? ? 1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct field leaf = {.name = "c", .id = 3, .type = cases[i].written};
        struct column_metrics metrics = {&leaf, .null_count = 1, .nan_count = cases[i].nans,
                                         .lower = cases[i].lower, .upper = cases[i].upper};
        struct metrics_modes modes = {0};
        map_put(&modes.by_id, VIEW_OF_OBJECT(leaf.id), &(struct metrics_mode){true, 2});
        struct manifest_entry entry = {.file = json_object(),
                                       .partitioning = &(struct partitioning){0}};
        struct data_file *file = xcalloc(1, sizeof *file);
        data_file_set_metrics(file, &metrics, 1);
        metrics_store(&modes, file, entry.file);
        data_file_free(file);
        leaf.type = cases[i].read;
        check_range(&entry, &leaf, cases[i].want);
        leaf.id++;
        check_range(&entry, &leaf, "? ? -1");
        json_decref(entry.file);
        metrics_modes_release(&modes);
    }
}

TEST(partition_values_stand_in_for_statistics)
{
    static const struct {
        enum transform transform;
        enum type type;
        struct cell value;
        const char *want;
    } cases[] = {
        {TRANSFORM_YEAR, TYPE_DATE, INTEGER(56), "\"2026-01-01\" \"2026-12-31\" 0"},
        {TRANSFORM_MONTH, TYPE_DATE, INTEGER(649), "\"2024-02-01\" \"2024-02-29\" 0"},
        {TRANSFORM_DAY, TYPE_TIMESTAMP, INTEGER(1),
         "\"1970-01-02T00:00:00Z\" \"1970-01-02T23:59:59.999999Z\" 0"},
        {TRANSFORM_HOUR, TYPE_TIMESTAMP, INTEGER(25),
         "\"1970-01-02T01:00:00Z\" \"1970-01-02T01:59:59.999999Z\" 0"},
        {TRANSFORM_DAY, TYPE_TIMESTAMP, INTEGER(INT32_MAX), "? ? 0"},
        {TRANSFORM_IDENTITY, TYPE_STRING, BYTES("a"), "\"a\" \"a\" 0"},
        {TRANSFORM_IDENTITY, TYPE_STRING, {.size = CELL_NULL}, "? ? 9"},
        {TRANSFORM_IDENTITY, TYPE_DOUBLE, REAL(NAN), "? ? 0"},
        {TRANSFORM_TRUNCATE, TYPE_STRING, BYTES("ab"), "\"ab\" ? 0"},
        {TRANSFORM_BUCKET, TYPE_INT32, INTEGER(2), "? ? 0"},
        {TRANSFORM_VOID, TYPE_INT32, {.size = CELL_NULL}, "? ? -1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct field leaf = {.name = "c", .id = 3, .type = cases[i].type};
        struct partitioning partitioning = {
            .spec = {&(struct partition_field){"c", cases[i].transform, 2}, 1},
            .source_ids = &leaf.id,
        };
        struct manifest_entry entry = {.file = json_pack("{s:i}", "record_count", 9),
                                       .partition = &cases[i].value,
                                       .partitioning = &partitioning};
        check_range(&entry, &leaf, cases[i].want);
        json_decref(entry.file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_are_read_back_through_promotions_and_shortening),
        cmocka_unit_test(partition_values_stand_in_for_statistics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
