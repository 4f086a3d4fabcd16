#include "base/clock.h"
#include "loader/pipeline/pool.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>

enum { PRODUCERS = 40, NEVER = -1 };

struct run;

/* Each of its chunks has one event, whose position counts the chunks of all producers. */
struct counter {
    struct producer base;
    struct run *run;
    int64_t next, end;
    atomic_bool is_in_use;
};

struct run {
    struct counter counters[PRODUCERS];
    int64_t total;
    int64_t unreadable, refused; /* Positions, or NEVER. */
    int64_t admitted;
    _Atomic int64_t processed, freed, read, most_ahead;
    atomic_bool has_overlapped, is_out_of_order;
};

static enum status read_one(struct producer *producer, size_t worker, struct chunk *chunk,
                            bool *is_last, struct error *err)
{
    struct counter *counter = (struct counter *)producer;
    struct run *run = counter->run;
    (void)worker;
    if (atomic_exchange(&counter->is_in_use, true))
        run->has_overlapped = true;
    if (producer == &run->counters[0].base)
        clock_sleep(200); /* So that later producers get ahead. */
    int64_t position = counter->next++, ahead = ++run->read - run->processed;
    run->most_ahead = MAX(run->most_ahead, ahead);
    chunk_add(chunk, (struct chunk_event){.origin.position = position});
    *is_last = counter->next == counter->end;
    counter->is_in_use = false;
    return position == run->unreadable ? fail(err, STATUS_SETUP, "unreadable") : STATUS_OK;
}

static enum status admit(struct producer *producer, struct chunk *chunk, struct error *err)
{
    struct run *run = ((struct counter *)producer)->run;
    (void)err;
    if (chunk->events.items[0].origin.position != run->admitted++)
        run->is_out_of_order = true;
    return STATUS_OK;
}

static void count_free(struct producer *producer)
{
    ((struct counter *)producer)->run->freed++;
}

static enum status process(void *context, size_t worker, const struct chunk *chunk, uint64_t first,
                           struct error *err)
{
    struct run *run = context;
    (void)worker, (void)first;
    run->processed++;
    return chunk->events.items[0].origin.position == run->refused
               ? fail(err, STATUS_FATAL, "refused")
               : STATUS_OK;
}

/* The first producer has the positions 0 to 49, and the second 50 to 99. */
static enum status run_all(struct run *run, size_t workers, bool admits)
{
    const struct producer_ops ops = {read_one, admits ? admit : NULL, count_free};
    struct pool *pool = pool_new(workers, process, run);
    struct error err;
    enum status status = STATUS_OK;
    int64_t submitted = 0;
    for (; submitted < PRODUCERS && status == STATUS_OK; submitted++) {
        struct counter *counter = &run->counters[submitted];
        *counter = (struct counter){.base.ops = &ops, .run = run, .next = run->total};
        counter->end = run->total += submitted % 4 < 2 ? 50 : 1;
        status = pool_submit_producer(pool, &counter->base, &err);
    }
    if (status == STATUS_OK)
        status = pool_drain(pool, &err);
    assert_int_equal(run->freed, submitted);
    assert_false(run->has_overlapped || run->is_out_of_order);
    pool_free(pool);
    return status;
}

TEST(each_chunk_is_processed_once_and_few_are_read_ahead)
{
    for (size_t workers = 1; workers <= 4; workers++) {
        for (int admits = 0; admits < 2; admits++) {
            struct run run = {.unreadable = NEVER, .refused = NEVER};
            assert_int_equal(run_all(&run, workers, admits), STATUS_OK);
            assert_int_equal(run.processed, run.total);
            assert_int_equal(run.admitted, admits ? run.total : 0);
            assert_in_range(run.most_ahead, 1, admits ? 18 * workers : workers);
        }
    }
}

TEST(the_earliest_failure_is_reported_although_a_later_one_comes_first)
{
    for (size_t workers = 1; workers <= 4; workers++) {
        for (int admits = 0; admits < 2; admits++) {
            struct run reading = {.unreadable = 49, .refused = 50};
            assert_int_equal(run_all(&reading, workers, admits), STATUS_SETUP);
            struct run processing = {.unreadable = 50, .refused = 49};
            assert_int_equal(run_all(&processing, workers, admits), STATUS_FATAL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_chunk_is_processed_once_and_few_are_read_ahead),
        cmocka_unit_test(the_earliest_failure_is_reported_although_a_later_one_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
