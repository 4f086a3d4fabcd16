#include "formats/parquet/row_batch.h"

#include "base/number.h"
#include "formats/parquet/plain.h"
#include "formats/parquet/schema_writer.h"

enum input {
    INPUT_BYTES,
    INPUT_WORD, /* Integers and doubles. */
    INPUT_BOOLEAN,
    INPUT_STRUCT,
    INPUT_LIST, /* Or a map. */
    INPUT_FLOAT,
    INPUT_DECIMAL,
    INPUT_FIXED,
};

/* As a vector's `next_slot`, it differs from every slot. So a vector's first value takes the same
 * slow path as a value after a gap. */
#define UNUSED UINT32_MAX

enum { KNOWN_STRUCTS = 1024 };

struct known_struct {
    uint64_t identity;
    uint32_t slot, weight;
};

/* Each stripe works out the levels of a column's structs and lists for itself. That is slow for a
 * list, so its leaves stay together. A struct may hold nearly all of an event, so it is spread. */
static uint32_t stripe_count(const struct field *column)
{
    return column->type == TYPE_STRUCT ? 8 : 1;
}

static uint64_t nth_stripe(const struct field *column, uint32_t n)
{
    /* Columns of equal size have evenly spaced handles, which must not all give one stripe. */
    uint32_t first = column->handle * UINT32_C(0x9E3779B1) >> 26;
    return UINT64_C(1) << (first + n % stripe_count(column)) % STRIPE_COUNT;
}

uint64_t stripes_of_column(const struct field *column)
{
    uint64_t stripes = 0;
    for (uint32_t n = 0; n < stripe_count(column); n++)
        stripes |= nth_stripe(column, n);
    return stripes;
}

uint64_t stripe_of_leaf(const struct field *column, const struct field *leaf)
{
    return nth_stripe(column, leaf->handle);
}

static enum input input_of(const struct field *field)
{
    if (!field_is_leaf(field))
        return field->type == TYPE_STRUCT ? INPUT_STRUCT : INPUT_LIST;
    if (field->type == TYPE_DECIMAL)
        return INPUT_DECIMAL;
    if (type_has_bytes(field->type))
        return parquet_stored_type(field).width ? INPUT_FIXED : INPUT_BYTES;
    if (field->type == TYPE_BOOLEAN)
        return INPUT_BOOLEAN;
    return field->type == TYPE_FLOAT ? INPUT_FLOAT : INPUT_WORD;
}

static struct vector *new_vector(struct vector *parent, const struct field *field,
                                 uint32_t position)
{
    /* Adding a value then touches one cache line of the vector, not two. */
    enum { LINE = 64, SIZE = (sizeof(struct vector) + LINE - 1) / LINE * LINE };
    struct vector *vector = xcheck(aligned_alloc(LINE, SIZE));
    *vector = (struct vector){
        .parent = parent,
        .input = input_of(field),
        .width = field_is_leaf(field) ? (uint8_t)parquet_stored_type(field).width : 0,
        .is_element = parent->input == INPUT_LIST && position == 0,
        .notes.next_slot = UNUSED,
        .field = field,
        .position = position,
    };
    const struct vector *column = vector;
    while (column->parent->parent)
        column = column->parent;
    if (!field->is_unstored)
        vector->stripes = field_is_leaf(field) ? stripe_of_leaf(column->field, field)
                                               : stripes_of_column(column->field);
    return vector;
}

static struct vector *need_vector(struct vectors *by_handle, const struct field *group,
                                  struct vector *parent, uint32_t handle)
{
    while (by_handle->count <= handle)
        vec_push(by_handle, NULL);
    if (!by_handle->items[handle]) {
        uint32_t position = 0;
        while (group->children[position]->handle != handle)
            position++;
        by_handle->items[handle] = new_vector(parent, group->children[position], position);
    }
    return by_handle->items[handle];
}

/* Makes a vector for every field that the cells within one struct or list use. */
static COLD void need_vectors(struct vectors *by_handle, const struct field *group,
                              struct vector *parent, const struct cell *cells, size_t count)
{
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        struct vector *vector = need_vector(by_handle, group, parent, cell->handle);
        if (!field_is_leaf(vector->field) && !cell_is_null(cell)) {
            need_vectors(by_handle, group->children[vector->position], vector, cell + 1,
                         cell->size);
            cell += cell->size;
        }
    }
}

static void skip_to(struct row_batch *batch, struct vector *vector, uint32_t slot)
{
    if (vector->notes.next_slot == UNUSED) {
        vector->notes.next_slot = 0;
        vec_push(&batch->used, vector);
    }
    notes_skip_to(&vector->notes, slot);
}

