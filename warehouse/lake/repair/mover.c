#include "warehouse/lake/repair/mover.h"

#include "transform/atomic.h"
#include "warehouse/lake/repair/leaf.h"

/* Cells that are being made. `items` has room for all that can follow. */
struct cells {
    struct cell *items;
    size_t count;
};

/* Handles count from 1, so a field that the table lacks gets one that no cell has. Returns whether
 * the table has all the target's fields. */
static bool bind_handles(struct conversion *conversion, const struct field *from,
                         const struct field *to)
{
    const struct field *planned = conversion->to;
    bool is_whole =
        !planned || (to && to->type == planned->type && to->scale == planned->scale &&
                     to->precision == planned->precision && to->required <= planned->required);
    conversion->from_handle = from ? from->handle : 0;
    conversion->to_handle = to ? to->handle : 0;
    for (size_t i = 0; i < conversion->child_count; i++) {
        struct conversion *child = &conversion->children[i];
        is_whole &=
            bind_handles(child, from && child->from ? field_child(from, child->from->name) : NULL,
                         to && child->to ? field_child(to, child->to->name) : NULL);
    }
    return is_whole;
}

enum status mover_bind(struct mover *mover, const struct field *columns,
                       const struct field **examined, struct error *err)
{
    struct arena *arena = &mover->arena;
    *examined =
        arena_copy(arena, &(struct field){.name = "", .type = TYPE_STRUCT}, sizeof *columns);
    mover->handle_count = 0;
    for (size_t i = 0; i < columns->child_count; i++)
        mover->handle_count = MAX(mover->handle_count, columns->children[i]->handle + 1);
    mover->by_handle = arena_new(arena, const struct move *, mover->handle_count);

    VEC_EACH (each, &mover->moves) {
        struct move *move = *each;
        const struct field *from = field_child(columns, move->column.from->name);
        const struct field *to = field_child(columns, move->column.to->name);
        /* The values of a field that the source has gained would be lost. */
        if (!field_is_as_planned(move->column.from, from))
            return fail_as_outdated(move->column.from, err);
        bool has_target = move->kept ? field_is_as_planned(move->column.to, to)
                                     : bind_handles(&move->column, from, to);
        if (!has_target && !mover->only_counts)
            return fail_as_outdated(move->column.to, err);
        if (move->kept)
            kept_mover_bind(&mover->kept, move, columns, arena);
        else
            mover->by_handle[from->handle] = move;
        *examined = field_with_child(arena, *examined, from);
        if (to && (move->kept || !move->is_entity))
            *examined = field_with_child(arena, *examined, to);
    }
    const struct field *load_time = field_child(columns, LOAD_TSTAMP);
    if (mover->load_time && (!load_time || load_time->type != TYPE_TIMESTAMP))
        return fail(err, STATUS_USAGE, "the table has no timestamp column 'load_tstamp' to set");
    mover->load_time_handle = load_time ? load_time->handle : 0;
    return STATUS_OK;
}

/* The cell after a value of `field` and all that it contains. */
static const struct cell *after(const struct field *field, const struct cell *cell)
{
    return cell + 1 + (field_is_leaf(field) || cell_is_null(cell) ? 0 : cell->size);
}

static void add_range(struct cells *out, const struct cell *first, const struct cell *end)
{
    memcpy(out->items + out->count, first, (size_t)(end - first) * sizeof *first);
    out->count += (size_t)(end - first);
}

/* Adds the cell of a struct or a list, and returns its index for close_group. */
static size_t open_group(struct cells *out, uint32_t handle)
{
    out->items[out->count] = (struct cell){.handle = handle};
    return out->count++;
}

static void close_group(struct cells *out, size_t group)
{
    out->items[group].size = (uint32_t)(out->count - group - 1);
}

static size_t convert(const struct conversion *conversion, const struct cell *cell,
                      struct arena *scratch, struct cells *out);

static size_t convert_fields(const struct conversion *conversion, const struct cell *cell,
                             struct arena *scratch, struct cells *out)
{
    const struct row contents = {.cells = cell + 1, .cell_count = cell->size};
    size_t reason = 0;
    for (size_t i = 0; i < conversion->child_count && !reason; i++) {
        const struct conversion *child = &conversion->children[i];
        if (child->method == CONVERT_VERSION) {
            out->items[out->count++] = (struct cell){
                child->to_handle, (uint32_t)strlen(child->version), .bytes = child->version};
            continue;
        }
        const struct cell *value = child->from ? row_find(&contents, child->from_handle) : NULL;
        reason =
            value && !cell_is_null(value) ? convert(child, value, scratch, out) : child->if_null;
    }
    return reason;
}

static size_t convert_element(const struct conversion *element, const struct cell *cell,
                              struct arena *scratch, struct cells *out)
{
    if (!cell_is_null(cell))
        return convert(element, cell, scratch, out);
    out->items[out->count++] = (struct cell){element->to_handle, .size = CELL_NULL};
    return element->if_null;
}

/* Returns the reason why the value stays, or 0. `cell` is not null. After a reason, the caller
 * takes back the cells that were added. */
