#include "warehouse/bigquery/load/load.h"

#include "base/number.h"
#include "base/thread.h"
#include "formats/avro/container.h"
#include "warehouse/bigquery/load/avro.h"
#include "warehouse/bigquery/load/job.h"
#include "warehouse/bigquery/load/spool.h"
#include "warehouse/bigquery/schema.h"

enum { BLOCK_BYTES = 1 << 20 };

struct load {
    struct bigquery *table;
    pthread_mutex_t lock; /* Guards `staged`, and `file` while it is written. */
    VEC(struct spool) staged;
    struct temp_file file; /* Once it is whole, it takes the place of the spools. */
    struct load_job job;
};

struct load_writer {
    struct writer writer;
    struct load *load;
    struct spool spool;
    size_t flushed_bytes;
};

static enum status writer_append(struct writer *writer, const struct row *row, struct error *err)
{
    return spool_add(&((struct load_writer *)writer)->spool, row, err);
}

static size_t writer_size(const struct writer *writer)
{
    const struct load_writer *self = (const struct load_writer *)writer;
    return self->flushed_bytes + self->spool.file.size + self->spool.block.len;
}

static enum status writer_flush(struct writer *writer, struct error *err)
{
    struct load_writer *self = (struct load_writer *)writer;
    enum status status = spool_finish(&self->spool, err);
    if (status != STATUS_OK || !self->spool.columns)
        return status;
    pthread_mutex_lock(&self->load->lock);
    vec_push(&self->load->staged, self->spool);
    pthread_mutex_unlock(&self->load->lock);
    self->flushed_bytes += self->spool.file.size;
    self->spool = (struct spool){0};
    return STATUS_OK;
}

static void writer_free(struct writer *writer)
{
    spool_release(&((struct load_writer *)writer)->spool);
    free(writer);
}

struct writer *load_writer_new(struct load *load)
{
    static const struct writer_ops ops = {writer_append, writer_size, writer_flush, writer_free};
    struct load_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct load_writer){.writer.ops = &ops, .load = load};
    return &writer->writer;
}

/* One thread's part in writing the file: one spool. */
struct part {
    struct load *load;
    const struct spool *spool;
    const struct field *columns;
    const char *schema;
    struct container_writer container;

    struct thread thread;
    struct encoder *encoder;
    struct buf records;
    size_t record_count;
    enum status status;
    struct error err;
};

static enum status write_block(struct part *part, struct error *err)
{
    struct buf block = BUF_INIT;
    part->container.out = &block;
    container_add_block(&part->container, buf_view(&part->records), part->record_count);
    part->container.out = NULL;
    part->records.len = part->record_count = 0;
    pthread_mutex_lock(&part->load->lock);
    enum status status = temp_file_append(&part->load->file, buf_view(&block), err);
    pthread_mutex_unlock(&part->load->lock);
    buf_release(&block);
    return status;
}

static enum status encode_row(void *context, const struct row *row, struct error *err)
{
    struct part *part = context;
    enum status status = encoder_add(part->encoder, row, &part->records, err);
    part->record_count++;
    return status == STATUS_OK && part->records.len >= BLOCK_BYTES ? write_block(part, err)
                                                                   : status;
}

static void *encode_spool(void *context)
{
    struct part *part = context;
    part->status = encoder_new(part->columns, part->schema, &part->encoder, &part->err);
    if (part->status == STATUS_OK)
        part->status = spool_read(part->spool, encode_row, part, &part->err);
    if (part->status == STATUS_OK && part->record_count)
        part->status = write_block(part, &part->err);
    encoder_free(part->encoder);
    buf_release(&part->records);
    return NULL;
}

static enum status write_file(struct load *load, const struct field *columns, struct error *err)
{
    char *schema = avro_schema_text(columns);
    struct buf header = BUF_INIT;
    struct container_writer container =
        container_begin(&header, &(struct container_header){schema, .codec = BLOCK_DEFLATE});
    enum status status = temp_file_append(&load->file, buf_view(&header), err);