static void add_rare_value(struct vector *leaf, const struct cell *cell)
{
    struct stored_type type = parquet_stored_type(leaf->field);
    char bytes[16];
    if (leaf->input == INPUT_FLOAT) {
        plain_add(&leaf->plain, &(float){(float)cell->real}, sizeof(float));
    } else if (leaf->input == INPUT_FIXED) {
        plain_add(&leaf->plain, cell->bytes, type.width);
    } else if (type.physical == PHYSICAL_FIXED) {
        decimal_to_bytes(*cell->decimal, bytes);
        plain_add(&leaf->plain, bytes + sizeof bytes - type.width, type.width);
    } else {
        plain_add_bits(&leaf->plain, (int64_t)*cell->decimal, type.width);
    }
}

struct vector *row_batch_use(struct row_batch *batch, struct vector *parent,
                             const struct field *field)
{
    const struct field *group = parent->parent ? parent->field : batch->columns;
    struct vector *vector = need_vector(&batch->by_handle, group, parent, field->handle);
    skip_to(batch, vector, 0);
    return vector;
}

void vector_add_value(struct vector *leaf, const struct cell *cell)
{
    if (leaf->input == INPUT_BYTES)
        plain_add_string(&leaf->plain, cell_view(cell), false);
    else if (leaf->input == INPUT_WORD)
        plain_add_bits(&leaf->plain, cell->integer, leaf->width);
    else if (leaf->input == INPUT_BOOLEAN)
        plain_add_bits(&leaf->plain, cell->integer != 0, 1);
    else
        add_rare_value(leaf, cell);
}

bool vector_read_value(const struct vector *leaf, size_t *at, struct cell *out)
{
    uint32_t width = parquet_stored_type(leaf->field).width;
    struct view value = plain_at(leaf->plain.data + *at, width);
    *at += plain_size(leaf->plain.data + *at, width);
    *out = (struct cell){.handle = leaf->field->handle};
    if (type_has_bytes(leaf->field->type)) {
        out->size = (uint32_t)value.len;
        out->bytes = value.data;
    } else {
        memcpy(&out->integer, value.data, MIN(value.len, sizeof out->integer));
        out->integer = width == sizeof(int32_t) ? (int32_t)out->integer : out->integer;
    }
    return leaf->input != INPUT_FLOAT && leaf->input != INPUT_DECIMAL;
}

/* Returns the slot in which the struct's contents are stored. It is a new one unless the batch has
 * had the same identity. */
static uint32_t recognise(struct row_batch *batch, const struct vector *group,
                          const struct cell *cell)
{
    if (!batch->known)
        batch->known = xcalloc(KNOWN_STRUCTS, sizeof *batch->known);
    struct known_struct *known = &batch->known[cell->identity % KNOWN_STRUCTS];
    if (known->identity != cell->identity) {
        *known = (struct known_struct){cell->identity, group->notes.slots, 0};
        return known->slot;
    }
    if (!known->weight)
        for (size_t i = 1; i <= cell->size; i++)
            known->weight += cell[i].size + 1; /* CELL_NULL adds nothing. */
    batch->weight += known->weight;
    return known->slot;
}

/* Returns how many of the cells within the struct need not be added. */
static ALWAYS_INLINE size_t open_struct(struct row_batch *batch, struct vector *group,
                                        const struct cell *cell)
{
    uint32_t slot = cell->identity ? recognise(batch, group, cell) : group->notes.slots;
    bool is_new = slot == group->notes.slots;
    if (!is_new && !group->picks) {
        group->picks = &group->own_picks;
        for (uint32_t i = 0; i < group->notes.slots; i++)
            vec_push(&group->own_picks, i);
    }
    if (group->picks)
        vec_push(&group->own_picks, slot);
    group->notes.slots += is_new;
    return is_new ? 0 : cell->size;
}

/* The CPU's own prefetcher cannot follow so many vectors at once. */
static ALWAYS_INLINE void prefetch_room(const struct buf *plain)
{
    enum { AHEAD_BYTES = 128, FOR_WRITING = 1 };
    __builtin_prefetch(plain->data + plain->len + AHEAD_BYTES, FOR_WRITING);
}

void row_batch_add(struct row_batch *batch, const struct row *row)
{
    batch->columns = row->columns;
    batch->root.notes.slots = (uint32_t)++batch->rows;
    /* A string that starts within these can be copied without regard to its length. */
    uintptr_t roomy = (uintptr_t)row->text.data;
    size_t roomy_len = row->text.len - MIN(row->text.len, PLAIN_ROOM_BYTES);
    size_t weight = (row->cell_count + 1) * sizeof(int64_t);
    struct vectors by_handle = batch->by_handle;
    for (const struct cell *cell = row->cells, *end = cell + row->cell_count; cell < end; cell++) {
        if (unlikely(cell->handle >= by_handle.count || !by_handle.items[cell->handle])) {
            need_vectors(&batch->by_handle, row->columns, &batch->root, row->cells,
                         row->cell_count);
            by_handle = batch->by_handle;
        }
        struct vector *vector = by_handle.items[cell->handle];
        if (unlikely(vector->is_element)) {
            vector->parent->notes.slots++;
            if (cell_is_null(cell))
                continue;
        }
        uint32_t slot = vector->parent->notes.slots - 1;
        if (slot != vector->notes.next_slot)
            skip_to(batch, vector, slot);
        vector->notes.next_slot = slot + 1;

        if (likely(vector->input == INPUT_BYTES)) {
            weight += cell->size;
            plain_add_string(&vector->plain, cell_view(cell),
                             (uintptr_t)cell->bytes - roomy < roomy_len);
            prefetch_room(&vector->plain);
        } else if (vector->input == INPUT_WORD) {
            plain_add_bits(&vector->plain, cell->integer, vector->width);
            prefetch_room(&vector->plain);
        } else if (vector->input == INPUT_STRUCT) {
            cell += open_struct(batch, vector, cell);
        } else if (vector->input == INPUT_LIST) {
            vec_push(&vector->notes.starts, vector->notes.slots);
        } else if (vector->input == INPUT_BOOLEAN) {
            plain_add_bits(&vector->plain, cell->integer != 0, 1);
        } else {
            add_rare_value(vector, cell);
        }
    }
    batch->weight += weight;
}

