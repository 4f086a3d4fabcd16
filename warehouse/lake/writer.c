/* Gathers one thread's rows by partition, and brings them to the output in batches, in rounds of
 * some megabytes. A batch is large even if it has few rows. So only a few busy partitions have one
 * during a round, and the rows of any others wait packed until it ends. */
#include "warehouse/lake/writer.h"

#include "base/map.h"
#include "warehouse/lake/output.h"
#include "warehouse/lake/rewrite/packer.h"

enum {
    MAX_ROUND_BYTES = 16 << 20,
    LANES = 6,
    /* A thread starts its next round while others encode stripes of its last. */
    MAX_BATCHES = 2 * LANES + 1,
    /* A partition with this many packed rows takes over a lane that has been idle for so long. */
    BUSY_ROWS = 16,
    IDLE_ROWS = 64,
};

struct packed_row {
    size_t start, len;
};

/* A partition that has had rows in this round. */
struct gathered {
    struct partition_key key;
    bool has_lane;   /* Its rows go straight into its batch. */
    uint64_t latest; /* The number of its latest row. */
    VEC(struct packed_row) rows;
    struct output_batch *batch; /* Or NULL. */
};

struct lake_writer {
    struct writer base;
    const struct lake_target *target;
    struct lake_output *output;
    bool owns_output, has_joined;
    struct output_tools tools;

    struct output_batch batches[MAX_BATCHES];
    struct output_batch *lent; /* Or NULL. */
    size_t max_batch_weight;

    size_t round_bytes, round_limit;
    size_t waiting_bytes; /* Those of the round that the output has not had. */
    struct arena round;
    VEC(struct gathered *) gathered;
    struct map by_key;
    struct gathered *lanes[LANES];
    uint64_t rows;
    struct packer *packer;
    struct buf packed;

    /* One of each for a field of the spec. Sources are looked up at the first row. */
    const struct field **sources;
    enum type *types;
    struct cell *values;
    struct buf key; /* The values, as bytes. */
    struct arena scratch;
};

static enum status find_sources(struct lake_writer *writer, const struct field *columns,
                                struct error *err)
{
    const struct partition_spec *spec = &writer->target->spec;
    for (size_t i = 0; i < spec->count; i++) {
        writer->sources[i] = field_at(columns, view_of(spec->fields[i].source));
        if (!writer->sources[i])
            return fail(err, STATUS_FATAL,
                        "the table is partitioned by '%s', but has no such column",
                        spec->fields[i].source);
        writer->types[i] = partition_type(&spec->fields[i], writer->sources[i]);
    }
    return STATUS_OK;
}

static void add_to_key(struct buf *key, enum type type, const struct cell *value)
{
    buf_add(key, &value->size, sizeof value->size);
    if (cell_is_null(value))
        return;
    if (type_has_bytes(type))
        buf_add_view(key, cell_view(value));
    else if (type == TYPE_DECIMAL)
        buf_add(key, value->decimal, sizeof *value->decimal);
    else
        buf_add(key, &value->integer, sizeof value->integer);
}

static struct gathered *partition_of(struct lake_writer *writer, const struct row *row)
{
    const struct partition_spec *spec = &writer->target->spec;
    writer->key.len = 0;
    arena_reset(&writer->scratch);
    for (size_t i = 0; i < spec->count; i++) {
        const struct field *source = writer->sources[i];
        writer->values[i] = partition_apply(&spec->fields[i], source, row_find(row, source->handle),
                                            &writer->scratch);
        add_to_key(&writer->key, writer->types[i], &writer->values[i]);
    }
    struct view key = buf_view(&writer->key);
    if (writer->gathered.count && view_equal(writer->gathered.items[0]->key.bytes, key))
        return writer->gathered.items[0];

    struct gathered *partition = map_get(&writer->by_key, key);
    if (!partition) {
        partition = arena_new(&writer->round, struct gathered, 1);
        partition->key = partition_key_copy(
            &writer->round, &(struct partition_key){writer->values, writer->types, key},
            spec->count);
        partition->has_lane = writer->gathered.count < LANES;
        if (partition->has_lane)
            writer->lanes[writer->gathered.count] = partition;
        map_put(&writer->by_key, key, partition);
        vec_push(&writer->gathered, partition);
    }
    return partition;
}

static struct output_batch *start_batch(struct lake_writer *writer)
{
    struct output_batch *batch = lake_output_take(writer->output, writer->batches, MAX_BATCHES,
                                                  writer->round_limit / 2 * 3, &writer->tools);
    row_batch_clear(&batch->rows);
    /* Each field of each batch in turn might hold a whole round. */
    size_t kept = 0;
    for (size_t i = 0; i < MAX_BATCHES; i++)
        kept += writer->batches[i].rows.capacity;
    if (kept > 4 * writer->round_limit)
        row_batch_release(&batch->rows);
    return batch;
}

