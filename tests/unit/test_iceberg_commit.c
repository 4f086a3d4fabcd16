#include "tests/unit/iceberg_table.h"

#include <glob.h>

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void check_hint(const char *want)
{
    struct faulty_store *faulty = new_store();
    struct buf hint = BUF_INIT;
    bool found;
    CHECK_OK(faulty_read(&faulty->store, "metadata/version-hint.text", &hint, &found, &err), &err);
    CHECK_BUF(&hint, want);
    faulty_close(&faulty->store);
}

static void check_offset(struct iceberg *table, int64_t want, bool want_rolled_back)
{
    struct warehouse *warehouse = &table->lake.warehouse;
    struct positions got = {0};
    bool rolled_back;
    CHECK_OK(warehouse->ops->positions(warehouse, &(struct strings){(const char *[]){"a"}, 1, 1},
                                       &got, &rolled_back, &err),
             &err);
    assert_int_equal(got.count, 0);
    CHECK_OK(warehouse->ops->positions(warehouse, &(struct strings){(const char *[]){"a.1"}, 1, 1},
                                       &got, &rolled_back, &err),
             &err);
    assert_int_equal(got.count ? got.items[0].offset : OFFSET_NONE, want);
    assert_int_equal(rolled_back, want_rolled_back);
    vec_release(&got);
}

static void rival_loads(void)
{
    struct iceberg *rival = open_table();
    stage(rival, 100);
    CHECK_OK(commit_rows(rival), &err);
    close_table(rival);
}

TEST(a_lost_race_is_retried_and_leaves_nothing_behind)
{
    struct iceberg *table = open_table();
    CHECK_OK(commit_rows(table), &err);
    check_table(0, 0);
    stage(table, 1);
    faults(table)->before_version = rival_loads;
    CHECK_OK(commit_rows(table), &err);
    close_table(table);
    check_table(101, 2);
    check_hint("3");
    assert_int_equal(count_files("t/metadata/*.avro"), 4);
}

TEST(an_unknown_outcome_is_published_once)
{
    for (enum version_fault fault = VERSION_LOST; fault <= VERSION_LATE; fault++) {
        for (int variant = 0; variant < 4; variant++) {
            bool retries = variant & 1, rival = variant & 2;
            struct iceberg *table = open_over(new_store(), retries ? 2 : 1);
            stage(table, 1);
            faults(table)->fault = fault;
            assert_int_equal(commit_rows(table), retries ? STATUS_OK : STATUS_RETRY);
            if (!retries)
                CHECK_CONTAINS(err.text, "may have landed");
            if (rival)
                rival_loads();
            CHECK_OK(commit_rows(table), &err);
            close_table(table);
            check_table(rival ? 101 : 1, rival ? 2 : 1);
            check_hint(rival ? "3" : "2");
            assert_int_equal(scratch_remove("t"), 0);
        }
    }
}

TEST(nothing_is_deleted_after_an_unknown_outcome)
{
    struct iceberg *table = open_table();
    stage(table, 1);
    faults(table)->fault = VERSION_LATE;
    assert_int_equal(commit_rows(table), STATUS_RETRY);
    end_transaction(table);
    check_table(0, 0);
    faulty_land(faults(table));
    check_table(1, 1);
    close_table(table);
}

TEST(any_one_failing_call_loses_and_repeats_nothing)
{
    for (int late = 0; late < 2; late++) {
        for (int call = 1, calls = 1; call <= calls; call++) {
            rival_loads();
            struct iceberg *table = open_table();
            struct faulty_store *faulty = faults(table);
            stage(table, 1);
            faulty->calls = 0;
            faulty->failing_call = call;
            faulty->fails_late = late;
            if (commit_offsets(table, OFFSET_NONE, 5) != STATUS_OK)
                CHECK_OK(commit_offsets(table, OFFSET_NONE, 5), &err);
            calls = MAX(calls, MIN(faulty->calls, call + 1));
            faulty->failing_call = 0;
            check_offset(table, 5, false);
            close_table(table);
            check_table(101, 2);
            assert_int_equal(scratch_remove("t"), 0);
        }
    }
}

static void rival_advances(void)
{
    struct iceberg *rival = open_table();
    CHECK_OK(commit_offsets(rival, 0, 7), &err);
    close_table(rival);
}

TEST(offsets_fence_off_a_stale_writer)
{
    struct iceberg *table = open_table();
    check_offset(table, OFFSET_NONE, false);
    assert_int_equal(commit_offsets(table, 0, 5), STATUS_CONFLICT);
    CHECK_CONTAINS(err.text, "holds no offset, but this commit starts from offset 0");
    CHECK_OK(commit_offsets(table, OFFSET_NONE, 0), &err);
    check_offset(table, 0, false);
    assert_int_equal(commit_offsets(table, OFFSET_NONE, 5), STATUS_CONFLICT);

    stage(table, 1);
    faults(table)->before_version = rival_advances;
    assert_int_equal(commit_offsets(table, 0, 5), STATUS_CONFLICT);
    check_offset(table, 7, false);
    close_table(table);
    check_table(0, 2);
    assert_int_equal(count_files("t/data/*"), 0);
    assert_int_equal(count_files("t/metadata/*.avro"), 2);
}

