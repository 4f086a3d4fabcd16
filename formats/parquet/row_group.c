#include "formats/parquet/row_group.h"

#include <assert.h>
#include <stdatomic.h>

/* Keeps the slots of every list, and the values of every page, well within 31 bits. */
#define MAX_WEIGHT (UINT64_C(1) << 33)

struct node {
    const struct field *field;
    struct node *parent; /* NULL for a column. */
    struct node *first_child, *next_sibling;
    size_t memory, size; /* What the row group's totals have of it. */
    struct levels levels;
    struct column_writer column; /* All zeros unless it is a leaf. */
};

struct node_entry {
    uint32_t handle;
    struct node *node;
};

/* Some leaves, and its own nodes for the structs and lists above them. */
struct stripe {
    struct page_tools tools;
    struct levels root;
    VEC(struct node_entry) nodes; /* In the order of their handles. */
    VEC(struct node *) cut;      /* The leaves within lists that have ended a page in this batch. */
    size_t leaves, memory, size; /* What the row group's totals do not have yet. */
};

struct row_group {
    const struct field *columns;
    size_t rows;
    uint64_t weight;
    atomic_size_t leaves, memory, size;
    struct stripe *stripes[STRIPE_COUNT]; /* NULL until it is needed. */
    enum codec codec;
    struct column_writer *finished;
};

struct row_group *row_group_new(void)
{
    return xcalloc(1, sizeof(struct row_group));
}

static void free_stripe(struct stripe *stripe)
{
    VEC_EACH (entry, &stripe->nodes) {
        levels_release(&entry->node->levels);
        column_release(&entry->node->column);
        free(entry->node);
    }
    levels_release(&stripe->root);
    vec_release(&stripe->nodes);
    vec_release(&stripe->cut);
    level_cache_release(&stripe->tools.levels);
    free(stripe);
}

void row_group_free(struct row_group *group)
{
    for (size_t i = 0; group && i < STRIPE_COUNT; i++)
        if (group->stripes[i])
            free_stripe(group->stripes[i]);
    free(group);
}

static bool relaxes(const struct field *old, const struct field *new)
{
    if (old == new)
        return false;
    for (size_t i = 0; i < old->child_count; i++)
        if (relaxes(old->children[i], new->children[i]))
            return true;
    return old->required != new->required;
}

bool row_group_admit(struct row_group *group, struct row_batch *batch)
{
    if (group->columns && (group->weight > MAX_WEIGHT || relaxes(group->columns, batch->columns)))
        return false;
    group->columns = batch->columns;
    batch->first_row = group->rows;
    group->rows += batch->rows;
    group->weight += batch->weight;
    return true;
}

static bool has_path(const struct node *node, struct view path)
{
    struct view name = view_of(node->field->name);
    if (!node->parent || path.len <= name.len)
        return !node->parent && view_equal(path, name);
    size_t dot = path.len - name.len - 1;
    return path.data[dot] == '.' && view_equal(view_after(path, dot + 1), name) &&
           has_path(node->parent, view_head(path, dot));
}

static void init_column(struct node *node, const struct parquet_options *options)
{
    column_init(&node->column, node->field);
    node->column.bounds.length = options->bound_length;
    for (size_t i = 0; i < options->bloom_count && node->field->type != TYPE_BOOLEAN; i++)
        if (has_path(node, view_of(options->blooms[i].column)))
            node->column.bloom.option = &options->blooms[i];
}

