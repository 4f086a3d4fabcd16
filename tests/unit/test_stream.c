/* The stream's loop, between a source and a table that are in memory. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "loader/stream/stream.h"
#include "tests/unit/enriched.h"
#include "tests/unit/memory_source.h"
#include "tests/unit/memory_warehouse.h"

/* Counts failed events. Only those that were flushed are stored. */
struct counting_sink {
    struct sink sink;
    int added, stored;
    int capacity; /* If not 0, an event beyond it makes the sink fail, and lose all that it holds.
                   */
    atomic_int calls;
};

static struct error err;
static struct arena arena;
static struct settings settings;
static struct memory_source source;
static struct memory_warehouse table;
static struct counting_sink failed;
static struct load_stats totals;
static uint64_t seed;
static atomic_int reads_seen; /* For the commit's thread. */

static enum status add_failed(struct sink *sink, struct view event, struct error *problem)
{
    (void)sink, (void)event;
    bool is_full = failed.capacity && failed.added == failed.capacity;
    failed.added = is_full ? 0 : failed.added + 1;
    failed.calls++;
    return is_full ? fail(problem, STATUS_FATAL, "the sink is full") : STATUS_OK;
}

static enum status flush_failed(struct sink *sink, struct error *problem)
{
    (void)sink, (void)problem;
    failed.stored += failed.added;
    failed.added = 0;
    return STATUS_OK;
}

static void discard_failed(struct sink *sink)
{
    (void)sink;
    failed.added = 0;
}

static int set_up(void **state)
{
    (void)state;
    static const struct sink_ops sink_ops = {
        .add = add_failed, .flush = flush_failed, .discard = discard_failed};
    static const char *const quick[] = {"windowing=1h", "retries.transientErrors.delay=0s",
                                        "retries.transientErrors.attempts=1000"};
    source = (struct memory_source){.source.ops = &memory_source_ops};
    table =
        (struct memory_warehouse){.warehouse = {.ops = &memory_warehouse_ops, .name = "memory"}};
    reads_seen = 0;
    failed = (struct counting_sink){.sink = {&sink_ops, "memory"}};
    settings = (struct settings){0};
    return (int)settings_load(&settings, NULL, quick, ARRAY_LEN(quick), &err);
}

static int tear_down(void **state)
{
    (void)state;
    memory_close(&table.warehouse);
    memory_source_close(&source.source);
    settings_release(&settings);
    arena_release(&arena);
    return 0;
}

/* A message with the enriched events from `first` up to `end`. */
static void add_message(int first, int end)
{
    vec_push(&source.messages, enriched_events(&arena, first, end));
}

static void add_messages(int count)
{
    for (int id = 0; id < count; id++)
        add_message(id, id + 1);
}

static enum status run(void)
{
    struct supervisor supervisor = {&settings, .gives_up = true};
    struct job job = {.config = {
                          .warehouse = &table.warehouse,
                          .sink = &failed.sink,
                          .columns = &settings.columns,
                          .transform.max_event_bytes = (size_t)settings.max_event_bytes,
                          .max_failed = NO_FAILURE_LIMIT,
                          .retry.attempts = 1,
                          .threads = 1,
                          .is_stream = true,
                      }};
    job.pipeline = pipeline_new(&job.config);
    enum status status = stream_run(&source.source, true, &job, &supervisor, &err);
    pipeline_free(job.pipeline);
    totals = job.result.stats;
    result_release(&job.result);
    return status;
}

static void check_rows(int count)
{
    assert_int_equal(table.rows.count, count);
    for (size_t i = 0; i < table.rows.count; i++)
        assert_int_equal(table.rows.items[i], i);
}

TEST(a_window_lasts_until_the_source_has_caught_up)
{
    add_messages(5);
    vec_push(&source.messages, "no event");
    vec_push(&source.messages, "");
    CHECK_OK(run(), &err);
    check_rows(5);
    assert_true(table.commits == 1 && source.finishes == 1 && table.offset == 7);
    assert_true(failed.stored == 1 && totals.failed == 1 && totals.empty == 1);
}

TEST(a_full_window_ends_only_between_messages)
{
    table.warehouse.window_bytes = 2;
    add_message(0, 5);
    add_message(5, 10);
    CHECK_OK(run(), &err);
    check_rows(10);
    assert_int_equal(table.commits, 2);
}

TEST(a_table_without_positions_gets_a_large_message_in_parts)
{
    static struct warehouse_ops ops;
    ops = memory_warehouse_ops;
    ops.positions = NULL;
    table.warehouse.ops = &ops;
    settings.batch_bytes = 8;
    add_message(0, 10);
    add_message(10, 11);
    CHECK_OK(run(), &err);
    check_rows(11);
    /* Four rows, four, the last two with the message's position, and the next message. */
    assert_true(table.commits == 4 && source.finishes == 2);
}

static enum status reassign_at_third_read(struct memory_source *memory, struct source_state *state,
                                          struct error *problem)
{
    (void)problem;
    state->must_seek = memory->reads == 3;
    return STATUS_OK;
}

TEST(a_reassignment_commits_the_window_first)
{
    source.before_read = reassign_at_third_read;
    add_messages(5);
    CHECK_OK(run(), &err);
    check_rows(5);
    assert_true(source.seeks == 2 && table.commits == 2 && source.reads == 6);
}