TEST(a_rollback_stops_commits_until_a_reset)
{
    for (size_t back_to = 0; back_to < 2; back_to++) {
        rival_loads();
        struct iceberg *table = open_table();
        CHECK_OK(commit_offsets(table, OFFSET_NONE, 3), &err);
        CHECK_OK(commit_offsets(table, 3, 9), &err);
        json_t *old = json_array_get(json_object_get(table->metadata, "snapshots"), back_to);
        set_members(json_pack("{s:O}", "current-snapshot-id", json_object_get(old, "snapshot-id")));
        stage(table, 1);
        CHECK_OK(commit_rows(table), &err); /* A load on top does not hide it. */
        int64_t of_rows = back_to ? 3 : OFFSET_NONE;
        check_offset(table, of_rows, true);
        assert_int_equal(commit_offsets(table, of_rows, 10), STATUS_CONFLICT);

        struct commit reset = {"reset", &(struct advance){{"a.1", 0}, of_rows, 3}, 1,
                               .resets = true};
        CHECK_OK(commit_without_rows(&table->lake.warehouse, &reset, &err), &err);
        check_offset(table, 3, false);
        close_table(table);
        assert_int_equal(scratch_remove("t"), 0);
    }
}

TEST(a_reset_of_one_partition_takes_the_others_back_with_the_rows)
{
    struct iceberg *table = open_table();
    CHECK_OK(commit_offsets(table, OFFSET_NONE, 3), &err);
    CHECK_OK(commit_offsets(table, 3, 9), &err);
    json_t *old = json_array_get(json_object_get(table->metadata, "snapshots"), 0);
    set_members(json_pack("{s:O}", "current-snapshot-id", json_object_get(old, "snapshot-id")));

    struct commit reset = {"reset", &(struct advance){{"other", 0}, OFFSET_NONE, 1}, 1,
                           .resets = true};
    CHECK_OK(commit_without_rows(&table->lake.warehouse, &reset, &err), &err);
    check_offset(table, 3, false);
    close_table(table);
}

TEST(offsets_outlive_the_expiry_of_their_snapshot)
{
    struct iceberg *table = open_table();
    CHECK_OK(commit_offsets(table, OFFSET_NONE, 3), &err);
    stage(table, 1);
    CHECK_OK(commit_rows(table), &err);
    set_members(json_pack("{s:[O]}", "snapshots", metadata_current_snapshot(table->metadata)));
    check_offset(table, 3, false);
    close_table(table);
}

TEST(files_past_the_maximum_write_age_are_not_committed)
{
    struct iceberg *table = open_table();
    stage(table, 1)->started_at -= 23 * MICROS_PER_HOUR;
    CHECK_OK(commit_rows(table), &err);
    stage(table, 2)->started_at -= 25 * MICROS_PER_HOUR;
    assert_int_equal(commit_rows(table), STATUS_CONFLICT);
    CHECK_CONTAINS(err.text, "maximum write age");
    close_table(table);
    check_table(1, 1);
}

static void rivals_move_on_and_prune(void)
{
    rival_loads();
    for (int i = 0; i < 2; i++)
        set_members(json_object());
    assert_int_equal(unlink("t/metadata/v1.metadata.json") | unlink("t/metadata/v2.metadata.json") |
                         unlink("t/metadata/v3.metadata.json"),
                     0);
}

TEST(winning_a_pruned_version_is_not_a_commit)
{
    struct iceberg *table = open_table();
    stage(table, 1);
    faults(table)->before_version = rivals_move_on_and_prune;
    assert_int_equal(commit_rows(table), STATUS_RETRY);
    check_hint("4");
    CHECK_OK(commit_rows(table), &err);
    close_table(table);
    check_table(101, 2);
}

TEST(a_lost_creation_race_joins_the_winner)
{
    void (*const rivals[])(void) = {rival_loads, rivals_move_on_and_prune};
    for (size_t i = 0; i < ARRAY_LEN(rivals); i++) {
        struct faulty_store *faulty = new_store();
        faulty->before_version = rivals[i];
        struct iceberg *table = open_over(faulty, 1);
        assert_false(table->lake.warehouse.created);
        close_table(table);
        check_table(100, 1);
        assert_int_equal(scratch_remove("t"), 0);
    }
    struct faulty_store *faulty = new_store();
    faulty->fault = VERSION_ANSWER_LOST;
    struct iceberg *table = open_over(faulty, 2);
    assert_true(table->lake.warehouse.created && table->lake.warehouse.made_by_firn);
    check_hint("1");
    close_table(table);
}

TEST(a_table_that_was_made_again_is_not_written_to)
{
    struct iceberg *table = open_table();
    assert_int_equal(scratch_remove("t"), 0);
    close_table(open_table());
    assert_int_equal(commit_offsets(table, OFFSET_NONE, 0), STATUS_FATAL);
    CHECK_CONTAINS(err.text, "another table has taken its place");
    close_table(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_lost_race_is_retried_and_leaves_nothing_behind),
        SCRATCH_TEST(an_unknown_outcome_is_published_once),
        SCRATCH_TEST(nothing_is_deleted_after_an_unknown_outcome),
        SCRATCH_TEST(any_one_failing_call_loses_and_repeats_nothing),
        SCRATCH_TEST(offsets_fence_off_a_stale_writer),
        SCRATCH_TEST(a_rollback_stops_commits_until_a_reset),
        SCRATCH_TEST(a_reset_of_one_partition_takes_the_others_back_with_the_rows),
        SCRATCH_TEST(offsets_outlive_the_expiry_of_their_snapshot),
        SCRATCH_TEST(files_past_the_maximum_write_age_are_not_committed),
        SCRATCH_TEST(winning_a_pruned_version_is_not_a_commit),
        SCRATCH_TEST(a_lost_creation_race_joins_the_winner),
        SCRATCH_TEST(a_table_that_was_made_again_is_not_written_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
