/* A packed cell is its handle and its size plus one, as varints, and then its value. A
 * struct's value is its identity. */
#include "warehouse/lake/rewrite/packer.h"

#include "base/varint.h"
#include "base/vec.h"

enum payload { PAYLOAD_NONE, PAYLOAD_WORD, PAYLOAD_IDENTITY, PAYLOAD_BYTES, PAYLOAD_DECIMAL };

struct packer {
    VEC(enum payload) payloads; /* By handle. */
    struct buf packed;
    struct row row;
    VEC(struct cell) cells;
    struct arena decimals;
};

static enum payload payload_for(const struct field *field)
{
    if (!field_is_leaf(field))
        return field->type == TYPE_STRUCT ? PAYLOAD_IDENTITY : PAYLOAD_NONE;
    if (type_has_bytes(field->type))
        return PAYLOAD_BYTES;
    return field->type == TYPE_DECIMAL ? PAYLOAD_DECIMAL : PAYLOAD_WORD;
}

static void note_payloads(struct packer *packer, const struct field *field)
{
    while (packer->payloads.count <= field->handle)
        vec_push(&packer->payloads, PAYLOAD_NONE);
    packer->payloads.items[field->handle] = payload_for(field);
    for (size_t i = 0; i < field->child_count; i++)
        note_payloads(packer, field->children[i]);
}

struct packer *packer_new(void)
{
    return xcalloc(1, sizeof(struct packer));
}

void packer_free(struct packer *packer)
{
    vec_release(&packer->payloads);
    buf_release(&packer->packed);
    vec_release(&packer->cells);
    arena_release(&packer->decimals);
    free(packer);
}

static enum payload payload_of(const struct packer *packer, const struct cell *cell)
{
    return cell_is_null(cell) ? PAYLOAD_NONE : packer->payloads.items[cell->handle];
}

struct view packer_pack(struct packer *packer, const struct row *row)
{
    struct buf *out = &packer->packed;
    out->len = 0;
    if (row->columns != packer->row.columns)
        note_payloads(packer, row->columns);
    packer->row.columns = row->columns;
    for (size_t i = 0; i < row->cell_count; i++) {
        const struct cell *cell = &row->cells[i];
        buf_add_varint(out, cell->handle);
        buf_add_varint(out, (uint32_t)(cell->size + 1));
        enum payload payload = payload_of(packer, cell);
        if (payload == PAYLOAD_BYTES)
            buf_add_view(out, cell_view(cell));
        else if (payload == PAYLOAD_WORD)
            buf_add(out, &cell->integer, sizeof cell->integer);
        else if (payload == PAYLOAD_IDENTITY)
            buf_add_varint(out, cell->identity);
        else if (payload == PAYLOAD_DECIMAL)
            buf_add(out, cell->decimal, sizeof *cell->decimal);
    }
    return buf_view(out);
}

/* The bytes are packer_pack's own, so no varint is cut. */
static uint64_t take_number(struct view *packed)
{
    uint64_t value;
    return take_varint(packed, &value) ? value : 0;
}

static const char *take_bytes(struct view *packed, size_t count)
{
    const char *bytes = packed->data;
    *packed = view_after(*packed, count);
    return bytes;
}

const struct row *packer_unpack(struct packer *packer, struct view packed)
{
    packer->cells.count = 0;
    arena_reset(&packer->decimals);
    while (packed.len) {
        struct cell *cell = vec_next(&packer->cells);
        *cell = (struct cell){.handle = (uint32_t)take_number(&packed)};
        cell->size = (uint32_t)take_number(&packed) - 1;
        enum payload payload = payload_of(packer, cell);
        if (payload == PAYLOAD_BYTES)
            cell->bytes = take_bytes(&packed, cell->size);
        else if (payload == PAYLOAD_WORD)
            memcpy(&cell->integer, take_bytes(&packed, sizeof(int64_t)), sizeof(int64_t));
        else if (payload == PAYLOAD_IDENTITY)
            cell->identity = take_number(&packed);
        else if (payload == PAYLOAD_DECIMAL)
            cell->decimal =
                arena_copy(&packer->decimals, take_bytes(&packed, sizeof(int128)), sizeof(int128));
    }
    packer->row.cells = packer->cells.items;
    packer->row.cell_count = packer->cells.count;
    return &packer->row;
}