static enum status let_a_rival_commit_first(struct memory_warehouse *memory, struct error *problem)
{
    (void)problem;
    for (; memory->offset < 3; memory->offset++)
        vec_push(&memory->rows, memory->offset);
    return STATUS_OK;
}

TEST(after_a_conflict_it_reads_on_from_the_tables_offset)
{
    table.before_commit = let_a_rival_commit_first;
    add_messages(5);
    CHECK_OK(run(), &err);
    check_rows(5);
    assert_true(totals.loaded == 2 && source.finishes == 1);
}

static enum status deny_commit(struct memory_warehouse *memory, struct error *problem)
{
    (void)memory;
    return fail(problem, STATUS_SETUP, "denied");
}

TEST(a_window_that_is_not_committed_is_never_finished)
{
    table.before_commit = deny_commit;
    add_messages(5);
    assert_int_equal(run(), STATUS_SETUP);
    assert_true(table.rows.count == 0 && source.finishes == 0);
}

static enum status count_read(struct memory_source *memory, struct source_state *state,
                              struct error *problem)
{
    (void)state, (void)problem;
    reads_seen = memory->reads;
    return STATUS_OK;
}

/* With windows of two events, the first commit lasts until the second window is full. */
static enum status await_fourth_read(struct memory_warehouse *memory, struct error *problem)
{
    (void)problem;
    while (reads_seen < 4)
        clock_sleep(100);
    if (memory->attempts == 1) {
        clock_sleep(20 * MICROS_PER_MILLI);
        assert_int_equal(reads_seen, 4);
    }
    return STATUS_OK;
}

TEST(two_windows_share_the_memory)
{
    settings.batch_bytes = 4;
    source.before_read = count_read;
    table.before_commit = await_fourth_read;
    add_messages(8);
    CHECK_OK(run(), &err);
    check_rows(8);
    assert_true(table.commits == 4 && source.seeks == 1);
}

static enum status fail_fourth_read(struct memory_source *memory, struct source_state *state,
                                    struct error *problem)
{
    count_read(memory, state, problem);
    return memory->reads == 4 ? fail(problem, STATUS_FATAL, "unreadable") : STATUS_OK;
}

TEST(a_fault_of_the_open_window_lets_the_commit_before_it_finish)
{
    table.warehouse.window_bytes = 2;
    source.before_read = fail_fourth_read;
    table.before_commit = await_fourth_read;
    add_messages(8);
    assert_int_equal(run(), STATUS_FATAL);
    check_rows(2);
    assert_true(source.finishes == 1 && totals.loaded == 2);
}

static void await_failed_events(int count)
{
    while (failed.calls < count)
        clock_sleep(100);
}

static enum status refuse_the_row(struct memory_warehouse *memory, struct error *problem)
{
    const struct committer *committer = memory->commit->committer;
    enum status status =
        committer->refuse(committer->context, &(struct row_error){.cause = "refused"}, problem);
    await_failed_events(2);
    return status;
}

static enum status read_on_after_the_refusal(struct memory_source *memory,
                                             struct source_state *state, struct error *problem)
{
    (void)state, (void)problem;
    await_failed_events(memory->reads - 1);
    return STATUS_OK;
}

TEST(a_window_is_not_finished_if_the_next_made_the_sink_lose_its_refused_row)
{
    table.warehouse.refuses_rows = true;
    table.warehouse.window_bytes = 1;
    table.before_commit = refuse_the_row;
    source.before_read = read_on_after_the_refusal;
    failed.capacity = 1;
    add_messages(1);
    vec_push(&source.messages, "no event");
    assert_int_equal(run(), STATUS_FATAL);
    assert_true(failed.stored == 0 && source.finishes == 0);
}

static enum status disturb_read(struct memory_source *memory, struct source_state *state,
                                struct error *problem)
{
    (void)memory;
    state->must_seek |= next_random(&seed) % 8 == 0;
    return next_random(&seed) % 8 ? STATUS_OK : fail(problem, STATUS_RETRY, "injected fault");
}

static enum status disturb_commit(struct memory_warehouse *memory, struct error *problem)
{
    return memory->attempts % 4 ? STATUS_OK : fail(problem, STATUS_RETRY, "injected fault");
}

TEST(faults_and_reassignments_neither_lose_nor_repeat_an_event)
{
    source.before_read = disturb_read;
    table.before_commit = disturb_commit;
    table.warehouse.window_bytes = 4;
    for (int id = 0; id < 90; id += 3)
        add_message(id, id + 3);
    CHECK_OK(run(), &err);
    check_rows(90);
    assert_true(totals.loaded == 90 && table.attempts > table.commits && source.seeks > 5);
}

#define STREAM_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_window_lasts_until_the_source_has_caught_up),
        STREAM_TEST(a_full_window_ends_only_between_messages),
        STREAM_TEST(a_table_without_positions_gets_a_large_message_in_parts),
        STREAM_TEST(a_reassignment_commits_the_window_first),
        STREAM_TEST(after_a_conflict_it_reads_on_from_the_tables_offset),
        STREAM_TEST(a_window_that_is_not_committed_is_never_finished),
        STREAM_TEST(two_windows_share_the_memory),
        STREAM_TEST(a_fault_of_the_open_window_lets_the_commit_before_it_finish),
        STREAM_TEST(a_window_is_not_finished_if_the_next_made_the_sink_lose_its_refused_row),
        STREAM_TEST(faults_and_reassignments_neither_lose_nor_repeat_an_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
