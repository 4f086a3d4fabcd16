/* A table in memory, with the offset of one shard. Of each row it keeps only the txn_id. */
#ifndef TESTS_UNIT_MEMORY_WAREHOUSE_H
#define TESTS_UNIT_MEMORY_WAREHOUSE_H
#include "transform/atomic.h"
#include "warehouse/warehouse.h"

struct ids {
    VEC_MEMBERS(int64_t);
};

struct memory_warehouse {
    struct warehouse warehouse;
    struct ids rows;
    int64_t offset;
    int attempts, commits;
    const struct commit *commit; /* During an attempt. */
    /* Called before each attempt at a commit, which it may fail. */
    enum status (*before_commit)(struct memory_warehouse *table, struct error *err);
};

struct memory_transaction {
    struct transaction transaction;
    struct memory_warehouse *table;
    struct ids staged;
};

struct memory_writer {
    struct writer writer;
    struct memory_transaction *owner;
    struct ids rows;
};

static void ids_move(struct ids *to, struct ids *from)
{
    VEC_EACH (id, from)
        vec_push(to, *id);
    vec_release(from);
}

static enum status memory_append(struct writer *writer, const struct row *row, struct error *err)
{
    (void)err;
    const struct cell *id = row_find(row, field_child(row->columns, "txn_id")->handle);
    vec_push(&((struct memory_writer *)writer)->rows, id->integer);
    return STATUS_OK;
}

/* A row counts as one byte. */
static size_t memory_size(const struct writer *writer)
{
    return ((const struct memory_writer *)writer)->rows.count;
}

static enum status memory_flush(struct writer *base, struct error *err)
{
    (void)err;
    struct memory_writer *writer = (struct memory_writer *)base;
    ids_move(&writer->owner->staged, &writer->rows);
    return STATUS_OK;
}

static void memory_writer_free(struct writer *writer)
{
    vec_release(&((struct memory_writer *)writer)->rows);
    free(writer);
}

static struct writer *memory_writer_new(struct transaction *transaction, size_t memory_bytes)
{
    (void)memory_bytes;
    static const struct writer_ops ops = {memory_append, memory_size, memory_flush,
                                          memory_writer_free};
    struct memory_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct memory_writer){{&ops}, .owner = (struct memory_transaction *)transaction};
    return &writer->writer;
}

static enum status memory_columns(struct warehouse *warehouse, struct arena *arena,
                                  const struct field **out, struct error *err)
{
    (void)warehouse, (void)err;
    *out = atomic_columns(arena);
    return STATUS_OK;
}

static enum status memory_positions(struct warehouse *warehouse, const struct strings *topics,
                                    struct positions *out, bool *rolled_back, struct error *err)
{
    (void)err;
    *rolled_back = false;
    out->count = 0;
    vec_push(out, (struct position){{topics->items[0], 0},
                                    ((struct memory_warehouse *)warehouse)->offset});
    return STATUS_OK;
}

static enum status memory_commit(struct transaction *base, const struct commit *commit,
                                 struct error *err)
{
    struct memory_transaction *transaction = (struct memory_transaction *)base;
    struct memory_warehouse *table = transaction->table;
    table->attempts++;
    table->commit = commit;
    enum status status = table->before_commit ? table->before_commit(table, err) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    if (commit->advance_count && commit->advances[0].from != table->offset)
        return fail(err, STATUS_CONFLICT, "the table has another offset");
    if (commit->advance_count)
        table->offset = commit->advances[0].to;
    table->commits++;
    ids_move(&table->rows, &transaction->staged);
    return STATUS_OK;
}

static void memory_transaction_free(struct transaction *transaction)
{
    vec_release(&((struct memory_transaction *)transaction)->staged);
    free(transaction);
}

static enum status memory_begin(struct warehouse *warehouse,
                                const struct transaction_options *options, struct transaction **out,
                                struct error *err)
{
    (void)options, (void)err;
    static const struct transaction_ops ops = {memory_writer_new, memory_commit,
                                               memory_transaction_free};
    struct memory_transaction *transaction = xcalloc(1, sizeof *transaction);
    transaction->transaction.ops = &ops;
    transaction->table = (struct memory_warehouse *)warehouse;
    *out = &transaction->transaction;
    return STATUS_OK;
}

static void memory_close(struct warehouse *warehouse)
{
    vec_release(&((struct memory_warehouse *)warehouse)->rows);
}

static const struct warehouse_ops memory_warehouse_ops = {
    .columns = memory_columns,
    .positions = memory_positions,
    .begin = memory_begin,
    .close = memory_close,
};
#endif
