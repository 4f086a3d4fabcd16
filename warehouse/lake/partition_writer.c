#include "warehouse/lake/partition_writer.h"

#include "base/clock.h"
#include "base/uuid.h"
#include "formats/parquet/file_writer.h"

enum { WRITE_BYTES = 256 * 1024 };

struct partition_writer {
    const struct lake_target *target;
    struct arena arena;
    struct partition_key key;

    /* The open file: all or none of these are NULL. */
    struct data_file *file;
    struct file_writer *layout;
    struct upload *upload;
    struct buf unwritten;
};

static struct cell *copy_values(struct arena *arena, const struct cell *values,
                                const enum type *types, size_t count)
{
    struct cell *copies = arena_new(arena, struct cell, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = cell_copy(arena, types[i], &values[i]);
    return copies;
}

struct partition_key partition_key_copy(struct arena *arena, const struct partition_key *key,
                                        size_t count)
{
    return (struct partition_key){copy_values(arena, key->values, key->types, count),
                                  arena_copy(arena, key->types, count * sizeof *key->types),
                                  arena_view(arena, key->bytes)};
}

struct partition_writer *partition_writer_new(const struct lake_target *target,
                                              const struct partition_key *key)
{
    struct partition_writer *partition = xcalloc(1, sizeof *partition);
    partition->target = target;
    partition->key = partition_key_copy(&partition->arena, key, target->spec.count);
    return partition;
}

void partition_writer_free(struct partition_writer *partition)
{
    if (partition->upload)
        partition->upload->ops->abandon(partition->upload);
    if (partition->file)
        data_file_free(partition->file);
    file_writer_free(partition->layout);
    buf_release(&partition->unwritten);
    arena_release(&partition->arena);
    free(partition);
}

static enum status open_file(struct partition_writer *partition, const struct field *columns,
                             struct error *err)
{
    const struct lake_target *target = partition->target;
    struct data_file *file = xcalloc(1, sizeof *file);
    struct uuid uuid = uuid_random();
    const char *name = arena_printf(&file->arena, "%s.parquet", uuid.text);
    file->key = target->name_file ? target->name_file(target->table, name, &file->arena)
                                  : arena_printf(&file->arena, "data/%s", name);
    file->started_at = clock_now();
    file->partition_values =
        copy_values(&file->arena, partition->key.values, partition->key.types, target->spec.count);

    struct upload *upload;
    enum status status = target->store->ops->upload(target->store, file->key, &upload, err);
    if (status != STATUS_OK) {
        data_file_free(file);
        return status;
    }
    partition->file = file;
    partition->upload = upload;
    partition->layout = file_writer_new(columns, &partition->unwritten);
    return STATUS_OK;
}

static enum status write_out(struct partition_writer *partition, struct error *err)
{
    struct upload *upload = partition->upload;
    enum status status = upload->ops->write(upload, buf_view(&partition->unwritten), err);
    partition->unwritten.len = 0;
    return status;
}

static enum status close_file(struct partition_writer *partition, struct metrics_spool *spool,
                              struct error *err)
{
    const struct lake_target *target = partition->target;
    struct data_file *file = partition->file;
    const struct field *committed;
    enum status status =
        target->evolve(target->owner, file_writer_columns(partition->layout), &committed, err);
    if (status != STATUS_OK)
        return status;

    struct arena scratch = ARENA_INIT;
    struct file_summary summary =
        file_writer_finish(partition->layout, committed, &scratch, &partition->unwritten);
    file->size_bytes = (int64_t)file_writer_size(partition->layout);
    file->row_count = summary.row_count;
    data_file_set_columns(file, committed);
    data_file_set_metrics(file, summary.metrics, summary.metric_count);
    metrics_spool_offer(spool, file);
    file->row_group_offsets = arena_copy(&file->arena, summary.row_group_offsets,
                                         summary.row_group_count * sizeof(int64_t));
    file->row_group_count = summary.row_group_count;
    arena_release(&scratch);
    status = write_out(partition, err);
    if (status != STATUS_OK)
        return status;

    status = partition->upload->ops->finish(partition->upload, err);
    partition->upload = NULL;
    if (status != STATUS_OK)
        return status;
    target->stage(target->owner, file);
    file_writer_free(partition->layout);
    partition->file = NULL;
    partition->layout = NULL;
    return STATUS_OK;
}

enum status partition_writer_add(struct partition_writer *partition, struct row_group *group,
                                 struct metrics_spool *spool, struct error *err)
{
    const struct field *columns = row_group_columns(group);
    enum status status = STATUS_OK;
    /* A file has one schema. */
    if (partition->file && file_writer_columns(partition->layout) != columns)
        status = close_file(partition, spool, err);
    if (status == STATUS_OK && !partition->file)
        status = open_file(partition, columns, err);
    if (status != STATUS_OK)
        return status;

    for (size_t i = 0; i < columns->child_count; i++)
        data_file_count_rows(partition->file, columns->children[i],
                             row_group_rows_with(group, columns->children[i]));
    buf_reserve(&partition->unwritten, 2 * WRITE_BYTES);
    for (bool more = true; more && status == STATUS_OK;) {
        more = file_writer_add_chunk(partition->layout, group, &partition->unwritten);
        if (!more || partition->unwritten.len >= WRITE_BYTES)
            status = write_out(partition, err);
    }
    if (status == STATUS_OK && partition_writer_size(partition) >= partition->target->file_bytes)
        status = close_file(partition, spool, err);
    buf_release(&partition->unwritten);
    return status;
}

size_t partition_writer_size(const struct partition_writer *partition)
{
    return partition->file ? file_writer_size(partition->layout) : 0;
}

enum status partition_writer_finish(struct partition_writer *partition, struct metrics_spool *spool,
                                    struct error *err)
{
    return partition->file ? close_file(partition, spool, err) : STATUS_OK;
}
