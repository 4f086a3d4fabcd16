#include "schemas/infer/edits.h"

#include "base/json_write.h"

enum { INDENT = 2, MAX_ONE_LINE_BYTES = 100 };

struct edit *edit_of(struct edits *edits, const struct node *node)
{
    struct edit *edit = map_get(&edits->by_node, VIEW_OF_OBJECT(node));
    if (!edit) {
        edit = xcalloc(1, sizeof *edit);
        map_put(&edits->by_node, VIEW_OF_OBJECT(node), edit);
    }
    return edit;
}

static void free_edit(void *edit)
{
    buf_release(&((struct edit *)edit)->text);
    free(edit);
}

void edits_release(struct edits *edits)
{
    map_release(&edits->by_node, free_edit);
}

static const struct edit *find_edit(const struct edits *edits, const struct node *node)
{
    static const struct edit none = {.kind = EDIT_NONE};
    const struct edit *edit = map_get(&edits->by_node, VIEW_OF_OBJECT(node));
    return edit ? edit : &none;
}

/* A list is removed if all of its items are, since draft 4 allows no empty `required`. */
static bool is_removed(const struct edits *edits, const struct node *node)
{
    if (node->kind != NODE_ARRAY || !node->first)
        return find_edit(edits, node)->kind == EDIT_REMOVE;
    NODE_EACH (item, node)
        if (find_edit(edits, item)->kind != EDIT_REMOVE)
            return find_edit(edits, node)->kind == EDIT_REMOVE;
    return true;
}

static void add_comma(struct buf *out)
{
    char last = out->data[out->len - 1];
    buf_add_string(out, last == '{' || last == '[' ? "" : ",");
}

/* Adds the members or items from `first` up to `end`, which may be NULL. */
static void add_children(struct buf *out, const struct edits *edits, const struct node *first,
                         const struct node *end)
{
    for (const struct node *child = first; child && child != end; child = child->next) {
        if (is_removed(edits, child))
            continue;
        add_comma(out);
        if (child->key.data) {
            bool is_enum = find_edit(edits, child)->kind == EDIT_CONSTANTS;
            buf_add_json_string(out, is_enum ? VIEW("enum") : child->key);
            buf_add_char(out, ':');
        }
        buf_add_edited(out, edits, child);
    }
}

static void add_with_properties(struct buf *out, const struct edits *edits,
                                const struct node *schema, const struct sketch *added)
{
    const struct node *properties = node_get(schema, "properties");
    buf_add_char(out, '{');
    add_children(out, edits, schema->first, properties);
    add_comma(out);
    buf_add_string(out, "\"properties\":{");
    if (properties)
        add_children(out, edits, properties->first, NULL);
    add_comma(out);
    buf_add_sketched_properties(out, added);
    buf_add_char(out, '}');
    add_children(out, edits, properties ? properties->next : NULL, NULL);
    buf_add_char(out, '}');
}

static void add_container(struct buf *out, const struct edits *edits, const struct node *node,
                          const struct edit *edit)
{
    buf_add_char(out, node->kind == NODE_OBJECT ? '{' : '[');
    add_children(out, edits, node->first, NULL);
    if (edit->kind == EDIT_ALTERNATIVE) {
        add_comma(out);
        buf_add_sketch(out, &edit->sketch);
    }
    buf_add_char(out, node->kind == NODE_OBJECT ? '}' : ']');
}

static void add_constants(struct buf *out, const struct edits *edits, const struct node *keyword,
                          struct view added)
{
    buf_add_char(out, '[');
    if (view_is(keyword->key, "const"))
        buf_add_canonical(out, keyword, NULL);
    else
        add_children(out, edits, keyword->first, NULL);
    add_comma(out);
    buf_add_view(out, view_after(added, 1));
    buf_add_char(out, ']');
}

void buf_add_edited(struct buf *out, const struct edits *edits, const struct node *node)
{
    const struct edit *edit = find_edit(edits, node);
    if (edit->kind == EDIT_TEXT)
        buf_add_view(out, buf_view(&edit->text));
    else if (edit->kind == EDIT_TYPES)
        buf_add_type_keyword(out, edit->sketch.types);
    else if (edit->kind == EDIT_CONSTANTS)
        add_constants(out, edits, node, buf_view(&edit->text));
    else if (edit->kind == EDIT_SCHEMA)
        buf_add_sketch(out, &edit->sketch);
    else if (edit->kind == EDIT_PROPERTIES)
        add_with_properties(out, edits, node, &edit->sketch);
    else if (node->kind == NODE_OBJECT || node->kind == NODE_ARRAY)
        add_container(out, edits, node, edit);
    else
        buf_add_canonical(out, node, NULL);
}

static bool holds_object(const struct node *node)
{
    NODE_EACH (child, node)
        if (child->kind == NODE_OBJECT || holds_object(child))
            return true;
    return false;
}

static void add_indented(struct buf *out, const struct node *node, int depth)
{
    if (!node->first) {
        buf_add_canonical(out, node, NULL);
        return;
    }
    bool is_object = node->kind == NODE_OBJECT;
    bool is_broken = !depth || node->text.len > MAX_ONE_LINE_BYTES || holds_object(node);
    buf_add_char(out, is_object ? '{' : '[');
    NODE_EACH (child, node) {
        if (is_broken)
            buf_printf(out, "\n%*s", INDENT * (depth + 1), "");
        if (is_object) {
            buf_add_json_string(out, child->key);
            buf_add_string(out, ": ");
        }
        add_indented(out, child, depth + 1);
        buf_add_string(out, !child->next ? "" : is_broken ? "," : ", ");
    }
    if (is_broken)
        buf_printf(out, "\n%*s", INDENT * depth, "");
    buf_add_char(out, is_object ? '}' : ']');
}

void buf_add_indented(struct buf *out, const struct node *node)
{
    add_indented(out, node, 0);
    buf_add_char(out, '\n');
}
