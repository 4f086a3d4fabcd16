/* Two transactions that are open at once on one lake table, in each format. */
#include "base/json_members.h"
#include "tests/unit/faulty_store.h"
#include "tests/unit/fields.h"
#include "tests/unit/scratch.h"
#include "warehouse/delta/delta.h"
#include "warehouse/iceberg/iceberg.h"
#include "warehouse/lake/lake.h"
#include "warehouse/replay.h"

static struct error err;
static struct arena arena;
static struct faulty_store *store;
static struct warehouse *table;

static void open_partitioned(bool is_delta, const char *partition_by)
{
    struct table_options options = {
        .where = "t",
        .access = TABLE_WRITE,
        .retry = {1, 1},
        .partition_by = partition_by,
        .cluster_by = "none",
        .columns = STRUCT("", FIELD("id", TYPE_INT64, )),
    };
    struct store *real;
    CHECK_OK(store_open("t", &real, &err), &err);
    store = faulty_store_new(real);
    CHECK_OK((is_delta ? delta_open : iceberg_open)(&store->store, &options, &table, &err), &err);
}

static void open_table(bool is_delta)
{
    open_partitioned(is_delta, "none");
}

static void remove_table(void)
{
    table->ops->close(table);
    arena_release(&arena);
    assert_int_equal(scratch_remove("t"), 0);
}

/* Begins a transaction, and stages the one row {column: value}. The column may be new. */
static struct transaction *begin_with_row(const char *column, int64_t value)
{
    struct transaction *transaction;
    CHECK_OK(table->ops->begin(table, &(struct transaction_options){0}, &transaction, &err), &err);
    const struct field *columns = field_with_handles(
        &arena, field_copy(&arena, STRUCT("", FIELD(column, TYPE_INT64, ))), &(uint32_t){0});
    struct cell cell = {columns->children[0]->handle, .integer = value};
    struct row row = {columns, &cell, .cell_count = 1};
    struct writer *writer = transaction_writer_new(transaction, 1 << 20);
    CHECK_OK(writer->ops->append(writer, &row, &err), &err);
    CHECK_OK(writer->ops->flush(writer, &err), &err);
    return transaction;
}

static enum status commit(struct transaction *transaction)
{
    return transaction_commit(transaction, &(struct commit){.operation = "load"}, &err);
}

static bool add_values(void *sum, struct view text)
{
    json_t *row = json_loadb(text.data, text.len, 0, NULL);
    const char *column;
    json_t *value;
    json_object_foreach (row, column, value)
        *(int64_t *)sum += json_integer_value(value);
    json_decref(row);
    return true;
}

/* Of all values in the table's files. */
static void check_sum(int64_t want)
{
    int64_t sum = 0;
    struct scan_request request = {.limit = -1, .emit = add_values, .context = &sum};
    CHECK_OK(table->ops->scan(table, &request, &err), &err);
    assert_int_equal(sum, want);
}

TEST(a_commit_needs_every_writer_to_be_flushed)
{
    open_table(false);
    struct transaction *transaction = begin_with_row("id", 1);
    const struct field *columns = field_with_handles(
        &arena, field_copy(&arena, STRUCT("", FIELD("id", TYPE_INT64, ))), &(uint32_t){0});
    struct cell cell = {columns->children[0]->handle, .integer = 10};
    struct writer *writer = transaction_writer_new(transaction, 1 << 20);
    CHECK_OK(writer->ops->append(writer, &(struct row){columns, &cell, .cell_count = 1}, &err),
             &err);
    assert_int_equal(commit(transaction), STATUS_FATAL);
    check_sum(0);
    CHECK_OK(writer->ops->flush(writer, &err), &err);
    CHECK_OK(commit(transaction), &err);
    transaction_free(transaction);
    check_sum(11);
    remove_table();
}

static enum status refuse_upload(struct store *ignored, const char *key, struct upload **out,
                                 struct error *failure)
{
    (void)ignored, (void)key, (void)out;
    return faulty_failure(failure);
}

/* A pool goes on with earlier chunks after a later one has failed. */
TEST(a_failed_writer_does_not_run_out_of_batches)
{
    open_partitioned(false, "id");
    struct store_ops ops = *store->store.ops;
    ops.upload = refuse_upload;
    store->store.ops = &ops;
    struct transaction *transaction;
    CHECK_OK(table->ops->begin(table, &(struct transaction_options){0}, &transaction, &err), &err);
    const struct field *columns = field_with_handles(
        &arena, field_copy(&arena, STRUCT("", FIELD("id", TYPE_INT64, ))), &(uint32_t){0});
    struct writer *writer = transaction_writer_new(transaction, 1 << 14);
    for (int i = 0, failures = 0; failures < 20; i++) {
        struct cell cell = {columns->children[0]->handle, .integer = i % 6};
        struct row row = {columns, &cell, .cell_count = 1};
        failures += writer->ops->append(writer, &row, &err) != STATUS_OK;
    }
    assert_int_equal(writer->ops->flush(writer, &err), STATUS_RETRY);
    assert_int_not_equal(commit(transaction), STATUS_OK);
    transaction_free(transaction);
    check_sum(0);
    remove_table();
}

