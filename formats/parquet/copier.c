#include "formats/parquet/copier.h"

/* What the batch has of an entry of the dictionary that is being read. */
struct copied_entry {
    uint32_t number; /* Among the vector's values, from 1; or 0 if it is not there. */
    uint32_t size;
};

static bool require(struct copier *copier, bool condition)
{
    if (!condition)
        decoding_refuse(copier->decoding, "", "it cannot be copied by column");
    return copier->decoding->status == STATUS_OK;
}

static bool add_weight(struct copier *copier, size_t weight)
{
    copier->batch->weight += weight;
    return require(copier, copier->batch->weight <= copier->request->max_weight);
}

static void add_run(struct level_runs *runs, struct level_run run)
{
    struct level_run *last = runs->count ? vec_last(runs) : NULL;
    if (last && last->repetition == run.repetition && last->definition == run.definition)
        last->count += run.count;
    else
        vec_push(runs, run);
}

static void copy_indexed(struct copier *copier, struct column_reader *reader, struct vector *vector,
                         uint32_t count)
{
    /* Without picks, the chunk had no dictionary when the batch began. */
    if (!require(copier, vector->picks))
        return;
    vec_reserve(&vector->own_picks, count);
    uint32_t *picks = vector->own_picks.items + vector->own_picks.count;
    if (!require(copier, rle_take_many(&reader->runs, picks, count)))
        return;
    struct copied_entry *entries = copier->entries.items;
    uint32_t entry_count = reader->dictionary_count;
    size_t weight = 0, known = copier->used_entries.count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = picks[i];
        if (unlikely(index >= entry_count)) {
            require(copier, false);
            return;
        }
        if (!entries[index].number) {
            const struct cell *cell = &reader->dictionary[index];
            entries[index] = (struct copied_entry){++copier->stored_count, cell->size};
            vec_push(&copier->used_entries, index);
            __builtin_prefetch(cell->bytes); /* Harmless if the cell holds a number. */
        }
        picks[i] = entries[index].number - 1;
        weight += entries[index].size;
    }
    for (size_t i = known; i < copier->used_entries.count; i++)
        vector_add_value(vector, &reader->dictionary[copier->used_entries.items[i]]);
    vector->own_picks.count += count;
    add_weight(copier, weight);
}

/* Without a vector, the values are dropped. */
static void copy_values(struct copier *copier, struct column_reader *reader, struct vector *vector,
                        uint32_t count)
{
    if (vector && reader->form == VALUES_INDEXED) {
        copy_indexed(copier, reader, vector, count);
        return;
    }
    size_t weight = 0;
    for (struct cell cell; count--;) {
        if (unlikely(!column_decode_value(reader, &cell))) {
            require(copier, false);
            return;
        }
        if (!vector)
            continue;
        vector_add_value(vector, &cell);
        weight += cell.size;
        if (vector->picks)
            vec_push(&vector->own_picks, copier->stored_count++);
    }
    add_weight(copier, weight);
}

/* Reads the span's rows of one leaf. An entry with a repetition level of 0 begins a row. */
static void read_span(struct copier *copier, struct column_reader *reader, struct row_span span,
                      struct vector *vector, struct level_runs *runs)
{
    while ((span.count || reader->repetition) && require(copier, !reader->has_ended)) {
        uint32_t count = reader->repetition ? reader->run_left : MIN(reader->run_left, span.count);
        bool has_values = reader->field && reader->definition == reader->leaf->definition_level;
        span.count -= reader->repetition ? 0 : count;
        if (!span.is_dropped) {
            if ((has_values || reader->repetition) && !add_weight(copier, count * sizeof(int64_t)))
                return;
            add_run(runs, (struct level_run){count, reader->repetition, reader->definition});
        }
        if (has_values)
            copy_values(copier, reader, span.is_dropped ? NULL : vector, count);
        reader->run_left -= count;
        if (!reader->run_left)
            column_next_run(reader);
        if (copier->decoding->spent_pages.count)
            decoding_forget_row(copier->decoding);
    }
}

/* `vector` is NULL for a leaf that is read only for its levels. */
static struct level_runs read_leaf(struct copier *copier, struct column_reader *reader,
                                   struct vector *vector)
{
    if (vector && reader->dictionary)
        vector->picks = &vector->own_picks;
    while (copier->entries.count < reader->dictionary_count)
        vec_push(&copier->entries, (struct copied_entry){0});
    struct level_runs runs = {0};
    require(copier, !reader->repetition);
    for (size_t i = 0; i < copier->request->span_count; i++)
        read_span(copier, reader, copier->request->spans[i], vector, &runs);
    VEC_EACH (index, &copier->used_entries)
        copier->entries.items[*index].number = 0;
    copier->used_entries.count = copier->stored_count = 0;
    return runs;
}