/* For each of the parent's stored slots, the number of the vector's value there, or UNUSED. */
static uint32_t *number_values(const struct vector *vector)
{
    uint32_t slots = vector->parent->notes.slots, count = 0;
    uint32_t *numbers = xcalloc(slots, sizeof *numbers);
    VEC_EACH (gap, &vector->notes.gaps)
        for (uint32_t slot = gap->from; slot < gap->to; slot++)
            numbers[slot] = UNUSED;
    for (uint32_t slot = 0; slot < slots; slot++)
        numbers[slot] = numbers[slot] || slot >= vector->notes.next_slot ? UNUSED : count++;
    return numbers;
}

/* The vector lies within a repeated struct, so its notes are of the parent's stored slots. This
 * turns them into notes of the real slots. */
static void repeat_values(struct vector *vector)
{
    const struct picks *slots = vector->parent->picks;
    struct level_notes *stored = &vector->notes;
    if (!stored->gaps.count && stored->next_slot == vector->parent->notes.slots &&
        vector->input != INPUT_LIST && !vector->picks) {
        vector->picks = slots;
        stored->next_slot = (uint32_t)slots->count;
        return;
    }
    uint32_t *numbers = number_values(vector);
    struct level_notes real = {.slots = stored->slots};
    struct picks picks = {0};
    vec_push(&stored->starts, stored->slots);
    for (uint32_t slot = 0; slot < slots->count; slot++) {
        uint32_t value = numbers[slots->items[slot]];
        if (value == UNUSED)
            continue;
        notes_skip_to(&real, slot);
        real.next_slot = slot + 1;
        if (vector->input != INPUT_LIST) {
            vec_push(&picks, vector->picks ? vector->picks->items[value] : value);
            continue;
        }
        vec_push(&real.starts, (uint32_t)picks.count);
        for (uint32_t i = stored->starts.items[value]; i < stored->starts.items[value + 1]; i++)
            vec_push(&picks, i);
    }
    free(numbers);
    notes_release(stored);
    vec_release(&vector->own_picks);
    vector->notes = real;
    vector->own_picks = picks;
    vector->picks = &vector->own_picks;
}

void row_batch_seal(struct row_batch *batch)
{
    VEC_EACH (used, &batch->used)
        if ((*used)->parent->picks)
            repeat_values(*used);
    VEC_EACH (used, &batch->used) {
        struct vector *vector = *used;
        if (!vector->notes.next_slot) /* A copy by column found no value. */
            continue;
        if (vector->picks)
            vector->notes.slots = (uint32_t)vector->picks->count;
        for (uint64_t stripes = vector->stripes; stripes; stripes &= stripes - 1)
            vec_push(&batch->stripes[__builtin_ctzll(stripes)], vector);
    }
}

void row_batch_clear(struct row_batch *batch)
{
    VEC_EACH (used, &batch->used) {
        struct vector *vector = *used;
        struct level_notes *notes = &vector->notes;
        batch->capacity -= vector->capacity;
        vector->capacity = vector->plain.capacity + notes_memory(notes) +
                           vector->own_picks.capacity * sizeof(uint32_t);
        batch->capacity += vector->capacity;
        vector->plain.len = vector->own_picks.count = notes->gaps.count = notes->starts.count = 0;
        vector->picks = NULL;
        notes->slots = 0;
        notes->next_slot = UNUSED;
    }
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        batch->stripes[i].count = 0;
    if (batch->known)
        memset(batch->known, 0, KNOWN_STRUCTS * sizeof *batch->known);
    batch->rows = batch->weight = batch->used.count = 0;
}

void row_batch_release(struct row_batch *batch)
{
    VEC_EACH (vector, &batch->by_handle) {
        if (!*vector)
            continue;
        buf_release(&(*vector)->plain);
        notes_release(&(*vector)->notes);
        vec_release(&(*vector)->own_picks);
        free(*vector);
    }
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        vec_release(&batch->stripes[i]);
    vec_release(&batch->by_handle);
    vec_release(&batch->used);
    free(batch->known);
    *batch = (struct row_batch){0};
}