TEST(each_publishes_only_its_own_rows)
{
    for (int is_delta = 0; is_delta < 2; is_delta++) {
        open_table(is_delta);
        struct transaction *first = begin_with_row("a", 1), *second = begin_with_row("b", 10);
        struct transaction *dropped = begin_with_row("id", 100);
        check_sum(0);
        CHECK_OK(commit(second), &err);
        transaction_free(second);
        check_sum(10);
        transaction_free(dropped);
        CHECK_OK(commit(first), &err); /* Its file has the columns from before "b" was added. */
        transaction_free(first);
        check_sum(11);
        remove_table();
    }
}

TEST(earlier_schemas_are_freed_although_a_transaction_is_always_open)
{
    for (int is_delta = 0; is_delta < 2; is_delta++) {
        open_table(is_delta);
        const struct lake *lake = (struct lake *)table;
        struct transaction *open = begin_with_row("a", 1);
        for (char column[] = "b"; *column <= 'e'; ++*column) {
            struct transaction *next = begin_with_row(column, 1);
            CHECK_OK(commit(open), &err);
            transaction_free(open);
            open = next;
            struct arena one_copy = ARENA_INIT;
            field_copy(&one_copy, lake->columns);
            assert_int_equal(lake->schemas.used, one_copy.used);
            arena_release(&one_copy);
        }
        CHECK_OK(commit(open), &err);
        transaction_free(open);
        assert_null(lake->retired.schemas.block);
        check_sum(5);
        remove_table();
    }
}

TEST(an_unknown_outcome_is_settled_after_another_commit)
{
    for (int is_delta = 0; is_delta < 2; is_delta++) {
        for (enum version_fault fault = VERSION_LOST; fault <= VERSION_LATE; fault++) {
            open_table(is_delta);
            struct transaction *first = begin_with_row("id", 1), *second = begin_with_row("id", 10);
            store->fault = fault;
            assert_int_equal(commit(first), STATUS_RETRY);
            CHECK_OK(commit(second), &err);
            transaction_free(second);
            CHECK_OK(commit(first), &err);
            transaction_free(first);
            check_sum(11);
            remove_table();
        }
    }
}

TEST(only_one_advances_an_offset)
{
    for (int is_delta = 0; is_delta < 2; is_delta++) {
        open_table(is_delta);
        struct transaction *first = begin_with_row("id", 1), *second = begin_with_row("id", 10);
        struct commit run = {"run", &(struct advance){{"a", 0}, OFFSET_NONE, 1},
                             .advance_count = 1};
        CHECK_OK(transaction_commit(first, &run, &err), &err);
        assert_int_equal(transaction_commit(second, &run, &err), STATUS_CONFLICT);
        transaction_free(second);
        transaction_free(first);
        check_sum(1);
        remove_table();
    }
}

struct swap {
    const char *from, *to; /* As JSON. */
};

static enum status swap_checkpoint(void *context, json_t *checkpoint, struct error *error)
{
    const struct swap *swap = context;
    char *text = json_text(checkpoint);
    bool is_expected = !strcmp(text, swap->from);
    free(text);
    json_object_clear(checkpoint);
    json_object_update_new(checkpoint, json_loads(swap->to, 0, NULL));
    error_set(error, "it has moved");
    return is_expected ? STATUS_OK : STATUS_CONFLICT;
}

static enum status commit_swap(int64_t value, const char *from, const char *to)
{
    struct transaction *transaction = begin_with_row("id", value);
    struct commit run = {"run", .checkpoint = {"s:a.b", swap_checkpoint, &(struct swap){from, to}},
                         .topics = &(struct topic_state){"s:a.b", .event_time = value},
                         .topic_count = 1};
    enum status status = transaction_commit(transaction, &run, &err);
    transaction_free(transaction);
    return status;
}

static void check_checkpoint(const char *want, int64_t watermark)
{
    json_t *checkpoint;
    bool rolled_back;
    CHECK_OK(table->ops->checkpoint(table, "s:a.b", &checkpoint, &rolled_back, &err), &err);
    char *text = json_take_text(checkpoint);
    assert_string_equal(text, want);
    assert_false(rolled_back);
    free(text);
    struct stream_progress progress;
    CHECK_OK(table->replay->stream(table, &progress, &err), &err);
    assert_int_equal(progress.time, watermark);
}

TEST(a_checkpoint_moves_with_its_rows)
{
    const char *longer =
        "{\"0\":\"17@49590338271490256608559692538361571095921575989136588898\",\"é\":[1,null]}";
    const char *shorter = "{\"n\":7}";
    for (int is_delta = 0; is_delta < 2; is_delta++) {
        open_table(is_delta);
        check_checkpoint("{}", 0);
        CHECK_OK(commit_swap(1, "{}", longer), &err);
        assert_int_equal(commit_swap(10, "{}", shorter), STATUS_CONFLICT);
        check_checkpoint(longer, 1);
        CHECK_OK(commit_swap(100, longer, shorter), &err);
        check_checkpoint(shorter, 100);
        check_sum(101);
        remove_table();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_commit_needs_every_writer_to_be_flushed),
        SCRATCH_TEST(a_failed_writer_does_not_run_out_of_batches),
        SCRATCH_TEST(each_publishes_only_its_own_rows),
        SCRATCH_TEST(earlier_schemas_are_freed_although_a_transaction_is_always_open),
        SCRATCH_TEST(an_unknown_outcome_is_settled_after_another_commit),
        SCRATCH_TEST(only_one_advances_an_offset),
        SCRATCH_TEST(a_checkpoint_moves_with_its_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