/* Where the field's node is among the stripe's, or belongs. */
static size_t place_of(const struct stripe *stripe, const struct field *field)
{
    size_t low = 0, high = stripe->nodes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stripe->nodes.items[middle].handle < field->handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct node *find_node(const struct stripe *stripe, const struct field *field)
{
    size_t place = place_of(stripe, field);
    bool found = place < stripe->nodes.count && stripe->nodes.items[place].handle == field->handle;
    return found ? stripe->nodes.items[place].node : NULL;
}

static struct node *new_node(struct stripe *stripe, const struct field *field, struct node *parent)
{
    struct node *node = xcalloc(1, sizeof *node);
    node->field = field;
    node->parent = parent;
    if (parent) {
        node->next_sibling = parent->first_child;
        parent->first_child = node;
    }
    levels_init(&node->levels, parent ? &parent->levels : &stripe->root, !field->required,
                parquet_middle_name(field) != NULL);
    stripe->leaves += field_is_leaf(field);
    if (field_is_leaf(field))
        init_column(node, &stripe->tools.writer->options);

    size_t place = place_of(stripe, field);
    vec_reserve(&stripe->nodes, 1);
    struct node_entry *entry = stripe->nodes.items + place;
    memmove(entry + 1, entry, (stripe->nodes.count++ - place) * sizeof *entry);
    *entry = (struct node_entry){field->handle, node};
    return node;
}

/* The vector's field as `columns` have it, which may be nullable where the vector's own is not. */
static const struct field *field_among(const struct field *columns, const struct vector *vector)
{
    return vector->parent ? field_among(columns, vector->parent)->children[vector->position]
                          : columns;
}

static struct node *node_of(struct stripe *stripe, const struct row_batch *batch,
                            const struct vector *vector)
{
    struct node *node = find_node(stripe, vector->field);
    if (node)
        return node;
    const struct vector *above = vector->parent;
    return new_node(stripe, field_among(batch->columns, vector),
                    above->parent ? find_node(stripe, above->field) : NULL);
}

static void measure(struct stripe *stripe, struct node *node)
{
    size_t memory = sizeof *node + levels_memory(&node->levels) + column_memory(&node->column);
    size_t size = column_size(&node->column, stripe->tools.writer);
    stripe->memory += memory - node->memory;
    stripe->size += size - node->size;
    node->memory = memory;
    node->size = size;
}

static struct stripe *enter_stripe(struct row_group *group, size_t number,
                                   struct page_writer *pages)
{
    if (!group->stripes[number]) {
        group->stripes[number] = xcalloc(1, sizeof(struct stripe));
        group->memory += sizeof(struct stripe);
    }
    group->stripes[number]->tools.writer = pages;
    return group->stripes[number];
}

static void leave_stripe(struct row_group *group, struct stripe *stripe)
{
    group->memory += stripe->memory;
    group->size += stripe->size;
    group->leaves += stripe->leaves;
    stripe->leaves = stripe->memory = stripe->size = 0;
}

/* Within a list, levels take long to encode. Siblings share that work if their pages end at the
 * same rows (page_levels.h). */
static void cut_siblings(struct stripe *stripe, const struct node *leaf)
{
    for (struct node *node = leaf->parent->first_child; node; node = node->next_sibling) {
        column_cut_early(&node->column, &node->levels, &stripe->tools);
        measure(stripe, node);
    }
}

static void add_values(struct stripe *stripe, struct node *leaf, const struct vector *vector)
{
    struct picks picks = vector->picks ? *vector->picks : (struct picks){0};
    column_add(&leaf->column,
               &(struct column_values){buf_view(&vector->plain), picks.items, picks.count,
                                       leaf->levels.filled, stripe->root.notes.slots});
    if (column_work_off(&leaf->column, &leaf->levels, &stripe->tools) && leaf->levels.repetition)
        vec_push(&stripe->cut, leaf);
}

void row_group_encode(struct row_group *group, size_t number, const struct row_batch *batch,
                      struct page_writer *pages)
{
    struct stripe *stripe = enter_stripe(group, number, pages);
    stripe->root.batch_slot = (uint32_t)batch->first_row;
    stripe->root.notes.slots = (uint32_t)(batch->first_row + batch->rows);
    VEC_EACH (each, &batch->stripes[number]) {
        const struct vector *vector = *each;
        struct node *node = node_of(stripe, batch, vector);
        levels_add_batch(&node->levels, &vector->notes);
        if (vector->plain.len)
            add_values(stripe, node, vector);
        measure(stripe, node);
    }
    VEC_EACH (leaf, &stripe->cut)
        cut_siblings(stripe, *leaf);
    stripe->cut.count = 0;
    leave_stripe(group, stripe);
}

static void finish_field(struct stripe *stripe, uint64_t stripe_bit, const struct field *column,
                         const struct field *field, struct node *parent)
{
    bool is_leaf = field_is_leaf(field);
    if (field->is_unstored || (is_leaf && stripe_of_leaf(column, field) != stripe_bit))
        return;
    struct node *node = find_node(stripe, field);
    if (!node)
        node = new_node(stripe, field, parent);
    if (is_leaf)
        column_finish(&node->column, &node->levels, &stripe->tools);
    for (size_t i = 0; i < field->child_count; i++)
        finish_field(stripe, stripe_bit, column, field->children[i], node);
    levels_release(&node->levels);
    measure(stripe, node);
}

void row_group_finish_stripe(struct row_group *group, size_t number, struct page_writer *pages)
{
    struct stripe *stripe = enter_stripe(group, number, pages);
    stripe->root.notes.slots = (uint32_t)group->rows;
    uint64_t bit = UINT64_C(1) << number;
    for (size_t i = 0; i < group->columns->child_count; i++) {
        const struct field *column = group->columns->children[i];
        if (stripes_of_column(column) & bit)
            finish_field(stripe, bit, column, column, NULL);
    }
    leave_stripe(group, stripe);
    if (number == 0)
        group->codec = page_writer_codec(pages);
}

void row_group_add(struct row_group *group, struct row_batch *batch, struct page_writer *pages)
{
    row_batch_seal(batch);
    bool is_admitted = row_group_admit(group, batch);
    assert(is_admitted);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        row_group_encode(group, i, batch, pages);
    row_batch_clear(batch);
}

void row_group_finish(struct row_group *group, struct page_writer *pages)
{
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        row_group_finish_stripe(group, i, pages);
}

size_t row_group_rows(const struct row_group *group)
{
    return group->rows;
}

const struct field *row_group_columns(const struct row_group *group)
{
    return group->columns;
}

size_t row_group_leaves(const struct row_group *group)
{
    return group->leaves;
}

size_t row_group_memory(const struct row_group *group)
{
    return group->memory;
}

size_t row_group_size(const struct row_group *group)
{
    return group->size;
}

size_t row_group_rows_with(const struct row_group *group, const struct field *column)
{
    const struct node *node =
        find_node(group->stripes[__builtin_ctzll(stripes_of_column(column))], column);
    return node ? node->levels.filled : 0;
}

struct finished_chunk row_group_finish_leaf(struct row_group *group,
                                            const struct field *const *path, size_t depth,
                                            struct buf *out)
{
    if (group->finished) {
        column_release(group->finished);
        *group->finished = (struct column_writer){0};
    }
    const struct field *leaf = path[depth - 1];
    struct stripe *stripe = group->stripes[__builtin_ctzll(stripe_of_leaf(path[0], leaf))];
    group->finished = &find_node(stripe, leaf)->column;
    return (struct finished_chunk){group->finished, column_put(group->finished, out), group->codec};
}