    size_t count = status == STATUS_OK ? load->staged.count : 0;
    struct part *parts = xcalloc(load->staged.count, sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[i] =
            (struct part){load, &load->staged.items[i], columns, schema, .container = container};
        thread_start_or_run(&parts[i].thread, encode_spool, &parts[i]);
    }
    for (size_t i = 0; i < count; i++) {
        thread_join(&parts[i].thread);
        if (parts[i].status != STATUS_OK) {
            status = parts[i].status;
            *err = parts[i].err;
        }
    }
    free(parts);
    buf_release(&header);
    free(schema);
    return status;
}

static struct spooled_field staged_field(const struct load *load, uint32_t handle)
{
    struct spooled_field all = {0};
    VEC_EACH (spool, &load->staged) {
        struct spooled_field one = spool_field(spool, handle);
        all.used |= one.used;
        all.whole_digits = MAX(all.whole_digits, one.whole_digits);
        all.scale = MAX(all.scale, one.scale);
    }
    return all;
}

/* Few readers of Avro take more than 38 digits, and few values need them. BigQuery still
 * takes the narrowed field for a BIGNUMERIC, because it has more decimal places than a NUMERIC. */
static void narrow_bignumeric(struct field *field, struct spooled_field values)
{
    int scale = MAX(values.scale, bigquery_dialect.decimals[0].scale + 1);
    if (scale <= field->scale && values.whole_digits + scale <= DECIMAL_MAX_PRECISION) {
        field->precision = DECIMAL_MAX_PRECISION;
        field->scale = scale;
    }
}

/* A field as the file declares it. The root has only the columns that are used: a real table has
 * hundreds, and Avro spends a byte of each row on every one. */
static const struct field *as_written(const struct load *load, const struct field *declared,
                                      bool is_root, struct arena *arena)
{
    const struct field **children = arena_new(arena, const struct field *, declared->child_count);
    struct field *field = field_clone(arena, declared);
    field->children = children;
    field->child_count = 0;
    for (size_t i = 0; i < declared->child_count; i++)
        if (!is_root || staged_field(load, declared->children[i]->handle).used)
            children[field->child_count++] = as_written(load, declared->children[i], false, arena);
    if (field->precision > DECIMAL_MAX_PRECISION)
        narrow_bignumeric(field, staged_field(load, field->handle));
    return field;
}

static void drop_spools(struct load *load)
{
    VEC_EACH (spool, &load->staged)
        spool_release(spool);
    vec_release(&load->staged);
}

enum status load_prepare(struct load *load, struct error *err)
{
    if (!load->staged.count)
        return STATUS_OK;
    struct arena arena = ARENA_INIT;
    struct field_clash clash; /* There is none between the roots of one planner. */
    const struct field *columns = load->staged.items[0].columns;
    VEC_EACH (spool, &load->staged)
        columns = field_merge(&arena, columns, spool->columns, &clash);

    /* The rows may have taken hours to read. */
    enum status status = bigquery_refresh(load->table, err);
    if (status == STATUS_OK)
        status = bigquery_evolve(load->table, columns, err);
    if (status == STATUS_OK)
        status = write_file(load, as_written(load, columns, true, &arena), err);
    if (status == STATUS_OK)
        drop_spools(load);
    else
        temp_file_release(&load->file);
    arena_release(&arena);
    return status;
}

static void drop_rows(struct load *load)
{
    drop_spools(load);
    temp_file_release(&load->file);
    load->job = (struct load_job){0};
}

enum status load_send(struct load *load, const struct address *destination, struct error *err)
{
    load->job.destination = destination;
    enum status status =
        load->file.size ? load_job_run(load->table, &load->job, &load->file, err) : STATUS_OK;
    if (status == STATUS_OK)
        drop_rows(load);
    return status;
}

enum status load_commit(struct load *load, struct error *err)
{
    enum status status = load_prepare(load, err);
    return status == STATUS_OK ? load_send(load, &load->table->address, err) : status;
}

struct load *load_new(struct bigquery *table)
{
    struct load *load = xcalloc(1, sizeof *load);
    load->table = table;
    pthread_mutex_init(&load->lock, NULL);
    return load;
}

void load_free(struct load *load)
{
    if (!load)
        return;
    drop_rows(load);
    pthread_mutex_destroy(&load->lock);
    free(load);
}
