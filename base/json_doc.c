#include "base/json_doc.h"

#include "base/alloc.h"
#include "base/json_write.h"
#include "base/utf16.h"
#include "base/utf8.h"

static struct view as_utf8(struct arena *arena, struct view text)
{
    enum charset charset = charset_of_bom(text);
    if (charset != CHARSET_UTF8) {
        struct buf converted = BUF_INIT;
        buf_add_utf16(&converted, text, charset, true, "\uFFFD");
        text = arena_view(arena, buf_view(&converted));
        buf_release(&converted);
    }
    view_skip(&text, VIEW(UTF8_BOM));
    return text;
}

static void fail_at_invalid_utf8(struct lexer *lexer)
{
    for (int32_t code;;) {
        size_t len = utf8_decode(view_between(lexer->at, lexer->end), &code);
        if (code < 0)
            break;
        lexer->at += len;
    }
    lex_fail(lexer, "the text is not UTF-8");
}

static uint32_t next_offset(struct lexer *lexer)
{
    lex_peek(lexer);
    return (uint32_t)(lexer->at - lexer->index->text.data);
}

static void read_value(struct lexer *lexer, struct arena *arena, struct node *node);

static void read_children(struct lexer *lexer, struct arena *arena, struct node *parent)
{
    bool is_object = parent->kind == NODE_OBJECT;
    char close = is_object ? '}' : ']';
    const char *start = lexer->at;
    if (lexer->depth == DOC_MAX_DEPTH)
        lex_fail(lexer, "nested more than 64 deep");

    const struct node **link = &parent->first;
    for (bool more = lex_first(lexer, is_object ? '{' : '['); more; more = lex_next(lexer, close)) {
        if (lex_peek(lexer) == close)
            lex_fail(lexer, "a comma comes before the closing bracket");
        struct node *child = arena_new(arena, struct node, 1);
        if (is_object) {
            child->key_offset = next_offset(lexer);
            child->key = lex_key(lexer, arena);
        }
        read_value(lexer, arena, child);
        *link = child;
        link = &child->next;
        parent->count++;
    }
    parent->text = view_between(start, lexer->at);
}

static void read_value(struct lexer *lexer, struct arena *arena, struct node *node)
{
    node->offset = next_offset(lexer);
    char first = lex_peek(lexer);
    if (first == '{' || first == '[') {
        node->kind = first == '{' ? NODE_OBJECT : NODE_ARRAY;
        read_children(lexer, arena, node);
    } else if (first == '"') {
        node->kind = NODE_STRING;
        node->text = lex_string(lexer, arena);
    } else {
        node->kind = starts_number(first) ? NODE_NUMBER : first == 'n' ? NODE_NULL : NODE_BOOLEAN;
        node->text = lex_skip(lexer);
    }
}

enum status doc_parse(struct arena *arena, struct view text, struct doc *out, struct error *err)
{
    if (text.len > DOC_MAX_BYTES) {
        *out = (struct doc){.text = VIEW(""), .problem = "the text is larger than 5 MB"};
        return fail(err, STATUS_BAD_EVENT, "%s", out->problem);
    }
    struct node *root = arena_new(arena, struct node, 1);
    *out = (struct doc){.text = as_utf8(arena, text), .root = root};

    struct text_index index = {0};
    text_index_build(&index, out->text);
    struct lexer lexer = lexer_over(&index, out->text);
    if (!text_index_is_utf8(&index))
        fail_at_invalid_utf8(&lexer);
    read_value(&lexer, arena, root);
    bool well_formed = lex_finish(&lexer);
    text_index_release(&index);
    if (well_formed)
        return STATUS_OK;
    out->problem = lexer.problem;
    out->problem_offset = (size_t)(lexer.problem_at - out->text.data);
    error_set(err, "%s", out->problem);
    doc_prefix_error(out, out->problem_offset, err);
    return STATUS_BAD_EVENT;
}

