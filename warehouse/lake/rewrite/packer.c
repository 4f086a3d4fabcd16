/* A packed cell is its handle and its size plus one, as varints, and then its value. */
#include "warehouse/lake/rewrite/packer.h"

#include "base/vec.h"

enum payload { PAYLOAD_NONE, PAYLOAD_WORD, PAYLOAD_BYTES, PAYLOAD_DECIMAL };

struct packer {
    VEC(enum payload) payloads; /* By handle. */
    struct buf packed;
    struct row row;
    VEC(struct cell) cells;
    struct arena decimals;
};

static void note_payloads(struct packer *packer, const struct field *field)
{
    while (packer->payloads.count <= field->handle)
        vec_push(&packer->payloads, PAYLOAD_NONE);
    if (field_is_leaf(field))
        packer->payloads.items[field->handle] = type_has_bytes(field->type)   ? PAYLOAD_BYTES
                                                : field->type == TYPE_DECIMAL ? PAYLOAD_DECIMAL
                                                                              : PAYLOAD_WORD;
    for (size_t i = 0; i < field->child_count; i++)
        note_payloads(packer, field->children[i]);
}

struct packer *packer_new(const struct field *columns)
{
    struct packer *packer = xcalloc(1, sizeof *packer);
    packer->row.columns = columns;
    note_payloads(packer, columns);
    return packer;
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
    for (size_t i = 0; i < row->cell_count; i++) {
        const struct cell *cell = &row->cells[i];
        buf_add_varint(out, cell->handle);
        buf_add_varint(out, (uint32_t)(cell->size + 1));
        enum payload payload = payload_of(packer, cell);
        if (payload == PAYLOAD_BYTES)
            buf_add_view(out, cell_view(cell));
        else if (payload == PAYLOAD_WORD)
            buf_add(out, &cell->integer, sizeof cell->integer);
        else if (payload == PAYLOAD_DECIMAL)
            buf_add(out, cell->decimal, sizeof *cell->decimal);
    }
    return buf_view(out);
}

static uint32_t take_varint(const char **at)
{
    uint32_t value = 0;
    for (int shift = 0;; shift += 7) {
        uint32_t byte = (unsigned char)*(*at)++;
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
}

const struct row *packer_unpack(struct packer *packer, struct view packed)
{
    packer->cells.count = 0;
    arena_reset(&packer->decimals);
    for (const char *at = packed.data; at < packed.data + packed.len;) {
        struct cell *cell = vec_next(&packer->cells);
        *cell = (struct cell){.handle = take_varint(&at)};
        cell->size = take_varint(&at) - 1;
        enum payload payload = payload_of(packer, cell);
        if (payload == PAYLOAD_BYTES) {
            cell->bytes = at;
            at += cell->size;
        } else if (payload == PAYLOAD_WORD) {
            memcpy(&cell->integer, at, sizeof cell->integer);
            at += sizeof cell->integer;
        } else if (payload == PAYLOAD_DECIMAL) {
            cell->decimal = arena_copy(&packer->decimals, at, sizeof *cell->decimal);
            at += sizeof *cell->decimal;
        }
    }
    packer->row.cells = packer->cells.items;
    packer->row.cell_count = packer->cells.count;
    return &packer->row;
}
