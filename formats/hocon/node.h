/* HOCON as it was written: what the parser builds and the resolver evaluates. */
#ifndef FORMATS_HOCON_NODE_H
#define FORMATS_HOCON_NODE_H
#include "base/vec.h"
#include "formats/hocon/hocon.h"

enum hocon_node_kind {
    HOCON_NODE_SCALAR,
    HOCON_NODE_SPACE, /* Between the parts of a concatenation. */
    HOCON_NODE_ARRAY,
    HOCON_NODE_FIELDS, /* An object as written, in which keys may repeat. */
    HOCON_NODE_CONCATENATION,
    HOCON_NODE_SUBSTITUTION, /* Its children have the keys of its path, and no nodes. */
    HOCON_NODE_OBJECT, /* Made by the resolver: a HOCON_NODE_STACK for each key, in their order. */
    HOCON_NODE_STACK,  /* Made by the resolver: all that one key was set to, the oldest first. */
};

struct child {
    struct view key;
    struct hocon_node *node;
};

struct children {
    VEC_MEMBERS(struct child);
};

struct hocon_node {
    enum hocon_node_kind kind;
    enum hocon_type type; /* Of a scalar. */
    struct hocon_origin origin;
    struct view text;
    struct child *children;
    size_t count;

    /* For a substitution: the first keys of its path say where its file was included. */
    uint8_t include_depth;
    bool optional;

    /* The resolver's working state. */
    bool busy, evaluated, stacked;
    struct hocon_node *result; /* NULL if it is undefined, as ${?NAME} may be. */
    struct expansion *expansion;
};

/* Copies the children. */
static inline struct hocon_node *node_new(struct arena *arena, enum hocon_node_kind kind,
                                          struct hocon_origin origin, const struct child *children,
                                          size_t count)
{
    struct hocon_node *node = arena_new(arena, struct hocon_node, 1);
    *node = (struct hocon_node){.kind = kind, .origin = origin, .count = count};
    if (count)
        node->children = arena_copy(arena, children, count * sizeof *children);
    return node;
}

/* `text` must outlive the node. */
static inline struct hocon_node *node_scalar(struct arena *arena, enum hocon_type type,
                                             struct hocon_origin origin, struct view text)
{
    struct hocon_node *node = node_new(arena, HOCON_NODE_SCALAR, origin, NULL, 0);
    node->type = type;
    node->text = text;
    return node;
}

/* The children's keys, with dots between them. */
static inline void buf_add_keys(struct buf *out, const struct child *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buf_printf(out, "%s%.*s", i ? "." : "", VIEW_ARG(keys[i].key));
}

/* Each returns NULL on failure. */
struct hocon_node *hocon_parse_file(struct arena *arena, const char *path, struct error *err);
struct hocon_node *hocon_parse_value(struct arena *arena, struct view text, const char *label,
                                     struct error *err);
/* Substitutions are looked up in `root`, unless it is NULL, and then in the environment. */
MUST_CHECK enum status hocon_resolve(struct arena *arena, struct hocon_node *root,
                                     struct hocon_node *node, const struct hocon_value **out,
                                     struct error *err);
#endif
