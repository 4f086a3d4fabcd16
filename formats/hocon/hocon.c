#include "formats/hocon/hocon.h"

#include "base/json_write.h"
#include "formats/hocon/node.h"

void error_locate(struct error *err, struct hocon_origin origin)
{
    if (origin.line)
        error_prefix(err, "%s:%d", origin.file, origin.line);
    else
        error_prefix(err, "%s", origin.file);
}

enum status hocon_read_file(struct hocon_reader *reader, const char *path,
                            const struct hocon_value **out, struct error *err)
{
    reader->root = hocon_parse_file(reader->arena, path, err);
    if (!reader->root)
        return STATUS_USAGE;
    return hocon_resolve(reader->arena, reader->root, reader->root, out, err);
}

enum status hocon_read_value(struct hocon_reader *reader, struct view text, const char *label,
                             const struct hocon_value **out, struct error *err)
{
    struct hocon_node *node = hocon_parse_value(reader->arena, text, label, err);
    return node ? hocon_resolve(reader->arena, reader->root, node, out, err) : STATUS_USAGE;
}

const struct hocon_value *hocon_find(const struct hocon_value *value, const char *path)
{
    for (struct view rest = view_of(path), key; value && view_split(&rest, '.', &key);) {
        const struct hocon_value *object = value;
        value = NULL;
        for (size_t i = 0; object->type == HOCON_OBJECT && i < object->count; i++)
            if (view_equal(object->members[i].key, key))
                value = object->members[i].value;
    }
    return value;
}

/* Readers of HOCON take `007`, `1.` and `-.5`, which JSON spells otherwise. */
static void add_number(struct buf *out, struct view text)
{
    if (view_skip(&text, VIEW("-")))
        buf_add_char(out, '-');
    while (text.len > 1 && text.data[0] == '0' && is_digit(text.data[1]))
        text = view_after(text, 1);
    for (size_t i = 0; i < text.len; i++) {
        bool point = text.data[i] == '.';
        if (point && i == 0)
            buf_add_char(out, '0');
        buf_add_char(out, text.data[i]);
        if (point && (i + 1 == text.len || !is_digit(text.data[i + 1])))
            buf_add_char(out, '0');
    }
}

static void add_members(struct buf *out, const struct hocon_value *value)
{
    bool object = value->type == HOCON_OBJECT;
    buf_add_char(out, object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            buf_add_char(out, ',');
        if (object) {
            buf_add_json_string(out, value->members[i].key);
            buf_add_char(out, ':');
        }
        buf_add_hocon_json(out, value->members[i].value);
    }
    buf_add_char(out, object ? '}' : ']');
}

void buf_add_hocon_json(struct buf *out, const struct hocon_value *value)
{
    if (value->type == HOCON_OBJECT || value->type == HOCON_ARRAY)
        add_members(out, value);
    else if (value->type == HOCON_STRING)
        buf_add_json_string(out, value->text);
    else if (value->type == HOCON_NUMBER)
        add_number(out, value->text);
    else
        buf_add_view(out, value->text);
}

enum status hocon_file_to_json(const char *path, struct buf *out, struct error *err)
{
    struct arena arena = ARENA_INIT;
    const struct hocon_value *root;
    enum status status = hocon_read_file(&(struct hocon_reader){.arena = &arena}, path, &root, err);
    if (status == STATUS_OK)
        buf_add_hocon_json(out, root);
    arena_release(&arena);
    return status;
}