static size_t convert(const struct conversion *conversion, const struct cell *cell,
                      struct arena *scratch, struct cells *out)
{
    size_t reason = 0;
    if (conversion->method == CONVERT_NOTHING)
        return conversion->if_misfit;
    if (conversion->method == CONVERT_COPY || conversion->method == CONVERT_LEAF) {
        struct cell *leaf = &out->items[out->count++];
        *leaf = *cell;
        if (conversion->method == CONVERT_LEAF)
            reason = leaf_convert(conversion, cell, scratch, leaf);
        leaf->handle = conversion->to_handle;
        return reason;
    }
    size_t group = open_group(out, conversion->to_handle);
    if (conversion->method == CONVERT_STRUCT) {
        reason = convert_fields(conversion, cell, scratch, out);
    } else {
        for (const struct cell *at = cell + 1; at < after(conversion->from, cell) && !reason;) {
            const struct conversion *element = conversion->children;
            element += at->handle != element->from_handle; /* A map's value. */
            reason = convert_element(element, at, scratch, out);
            at = after(element->from, at);
        }
    }
    close_group(out, group);
    return reason;
}

/* One move in one row. */
struct step {
    const struct move *move;
    const struct cell *source;
    const struct cell *target; /* A null cell if the row has none. */
    struct arena *scratch;
    int64_t *counts;
    struct cells moved, left;
};

static void sort_value(struct step *step, const struct conversion *conversion,
                       const struct cell *value)
{
    size_t start = step->moved.count;
    size_t reason = convert_element(conversion, value, step->scratch, &step->moved);
    if (!reason && !step->move->is_entity && !cell_is_null(step->target))
        reason = step->move->if_occupied;
    if (reason) {
        step->moved.count = start;
        add_range(&step->left, value, after(conversion->from, value));
    }
    if (step->counts)
        step->counts[reason ? reason : step->move->moved_counter]++;
}

/* Divides the source's values between `moved` and `left`. */
static void sort_values(struct step *step)
{
    const struct conversion *column = &step->move->column, *entity = column->children;
    const struct cell *end = after(column->from, step->source);
    size_t size = (size_t)(end - step->source);
    /* A conversion adds at most a _schema_version to each struct. */
    step->moved.items = arena_new(step->scratch, struct cell, 2 * size);
    step->left.items = arena_new(step->scratch, struct cell, size);
    if (step->move->is_entity)
        for (const struct cell *at = step->source + 1; at < end; at = after(entity->from, at))
            sort_value(step, entity, at);
    else
        sort_value(step, column, step->source);
}

/* Copies the row without the step's two columns. */
static void add_other_columns(struct cells *out, const struct row *row, const struct step *step)
{
    const struct conversion *column = &step->move->column;
    for (const struct cell *at = row->cells; at < row->cells + row->cell_count;) {
        if (at == step->source || at == step->target)
            at = after(at == step->source ? column->from : column->to, at);
        else
            out->items[out->count++] = *at++;
    }
}

/* The entities that move follow those that the target has. */
static void add_entities(struct cells *out, const struct step *step)
{
    const struct conversion *column = &step->move->column;
    size_t list = open_group(out, column->to_handle);
    if (!cell_is_null(step->target))
        add_range(out, step->target + 1, after(column->to, step->target));
    add_range(out, step->moved.items, step->moved.items + step->moved.count);
    close_group(out, list);
    if (!step->left.count)
        return;
    list = open_group(out, column->from_handle);
    add_range(out, step->left.items, step->left.items + step->left.count);
    close_group(out, list);
}

static void rebuild_row(struct row *row, const struct step *step)
{
    size_t room = row->cell_count + step->moved.count + 1;
    struct cells cells = {arena_new(step->scratch, struct cell, room), 0};
    add_other_columns(&cells, row, step);
    if (step->move->is_entity)
        add_entities(&cells, step);
    else
        add_range(&cells, step->moved.items, step->moved.items + step->moved.count);
    row->cells = cells.items;
    row->cell_count = cells.count;
}

static void set_load_time(const struct mover *mover, struct row *row, struct arena *scratch)
{
    struct cells cells = {arena_new(scratch, struct cell, row->cell_count + 1), 1};
    cells.items[0] = (struct cell){mover->load_time_handle, .integer = mover->load_time};
    for (size_t i = 0; i < row->cell_count; i++)
        if (row->cells[i].handle != mover->load_time_handle)
            cells.items[cells.count++] = row->cells[i];
    row->cells = cells.items;
    row->cell_count = cells.count;
}

const struct row *mover_apply(const struct mover *mover, const struct row *row,
                              struct arena *scratch, int64_t *counts)
{
    struct row changed = *row;
    bool is_changed =
        mover->kept.handle && kept_mover_apply(&mover->kept, &changed, scratch, counts);
    for (size_t i = 0; i < row->cell_count; i++) {
        uint32_t handle = row->cells[i].handle;
        const struct move *move = handle < mover->handle_count ? mover->by_handle[handle] : NULL;
        if (!move)
            continue;
        struct step step = {move, row_find(&changed, handle),
                            row_find(&changed, move->column.to_handle), scratch, .counts = counts};
        sort_values(&step);
        is_changed |= step.moved.count > 0;
        if (step.moved.count && !mover->only_counts)
            rebuild_row(&changed, &step);
    }
    if (is_changed && mover->load_time)
        set_load_time(mover, &changed, scratch);
    return is_changed ? arena_copy(scratch, &changed, sizeof changed) : row;
}

void mover_release(struct mover *mover)
{
    vec_release(&mover->moves);
    kept_mover_release(&mover->kept);
    arena_release(&mover->arena);
}
