#include "net/xml.h"

#include "base/alloc.h"

#include <expat.h>

struct open_element {
    struct node *node, *last_child;
    struct open_element *parent;
};

struct builder {
    struct arena *arena;
    struct open_element *open;
    struct buf text; /* Since the last start tag. */
};

static struct node *add_child(struct builder *builder, const char *key)
{
    struct open_element *parent = builder->open;
    struct node *node = arena_new(builder->arena, struct node, 1);
    *node = (struct node){.kind = NODE_STRING, .key = arena_view(builder->arena, view_of(key))};
    *(parent->last_child ? &parent->last_child->next : &parent->node->first) = node;
    parent->last_child = node;
    parent->node->kind = NODE_OBJECT;
    parent->node->count++;
    return node;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct builder *builder = context;
    struct open_element *parent = builder->open;
    struct node *node = add_child(builder, name);
    for (; *attributes; attributes += 2) {
        const char *key = arena_printf(builder->arena, "%.100s@%s", name, attributes[0]);
        add_child(builder, key)->text = arena_view(builder->arena, view_of(attributes[1]));
    }
    builder->open = arena_new(builder->arena, struct open_element, 1);
    *builder->open = (struct open_element){.node = node, .parent = parent};
    builder->text.len = 0;
}

static void on_text(void *context, const char *text, int len)
{
    buf_add(&((struct builder *)context)->text, text, (size_t)len);
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct builder *builder = context;
    if (!builder->open->last_child)
        builder->open->node->text = arena_view(builder->arena, buf_view(&builder->text));
    builder->open = builder->open->parent;
}

const struct node *xml_parse(struct arena *arena, struct view text)
{
    struct open_element document = {.node = arena_new(arena, struct node, 1)};
    struct builder builder = {.arena = arena, .open = &document};
    XML_Parser parser = xcheck(XML_ParserCreate(NULL));
    XML_SetUserData(parser, &builder);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    text = view_trim(text); /* S3 keeps a slow answer's connection alive with spaces. */
    bool is_whole = XML_Parse(parser, text.data, (int)text.len, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buf_release(&builder.text);
    return is_whole ? document.node : NULL;
}

const char *xml_text(const struct node *element, const char *name)
{
    struct view text = node_get_string(element, name);
    return text.data ? text.data : "";
}

const char *xml_explain(const struct node *document, struct error *err)
{
    const struct node *wrapper = node_get(document, "ErrorResponse");
    const struct node *error = node_get(wrapper ? wrapper : document, "Error");
    const char *code = xml_text(error, "Code"), *message = xml_text(error, "Message");
    error_set(err, "%.80s%s%.500s", *code ? code : "the server refused", *message ? ": " : "",
              message);
    return code;
}
