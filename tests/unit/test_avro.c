#include "base/json_members.h"
#include "formats/avro/records.h"
#include "tests/unit/unit.h"
#include "warehouse/iceberg/avro_schema.h"

static const char schema[] =
    RECORD("r", FIELD(1, id, PLAIN(long)) AND OPTIONAL(2, blob, PLAIN(bytes)));
static struct error err;

static json_t *make_records(size_t count, size_t blob_len)
{
    json_t *records = json_array();
    char *blob = test_calloc(1, blob_len + 1);
    for (size_t i = 0; i < count; i++) {
        blob[i % (blob_len + 1)] = (char)(0xFF - i);
        json_t *value = i % 3 ? records_bytes((struct view){blob, blob_len}) : json_null();
        json_array_append_new(
            records, json_pack("{s:I, s:o}", "id", INT64_MIN + (json_int_t)i, "blob", value));
    }
    test_free(blob);
    return records;
}

static enum status write_file(enum block_codec codec, const json_t *records, struct buf *out)
{
    struct container_header header = {.schema = schema, .codec = codec};
    struct records_writer writer = {0};
    enum status status = records_begin(&writer, &header, &err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(records); i++)
        status = records_add(&writer, json_array_get(records, i), &err);
    if (status == STATUS_OK)
        buf_add_view(out, records_end(&writer));
    records_release(&writer);
    return status;
}

/* Reads a file whose one record is these bytes. */
static enum status read_raw(const char *had, struct view record, const char *wanted, json_t *got)
{
    struct buf file = BUF_INIT;
    struct container_writer writer =
        container_begin(&file, &(struct container_header){.schema = had});
    container_add_block(&writer, record, 1);
    enum status status = records_read(buf_view(&file), wanted, records_collect, got, &err);
    buf_release(&file);
    return status;
}

TEST(records_survive_every_codec_in_any_number_of_blocks)
{
    static const size_t sizes[][2] = {{0, 0}, {5, 0}, {5, 7}, {40, 100000}};
    for (enum block_codec codec = BLOCK_NULL; codec <= BLOCK_ZSTANDARD; codec++) {
        for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
            json_t *records = make_records(sizes[i][0], sizes[i][1]), *got = json_array();
            struct buf file = BUF_INIT;
            CHECK_OK(write_file(codec, records, &file), &err);
            CHECK_OK(records_read(buf_view(&file), schema, records_collect, got, &err), &err);
            CHECK(json_equal(records, got), "%s, size %zu", block_codec_name(codec), i);
            buf_release(&file);
            json_decref(got);
            json_decref(records);
        }
    }
}

TEST(fields_are_matched_by_id_and_absent_ones_take_their_default)
{
    static const char wanted[] =
        RECORD("r", SINCE_V2(9, id, PLAIN(long)) AND FIELD(1, renamed, PLAIN(long)));
    json_t *records = json_pack("[{s:i}]", "id", 7), *got = json_array();
    json_t *want = json_pack("[{s:i, s:i}]", "id", 0, "renamed", 7);
    struct buf file = BUF_INIT;
    CHECK_OK(write_file(BLOCK_NULL, records, &file), &err);
    CHECK_OK(records_read(buf_view(&file), wanted, records_collect, got, &err), &err);
    assert_true(json_equal(got, want));

    json_array_append_new(records, json_pack("{s:s}", "id", "seven"));
    assert_int_equal(write_file(BLOCK_NULL, records, &file), STATUS_FATAL);
    CHECK_CONTAINS(err.text, "does not fit");
    buf_release(&file);
    json_decref(want);
    json_decref(got);
    json_decref(records);
}

TEST(a_file_or_block_that_is_cut_short_gives_no_records)
{
    json_t *records = make_records(5, 7), *got = json_array();
    for (enum block_codec codec = BLOCK_NULL; codec <= BLOCK_ZSTANDARD; codec++) {
        struct buf file = BUF_INIT, block = BUF_INIT, plain = BUF_INIT;
        size_t accepted = 0;
        CHECK_OK(write_file(codec, records, &file), &err);
        for (size_t len = 0; len < file.len; len++)
            accepted += records_read(view_head(buf_view(&file), len), schema, records_collect, got,
                                     &err) == STATUS_OK;
        assert_int_equal(accepted, 1); /* The header alone is a valid, empty file. */
        assert_int_equal(json_array_size(got), 0);

        block_compress(codec, view_of(schema), &block);
        for (size_t len = 0; codec != BLOCK_NULL && len < block.len; len++)
            assert_false(block_expand(codec, view_head(buf_view(&block), len), &plain));
        buf_release(&plain);
        buf_release(&block);
        buf_release(&file);
    }
    json_decref(got);
    json_decref(records);
}

TEST(lengths_and_counts_are_not_trusted)
{
    static const char had[] =
        RECORD("r", OPTIONAL(1, text, PLAIN(string)) AND FIELD(2, list, LIST(3, PLAIN(null))));
    const struct {
        const char *name;
        struct view record;
        enum status want;
    } cases[] = {
        {"sound", VIEW("\2\2x\2\0"), STATUS_OK},
        {"no such branch", VIEW("\4\0"), STATUS_FATAL},
        {"negative length", VIEW("\2\1x\0"), STATUS_FATAL},
        {"length past the end", VIEW("\2\x7Ex\0"), STATUS_FATAL},
        {"endless items of no size", VIEW("\0\xFE\xFF\xFF\xFF\xFF\xFF\xFF\x7F\0"), STATUS_FATAL},
        {"bytes left over", VIEW("\0\0\0"), STATUS_FATAL},
    };
    json_t *got = json_array();
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        CHECK(read_raw(had, cases[i].record, had, got) == cases[i].want, "%s", cases[i].name);
    json_decref(got);
}

TEST(maps_stay_encoded_in_the_layout_that_is_wanted)
{
    static const char wanted[] = RECORD("r", FIELD(1, map, ID_MAP(2, 3, PLAIN(long))));
    static const char nullable[] = RECORD("r", FIELD(1, map, ID_MAP(2, 3, "[\"null\",\"long\"]")));
    json_t *got = json_array();
    CHECK_OK(read_raw(wanted, VIEW("\2\4\6\0"), wanted, got), &err);
    CHECK_OK(read_raw(nullable, VIEW("\1\6\4\2\6\0"), wanted, got), &err);
    for (size_t i = 0; i < 2; i++)
        assert_true(view_equal(json_view(json_object_get(json_array_get(got, i), "map")),
                               VIEW("\2\4\6\0")));
    json_decref(got);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_survive_every_codec_in_any_number_of_blocks),
        cmocka_unit_test(fields_are_matched_by_id_and_absent_ones_take_their_default),
        cmocka_unit_test(lengths_and_counts_are_not_trusted),
        cmocka_unit_test(maps_stay_encoded_in_the_layout_that_is_wanted),
        cmocka_unit_test(a_file_or_block_that_is_cut_short_gives_no_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