/* The least definition level at which a struct, or an entry of a list, is present. */
static uint16_t slot_definition(const struct part *group)
{
    return group->kind == PART_ENTRIES ? group->entry_definition : group->definition;
}

static bool are_same(const struct level_runs *a, const struct level_runs *b)
{
    return a->count == b->count &&
           (!a->count || !memcmp(a->items, b->items, a->count * sizeof *a->items));
}

/* Keeps only what a leaf's levels say of the group and of all above it. In a sound file, that is
 * the same for each leaf of the group. */
static const struct level_runs *clip(const struct level_runs *runs, const struct part *group,
                                     struct level_runs *out)
{
    out->count = 0;
    VEC_EACH (run, runs)
        if (run->repetition <= group->repetition)
            add_run(out, (struct level_run){run->count, run->repetition,
                                            MIN(run->definition, slot_definition(group))});
    return out;
}

static bool agree(struct copier *copier, const struct part *group, const struct level_runs *a,
                  const struct level_runs *b)
{
    return are_same(a, b) ||
           are_same(clip(a, group, &copier->clipped[0]), clip(b, group, &copier->clipped[1]));
}

static void open_slots(const struct part *part, struct level_notes *notes, struct level_run run)
{
    if (part->kind != PART_ENTRIES) {
        notes->slots += run.count;
        return;
    }
    for (uint32_t i = 0; i < run.count; i++) {
        vec_push(&notes->starts, notes->slots);
        notes->slots += run.definition >= part->entry_definition;
    }
}

/* Works out a field's notes from the levels of any leaf below it. */
static void note_levels(struct copier *copier, const struct part *part, const struct part *parent,
                        const struct level_runs *runs, struct level_notes *notes)
{
    uint32_t slot = 0;
    uint16_t last_definition = 0;
    bool is_valid = true;
    VEC_EACH (run, runs) {
        if (run->repetition <= parent->repetition && run->definition >= slot_definition(parent)) {
            if (run->definition >= part->definition) {
                notes_skip_to(notes, slot);
                notes->next_slot = slot + run->count;
                open_slots(part, notes, *run);
            } else {
                is_valid &= !part->field->required;
            }
            slot += run->count;
        } else if (part->kind == PART_ENTRIES && run->repetition == part->repetition) {
            /* Only a list that has an entry can go on. */
            is_valid &= MIN(last_definition, run->definition) >= part->entry_definition;
            notes->slots += run->count;
        }
        last_definition = run->definition;
    }
    require(copier, is_valid && !(part->unfilled && notes->slots));
}

/* Returns the levels of the part's first leaf. */
static struct level_runs copy_part(struct copier *copier, const struct part *part,
                                   const struct part *parent, struct vector *above)
{
    struct vector *vector = row_batch_use(copier->batch, above, part->field);
    struct level_runs runs = {0};
    if (part->kind == PART_LEAF || part->has_probe)
        runs = read_leaf(copier, part->first, part->has_probe ? NULL : vector);
    for (size_t i = 0; i < part->child_count; i++) {
        const struct part *child = &part->children[i];
        if (child->first == child->end)
            continue;
        struct level_runs others = copy_part(copier, child, part, vector);
        if (child->first == part->first) {
            runs = others;
            continue;
        }
        require(copier, agree(copier, part, &runs, &others));
        vec_release(&others);
    }
    note_levels(copier, part, parent, &runs, &vector->notes);
    return runs;
}

static void copy_constant(struct row_batch *batch, const struct part *column)
{
    struct vector *vector = row_batch_use(batch, &batch->root, column->field);
    vector_add_value(vector, column->constant);
    vector->picks = &vector->own_picks;
    for (size_t i = 0; i < batch->rows; i++)
        vec_push(&vector->own_picks, 0);
    vector->notes.next_slot = (uint32_t)batch->rows;
    batch->weight += batch->rows * (sizeof(int64_t) + column->constant->size);
}

void copier_fill(struct copier *copier, const struct part *root, const struct copy_request *request,
                 struct row_batch *batch)
{
    copier->request = request;
    copier->batch = batch;
    batch->columns = root->field;
    for (size_t i = 0; i < request->span_count; i++)
        batch->rows += request->spans[i].is_dropped ? 0 : request->spans[i].count;
    batch->root.notes.slots = (uint32_t)batch->rows;
    batch->weight = batch->rows * sizeof(int64_t);
    for (size_t i = 0; i < root->child_count && copier->decoding->status == STATUS_OK; i++) {
        const struct part *column = &root->children[i];
        if (column->kind == PART_CONSTANT) {
            copy_constant(batch, column);
            continue;
        }
        struct level_runs runs = copy_part(copier, column, root, &batch->root);
        vec_release(&runs);
    }
}

void copier_release(struct copier *copier)
{
    vec_release(&copier->clipped[0]);
    vec_release(&copier->clipped[1]);
    vec_release(&copier->entries);
    vec_release(&copier->used_entries);
}
