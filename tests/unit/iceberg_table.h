/* An Iceberg table in the folder "t", over a faulty store, and ways to look at it. */
#ifndef TESTS_UNIT_ICEBERG_TABLE_H
#define TESTS_UNIT_ICEBERG_TABLE_H
#include "base/clock.h"
#include "tests/unit/faulty_store.h"
#include "tests/unit/fields.h"
#include "tests/unit/scratch.h"
#include "warehouse/iceberg/iceberg.h"
#include "warehouse/iceberg/table.h"
#include "warehouse/lake/commit.h"
#include "warehouse/lake/methods.h"

static struct error err;

static inline struct iceberg *open_over(struct faulty_store *faulty, int attempts)
{
    struct table_options options = {
        .where = "t",
        .access = TABLE_WRITE,
        .retry = {1, attempts},
        .partition_by = "none",
        .columns = STRUCT("", FIELD("id", TYPE_INT64, REQUIRED)),
    };
    struct warehouse *warehouse;
    CHECK_OK(iceberg_open(&faulty->store, &options, &warehouse, &err), &err);
    return (struct iceberg *)warehouse;
}

static inline struct faulty_store *new_store(void)
{
    struct store *real;
    CHECK_OK(store_open("t", &real, &err), &err);
    return faulty_store_new(real);
}

/* It does not retry. */
static inline struct iceberg *open_table(void)
{
    return open_over(new_store(), 1);
}

static inline void close_table(struct iceberg *table)
{
    table->lake.warehouse.ops->close(&table->lake.warehouse);
}

static inline struct faulty_store *faults(struct iceberg *table)
{
    return (struct faulty_store *)table->lake.store;
}

/* Stages a stand-in for a Parquet file, as data/<rows>. */
static inline struct data_file *stage(struct iceberg *table, int rows)
{
    struct data_file *file = xcalloc(1, sizeof *file);
    struct store *real = faults(table)->real;
    file->key = arena_printf(&file->arena, "data/%d", rows);
    file->row_count = rows;
    file->started_at = clock_now();
    CHECK_OK(real->ops->create(real, file->key, VIEW(""), &err), &err);
    table->lake.target.stage(table, file);
    return file;
}

static inline enum status commit_rows(struct iceberg *table)
{
    return lake_commit_rows(&table->lake.warehouse, &(struct commit){.operation = "load"}, &err);
}

/* Moves partition 0 of the topic "a.1". */
static inline enum status commit_offsets(struct iceberg *table, int64_t from, int64_t to)
{
    struct commit commit = {"run", &(struct advance){{"a.1", 0}, from, to}, 1, .resets = false};
    return lake_commit_rows(&table->lake.warehouse, &commit, &err);
}

/* As a new process sees it, and with every live file in place. */
static inline void check_table(int rows, int commits)
{
    struct iceberg *table = open_table();
    struct live_files files = {0};
    json_t *report;
    CHECK_OK(lake_describe(&table->lake.warehouse, &report, &err), &err);
    assert_int_equal(member_number(report, "rows", -1), rows);
    assert_int_equal(member_number(report, "commits", -1), commits);
    CHECK_OK(lake_files(&table->lake, &(struct file_query){0}, &files, &err), &err);
    VEC_EACH (file, &files)
        assert_int_equal(access(uri_local_path(file->path), F_OK), 0);
    live_files_release(&files);
    json_decref(report);
    close_table(table);
}

/* Commits new top-level members of the metadata, as another engine might. Takes them over. */
static inline void set_members(json_t *members)
{
    struct iceberg *other = open_table();
    bool unsure = false;
    json_t *next = metadata_next(other->metadata);
    json_object_update_new(next, xcheck(members));
    CHECK_OK(table_try(other, next, &unsure, &err), &err);
    close_table(other);
}
#endif