struct doc_position doc_locate(const struct doc *doc, size_t offset)
{
    struct doc_position position = {0};
    struct view before = view_head(doc->text, offset), line = VIEW("");
    while (view_split(&before, '\n', &line))
        position.line++;
    position.column = utf8_length(line) + 1;
    return position;
}

void doc_prefix_error(const struct doc *doc, size_t offset, struct error *err)
{
    struct doc_position position = doc_locate(doc, offset);
    error_prefix(err, "line %zu, column %zu", position.line, position.column);
}

const char *node_kind_name(enum node_kind kind)
{
    static const char *const names[] = {
        [NODE_NULL] = "null",       [NODE_BOOLEAN] = "a boolean", [NODE_NUMBER] = "a number",
        [NODE_STRING] = "a string", [NODE_ARRAY] = "an array",    [NODE_OBJECT] = "an object",
    };
    return names[kind];
}

const struct node *node_get(const struct node *object, const char *key)
{
    const struct node *found = NULL;
    if (node_is(object, NODE_OBJECT))
        NODE_EACH (member, object)
            if (view_is(member->key, key))
                found = member;
    return found;
}

const struct node *node_get_stated(const struct node *object, const char *key)
{
    const struct node *member = node_get(object, key);
    return node_is(member, NODE_NULL) ? NULL : member;
}

struct view node_get_string(const struct node *object, const char *key)
{
    const struct node *member = node_get(object, key);
    return node_is(member, NODE_STRING) ? member->text : VIEW_NONE;
}

static int compare_members(const void *left, const void *right)
{
    const struct node *a = *(const struct node *const *)left;
    const struct node *b = *(const struct node *const *)right;
    int order = view_compare(a->key, b->key);
    return order ? order : COMPARE(a->offset, b->offset);
}

const struct node **node_sorted_members(struct arena *arena, const struct node *object,
                                        size_t *count)
{
    const struct node **members = arena_new(arena, const struct node *, object->count);
    size_t total = 0;
    NODE_EACH (member, object)
        members[total++] = member;
    qsort(members, total, sizeof *members, compare_members);

    *count = 0;
    for (size_t i = 0; i < total; i++)
        if (i + 1 == total || !view_equal(members[i]->key, members[i + 1]->key))
            members[(*count)++] = members[i];
    return members;
}

static bool is_among(struct view key, const char *const *names)
{
    while (names && *names && !view_is(key, *names))
        names++;
    return names && *names;
}

static void add_canonical_members(struct buf *out, const struct node *object,
                                  const char *const *omit)
{
    struct arena scratch = ARENA_INIT;
    size_t count, written = 0;
    const struct node **members = node_sorted_members(&scratch, object, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_among(members[i]->key, omit))
            continue;
        buf_add_string(out, written++ ? "," : "");
        buf_add_json_string(out, members[i]->key);
        buf_add_char(out, ':');
        buf_add_canonical(out, members[i], NULL);
    }
    arena_release(&scratch);
}

void buf_add_canonical(struct buf *out, const struct node *node, const char *const *omit)
{
    if (node->kind == NODE_OBJECT) {
        buf_add_char(out, '{');
        add_canonical_members(out, node, omit);
        buf_add_char(out, '}');
    } else if (node->kind == NODE_ARRAY) {
        buf_add_char(out, '[');
        NODE_EACH (item, node) {
            buf_add_canonical(out, item, NULL);
            buf_add_string(out, item->next ? "," : "");
        }
        buf_add_char(out, ']');
    } else if (node->kind == NODE_STRING) {
        buf_add_json_string(out, node->text);
    } else {
        buf_add_view(out, node->text);
    }
}

bool nodes_are_alike(const struct node *a, const struct node *b)
{
    if (!a || !b)
        return false;
    struct buf left = BUF_INIT, right = BUF_INIT;
    buf_add_canonical(&left, a, NULL);
    buf_add_canonical(&right, b, NULL);
    bool alike = view_equal(buf_view(&left), buf_view(&right));
    buf_release(&left);
    buf_release(&right);
    return alike;
}
