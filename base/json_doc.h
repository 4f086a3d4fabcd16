/* A JSON document as a tree, used for schemas. Unlike in jansson, numbers keep their text and every
 * value knows its position in the document. A tree is immutable and lives in an arena. Names start
 * with `doc_` and `node_` because jansson owns the prefix `json_`. */
#ifndef BASE_JSON_DOC_H
#define BASE_JSON_DOC_H
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

enum { DOC_MAX_BYTES = 5000000, DOC_MAX_DEPTH = 64 };

enum node_kind { NODE_NULL, NODE_BOOLEAN, NODE_NUMBER, NODE_STRING, NODE_ARRAY, NODE_OBJECT };

struct node {
    enum node_kind kind;
    uint32_t count;           /* Of items or members, repeated keys included. */
    uint32_t offset;          /* Of the value, in the document's text. */
    uint32_t key_offset;      /* Of its key, if it is a member. */
    struct view key;          /* VIEW_NONE unless it is a member. */
    struct view text;         /* A string's value; anything else as written. */
    const struct node *first; /* Item or member, in the order written. */
    const struct node *next;
};

struct doc {
    struct view text; /* As UTF-8, without a byte-order mark. */
    const struct node *root;
    const char *problem; /* If the text is malformed: a static string that says how. */
    size_t problem_offset;
};

/* Both count from 1; columns count characters. */
struct doc_position {
    size_t line, column;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name. */
#define NODE_EACH(child, of)                                                                       \
    for (const struct node *child = (of)->first; child; child = child->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Accepts UTF-8, or UTF-16 with a byte-order mark. `out` may point into `text`. Text that is
 * malformed or exceeds a limit is STATUS_BAD_EVENT, with a message such as "line 3, column 7:
 * expected a string". */
MUST_CHECK enum status doc_parse(struct arena *arena, struct view text, struct doc *out,
                                 struct error *err);
struct doc_position doc_locate(const struct doc *doc, size_t offset);
/* Puts the line and column of `offset` before the error's text. */
void doc_prefix_error(const struct doc *doc, size_t offset, struct error *err);

static inline bool node_is(const struct node *node, enum node_kind kind)
{
    return node && node->kind == kind;
}

/* As "a number". */
const char *node_kind_name(enum node_kind kind);
/* Returns the last member with this key. Returns NULL if there is none, or if `object` is NULL or
 * is not an object. */
const struct node *node_get(const struct node *object, const char *key);
/* As node_get, but a member that is null counts as absent. */
const struct node *node_get_stated(const struct node *object, const char *key);
/* That member's value if it is a string, else VIEW_NONE. */
struct view node_get_string(const struct node *object, const char *key);
/* The members in the order of their keys' bytes; of repeated keys, only the last. */
const struct node **node_sorted_members(struct arena *arena, const struct node *object,
                                        size_t *count);
/* Appends the canonical form: sorted keys, no white space, numbers as written, and only the escapes
 * that JSON requires. Stored hashes depend on this form, so it must not change. `omit` is NULL, or
 * a NULL-terminated list of the top-level members to leave out. */
void buf_add_canonical(struct buf *out, const struct node *node, const char *const *omit);
/* Whether neither node is NULL, and both have the same canonical form. */
bool nodes_are_alike(const struct node *a, const struct node *b);
#endif
