#include "tests/unit/iceberg_table.h"
#include "warehouse/iceberg/schema.h"

static const struct field *committed;

static enum status evolve(struct iceberg *table, const struct field *column)
{
    return lake_evolve(&table->lake, STRUCT("", column), &committed, &err);
}

static void check_columns(const char *want)
{
    struct buf text = BUF_INIT;
    buf_add_type(&text, committed);
    CHECK_BUF(&text, want);
}

static int32_t id_at(const char *path)
{
    return field_at(committed, view_of(path))->id;
}

TEST(columns_grow_and_keep_their_ids)
{
    struct iceberg *table = open_table();
    const struct field *a = FIELD("a", TYPE_STRING, REQUIRED, .id = 1, .doc = "First");
    CHECK_OK(evolve(table, FIELD("s", TYPE_STRUCT, REQUIRED, CHILDREN(a))), &err);
    check_columns("struct<id: int64 not null, s: struct<a: string not null>>");
    const struct field *earlier = committed;
    CHECK_OK(evolve(table, LIST("l", FIELD("element", TYPE_DATE, ))), &err);
    CHECK_OK(evolve(table, STRUCT("s", FIELD("b", TYPE_INT32, REQUIRED))), &err);
    check_columns("struct<id: int64 not null, s: struct<a: string, b: int32>, l: list<date>>");
    assert_true(id_at("s") == 2 && id_at("s.a") == 3 && id_at("l") == 4 && id_at("s.b") == 6);
    assert_string_equal(field_at(committed, VIEW("s.a"))->doc, "First");
    assert_int_equal(earlier->child_count, 2);

    faults(table)->calls = 0;
    CHECK_OK(evolve(table, FIELD("id", TYPE_INT64, REQUIRED, .keys = &VIEW("ID"), .key_count = 1)),
             &err);
    assert_int_equal(faults(table)->calls, 0);
    close_table(table);
}

static void rival_adds_a_string(void)
{
    struct iceberg *rival = open_table();
    CHECK_OK(evolve(rival, FIELD("x", TYPE_STRING, )), &err);
    close_table(rival);
}

TEST(the_winner_of_a_race_decides_ids_and_types)
{
    struct iceberg *table = open_table();
    faults(table)->before_version = rival_adds_a_string;
    CHECK_OK(evolve(table, FIELD("y", TYPE_INT64, )), &err);
    assert_true(id_at("x") == 2 && id_at("y") == 3);
    close_table(table);
    assert_int_equal(scratch_remove("t"), 0);

    table = open_table();
    faults(table)->before_version = rival_adds_a_string;
    assert_int_equal(evolve(table, FIELD("x", TYPE_INT64, )), STATUS_CONFLICT);
    CHECK_CONTAINS(err.text, "column 'x', the data is int64, but was string");
    close_table(table);
}

TEST(metadata_stays_small_and_keeps_what_is_unknown)
{
    set_members(json_pack("{s:[i], s:{s:s}}", "unknown", 7, "properties",
                          "write.metadata.previous-versions-max", "3"));
    struct iceberg *table = open_table();
    CHECK_OK(commit_offsets(table, OFFSET_NONE, 0), &err);
    for (char name[] = "a"; name[0] < 'f'; name[0]++)
        CHECK_OK(evolve(table, FIELD(name, TYPE_STRING, )), &err);
    assert_int_equal(json_array_size(json_object_get(table->metadata, "schemas")), 2);
    assert_non_null(member_item(table->metadata, "schemas", "schema-id", 0));
    assert_int_equal(json_array_size(json_object_get(table->metadata, "metadata-log")), 3);
    assert_int_equal(json_array_size(json_object_get(table->metadata, "unknown")), 1);
    close_table(table);
}

static json_t *schema_of(const char *type)
{
    return xcheck(json_pack("{s:s, s:[{s:i, s:s, s:b, s:o}]}", "type", "struct", "fields", "id", 1,
                            "name", "c", "required", false, "type",
                            json_loads(type, JSON_DECODE_ANY, NULL)));
}

TEST(other_engines_types_are_kept_or_refused_by_name)
{
    static const char map[] = "{\"type\":\"map\",\"key-id\":9,\"key\":\"string\",\"value-id\":8,"
                              "\"value\":\"float\",\"value-required\":false}";
    static const char *const kept[] = {
        "\"time\"",     "\"timestamp\"",       "\"uuid\"", "\"binary\"",
        "\"fixed[3]\"", "\"decimal(38, 10)\"", map,
    };
    static const char *const refused[] = {"\"variant\"", "\"timestamp_ns\"", "\"decimal(39, 0)\""};
    struct arena arena = ARENA_INIT;
    for (size_t i = 0; i < ARRAY_LEN(kept); i++) {
        json_t *schema = schema_of(kept[i]);
        int64_t last_id = 9;
        CHECK_OK(schema_from_json(&arena, schema, &committed, &err), &err);
        json_t *fields = schema_fields_to_json(committed, committed, &last_id);
        CHECK(json_equal(fields, json_object_get(schema, "fields")), "%s", kept[i]);
        json_decref(fields);
        json_decref(schema);
    }
    for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
        json_t *schema = schema_of(refused[i]);
        const json_t *field = json_array_get(json_object_get(schema, "fields"), 0);
        assert_int_equal(schema_from_json(&arena, schema, &committed, &err), STATUS_FATAL);
        CHECK_CONTAINS(err.text, member_text(field, "type"));
        json_decref(schema);
    }
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(columns_grow_and_keep_their_ids),
        SCRATCH_TEST(the_winner_of_a_race_decides_ids_and_types),
        SCRATCH_TEST(metadata_stays_small_and_keeps_what_is_unknown),
        cmocka_unit_test(other_engines_types_are_kept_or_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