static enum status end_batch(struct lake_writer *writer, struct gathered *partition,
                             struct error *err)
{
    struct output_batch *batch = partition->batch;
    if (!batch)
        return STATUS_OK;
    partition->batch = NULL;
    writer->waiting_bytes -= batch->rows.weight;
    row_batch_seal(&batch->rows);
    return lake_output_add(writer->output, &partition->key, batch, &writer->tools, err);
}

static enum status add_to_batch(struct lake_writer *writer, struct gathered *partition,
                                const struct row *row, struct error *err)
{
    if (!partition->batch)
        partition->batch = start_batch(writer);
    struct row_batch *rows = &partition->batch->rows;
    size_t before = rows->weight;
    row_batch_add(rows, row);
    writer->round_bytes += rows->weight - before;
    writer->waiting_bytes += rows->weight - before;
    return rows->weight >= writer->max_batch_weight ? end_batch(writer, partition, err) : STATUS_OK;
}

static void forget_round(struct lake_writer *writer)
{
    VEC_EACH (partition, &writer->gathered)
        vec_release(&(*partition)->rows);
    map_release(&writer->by_key, NULL);
    arena_reset(&writer->round);
    writer->gathered.count = writer->packed.len = writer->round_bytes = writer->waiting_bytes = 0;
}

static enum status unpack_rows(struct lake_writer *writer, struct gathered *partition,
                               struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < partition->rows.count && status == STATUS_OK; i++) {
        struct packed_row at = partition->rows.items[i];
        struct row row =
            *packer_unpack(writer->packer, (struct view){writer->packed.data + at.start, at.len});
        row.text = buf_view(&writer->packed);
        writer->waiting_bytes -= at.len;
        status = add_to_batch(writer, partition, &row, err);
    }
    partition->rows.count = 0;
    return status;
}

/* Goes on after a failure, since a batch that the output has not had could never be taken again. */
static enum status end_round(struct lake_writer *writer, struct error *err)
{
    enum status status = STATUS_OK;
    VEC_EACH (partition, &writer->gathered) {
        if (status == STATUS_OK)
            status = unpack_rows(writer, *partition, err);
        enum status ended = end_batch(writer, *partition, err);
        status = status == STATUS_OK ? ended : status;
    }
    forget_round(writer);
    return status;
}

/* In input that is in order of time, the partitions of the next hour replace those of the last. */
static enum status seek_lane(struct lake_writer *writer, struct gathered *partition,
                             struct error *err)
{
    for (size_t i = 0; i < LANES; i++) {
        struct gathered *idle = writer->lanes[i];
        if (writer->rows - idle->latest < IDLE_ROWS)
            continue;
        idle->has_lane = false;
        partition->has_lane = true;
        writer->lanes[i] = partition;
        enum status status = end_batch(writer, idle, err);
        return status == STATUS_OK ? unpack_rows(writer, partition, err) : status;
    }
    return STATUS_OK;
}

static enum status pack_row(struct lake_writer *writer, struct gathered *partition,
                            const struct row *row, struct error *err)
{
    struct view packed = packer_pack(writer->packer, row);
    vec_push(&partition->rows, (struct packed_row){writer->packed.len, packed.len});
    buf_add_view(&writer->packed, packed);
    writer->round_bytes += packed.len + sizeof *partition;
    writer->waiting_bytes += packed.len;
    return partition->rows.count >= BUSY_ROWS ? seek_lane(writer, partition, err) : STATUS_OK;
}

static enum status join(struct lake_writer *writer, const struct field *columns, struct error *err)
{
    if (likely(writer->has_joined))
        return STATUS_OK;
    writer->has_joined = true;
    lake_output_join(writer->output);
    return find_sources(writer, columns, err);
}

static enum status append(struct writer *base, const struct row *row, struct error *err)
{
    struct lake_writer *writer = (struct lake_writer *)base;
    enum status status = join(writer, row->columns, err);
    if (status != STATUS_OK)
        return status;
    struct gathered *partition = partition_of(writer, row);
    partition->latest = ++writer->rows;
    status = partition->has_lane ? add_to_batch(writer, partition, row, err)
                                 : pack_row(writer, partition, row, err);
    return status == STATUS_OK && writer->round_bytes >= writer->round_limit
               ? end_round(writer, err)
               : status;
}

size_t lake_writer_batch_weight(const struct writer *writer)
{
    const struct lake_writer *lender = (const struct lake_writer *)writer;
    return MIN(lender->max_batch_weight, lender->round_limit / 2);
}

enum status lake_writer_lend_batch(struct writer *writer, const struct field *columns,
                                   struct row_batch **out, struct error *err)
{
    struct lake_writer *lender = (struct lake_writer *)writer;
    enum status status = join(lender, columns, err);
    if (status == STATUS_OK)
        status = end_round(lender, err);
    if (!lender->lent)
        lender->lent = start_batch(lender);
    *out = &lender->lent->rows;
    return status;
}

static bool is_in_every_row(const struct vector *vector)
{
    return !vector->parent ||
           (!vector->notes.gaps.count && vector->notes.next_slot == vector->parent->notes.slots &&
            is_in_every_row(vector->parent));
}

/* Works out the partition of every stored value of the sources, as if they stood in rows. */
static bool has_one_partition(struct lake_writer *writer, const struct row_batch *batch)
{
    size_t count = writer->target->spec.count;
    size_t *places = arena_new(&writer->round, size_t, count);
    struct cell *cells = arena_new(&writer->round, struct cell, count);
    for (bool has_more = true; has_more && writer->gathered.count <= 1;) {
        has_more = false;
        for (size_t i = 0; i < count; i++) {
            uint32_t handle = writer->sources[i]->handle;
            const struct vector *source =
                handle < batch->by_handle.count ? batch->by_handle.items[handle] : NULL;
            if (!source || places[i] == source->plain.len)
                continue;
            if (!is_in_every_row(source) || !vector_read_value(source, &places[i], &cells[i]))
                return false;
            has_more |= places[i] < source->plain.len;
        }
        partition_of(writer, &(struct row){batch->columns, cells, .cell_count = count});
    }
    return writer->gathered.count == 1;
}

enum status lake_writer_take_batch(struct writer *writer, bool *is_taken, struct error *err)
{
    struct lake_writer *lender = (struct lake_writer *)writer;
    struct row_batch *batch = &lender->lent->rows;
    if (!batch->rows)
        row_batch_clear(batch);
    *is_taken = has_one_partition(lender, batch);
    if (*is_taken && batch->rows) {
        lender->gathered.items[0]->batch = lender->lent;
        lender->waiting_bytes += batch->weight;
        lender->lent = NULL;
    }
    return end_round(lender, err);
}

static size_t size(const struct writer *base)
{
    /* Rows that wait count as about what they will be encoded to. */
    enum { USUAL_SHRINKAGE = 4 };
    const struct lake_writer *writer = (const struct lake_writer *)base;
    return writer->tools.encoded_bytes + writer->waiting_bytes / USUAL_SHRINKAGE;
}

static enum status flush(struct writer *base, struct error *err)
{
    struct lake_writer *writer = (struct lake_writer *)base;
    if (!writer->has_joined)
        return STATUS_OK;
    enum status status = end_round(writer, err);
    if (status != STATUS_OK)
        return status;
    writer->has_joined = false;
    buf_release(&writer->packed);
    metrics_spool_release(writer->tools.spool);
    writer->tools.spool = metrics_spool_new();
    return lake_output_leave(writer->output, err);
}

static void free_writer(struct writer *base)
{
    struct lake_writer *writer = (struct lake_writer *)base;
    if (writer->owns_output)
        lake_output_free(writer->output);
    output_tools_release(&writer->tools);
    for (size_t i = 0; i < MAX_BATCHES; i++)
        row_batch_release(&writer->batches[i].rows);
    forget_round(writer);
    arena_release(&writer->round);
    vec_release(&writer->gathered);
    packer_free(writer->packer);
    buf_release(&writer->packed);
    buf_release(&writer->key);
    arena_release(&writer->scratch);
    free(writer->sources);
    free(writer->types);
    free(writer->values);
    free(writer);
}

/* Row groups and files end only between batches, so small ones need small batches. */
static size_t max_batch_weight(const struct lake_target *target)
{
    size_t group_bytes = target->parquet.row_group_bytes;
    size_t smallest = group_bytes ? MIN(group_bytes, target->file_bytes) : target->file_bytes;
    return smallest / 8;
}

struct writer *lake_writer_of(struct lake_output *output, size_t memory_bytes)
{
    static const struct writer_ops ops = {append, size, flush, free_writer};
    const struct lake_target *target = lake_output_target(output);
    size_t round_limit = MIN(memory_bytes / 6, MAX_ROUND_BYTES);
    lake_output_allow(output, memory_bytes - 2 * round_limit); /* This round and the last. */
    struct lake_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct lake_writer){
        .base = {&ops},
        .target = target,
        .output = output,
        .tools = output_tools_new(target),
        .max_batch_weight = max_batch_weight(target),
        .round_limit = round_limit,
        .packer = packer_new(),
        .sources = xcalloc(target->spec.count, sizeof *writer->sources),
        .types = xcalloc(target->spec.count, sizeof *writer->types),
        .values = xcalloc(target->spec.count, sizeof *writer->values),
    };
    return &writer->base;
}

struct writer *lake_writer_new(const struct lake_target *target, size_t memory_bytes)
{
    struct lake_output *output = lake_output_new(target, false);
    struct lake_writer *writer = (struct lake_writer *)lake_writer_of(output, memory_bytes);
    writer->owns_output = true;
    lake_output_allow(output, writer->round_limit); /* No other thread holds up its last round. */
    return &writer->base;
}
