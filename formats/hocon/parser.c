/* HOCON's grammar, and its includes. Nothing is merged or substituted here. */
#include "base/file.h"
#include "formats/hocon/scanner.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_VALUES = 500000, MAX_FILES = 1000 };

struct parser {
    struct scanner scanner; /* Over the innermost file. */
    struct children path;   /* From the root to the value being read. */
    size_t include_depth;   /* How much of the path leads to the innermost file. */
    int open_arrays, open_brackets, open_files;
    size_t bytes, values, files; /* So far. */
};

static struct hocon_node *parse_part(struct parser *parser);
static struct hocon_node *parse_value(struct parser *parser);
static struct hocon_node *parse_file(struct parser *parser, const char *path);

static struct hocon_node *take_children(struct parser *parser, enum hocon_node_kind kind,
                                        struct hocon_origin origin, struct children *children)
{
    struct hocon_node *node =
        node_new(parser->scanner.arena, kind, origin, children->items, children->count);
    vec_release(children);
    return node;
}

/* Fails, and names the key whose value is being read. */
static bool fail_in_value(struct parser *parser, const char *problem)
{
    if (!scan_fail(&parser->scanner, problem))
        return false;
    struct buf key = BUF_INIT;
    buf_add_keys(&key, parser->path.items, parser->path.count);
    if (key.len)
        error_append(parser->scanner.err, ", in '%s'", buf_string(&key));
    buf_release(&key);
    return true;
}

static void fail_unquoted(struct parser *parser, const char *problem)
{
    if (fail_in_value(parser, problem))
        error_hint(parser->scanner.err,
                   "put text in double quotes if it has // or any of $\"{}[]:=,+#`^?!@*&\\");
}

static void count_values(struct parser *parser, size_t count)
{
    parser->values += count;
    if (parser->values > MAX_VALUES)
        scan_fail(&parser->scanner, "there are more than 500,000 keys and values");
}

static struct hocon_node *substitution(struct parser *parser, const struct children *keys,
                                       bool optional)
{
    struct hocon_node *node = node_new(parser->scanner.arena, HOCON_NODE_SUBSTITUTION,
                                       parser->scanner.origin, keys->items, keys->count);
    node->include_depth = (uint8_t)parser->include_depth;
    node->optional = optional;
    count_values(parser, keys->count);
    return node;
}

static struct hocon_node *parse_substitution(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct children keys = {0};
    for (size_t i = 0; i < parser->include_depth; i++)
        vec_push(&keys, parser->path.items[i]);
    bool optional = scan_take(scanner, "?");
    scan_space(scanner);
    scan_path(scanner, &keys);
    if (!scan_take(scanner, "}"))
        fail_in_value(parser, "a substitution is not closed");
    struct hocon_node *node = substitution(parser, &keys, optional);
    vec_release(&keys);
    return node;
}

/* Takes what ends a field or an item, but for the closing bracket, which is NULL for a root that
 * has no braces. */
static void parse_separator(struct parser *parser, const char *close)
{
    struct scanner *scanner = &parser->scanner;
    bool line_ended = scan_gap(scanner);
    if (!scan_take(scanner, ",") && !line_ended && scanner->rest.len &&
        !(close && scan_sees(scanner, close)))
        fail_unquoted(parser, "expected a comma or a new line after the value");
}

/* Whether another field or item follows. If not, leaves by the closing bracket. */
static bool has_more(struct parser *parser, const char *close, struct hocon_origin opened)
{
    struct scanner *scanner = &parser->scanner;
    scan_gap(scanner);
    if (close && !scanner->rest.len) {
        scanner->origin = opened;
        fail_in_value(parser, *close == '}' ? "a '{' is not closed" : "a '[' is not closed");
    }
    return scanner->rest.len && !(close && scan_take(scanner, close));
}

static struct hocon_node *parse_array(struct parser *parser)
{
    struct hocon_origin opened = parser->scanner.origin;
    struct children items = {0};
    parser->open_arrays++;
    while (has_more(parser, "]", opened)) {
        vec_push(&items, (struct child){.node = parse_value(parser)});
        parse_separator(parser, "]");
    }
    parser->open_arrays--;
    return take_children(parser, HOCON_NODE_ARRAY, opened, &items);
}

static void include_file(struct parser *parser, const char *path, struct children *fields)
{
    struct hocon_node *root = parse_file(parser, path);
    if (root && root->kind != HOCON_NODE_FIELDS)
        scan_fail(&parser->scanner, "an included file must hold an object, not an array");
    else if (root)
        for (size_t i = 0; i < root->count; i++)
            vec_push(fields, root->children[i]);
}

/* A name that no file has may stand for NAME.json and NAME.conf. */
static void include_name(struct parser *parser, const char *name, bool required,
                         struct children *fields)
{
    struct scanner *scanner = &parser->scanner;
    const char *const extensions[] = {"", ".json", ".conf"};
    bool found = false;
    for (size_t i = 0; i < ARRAY_LEN(extensions) && !scanner->failed; i++) {
        const char *path = arena_printf(scanner->arena, "%s%s", name, extensions[i]);
        if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
            continue;
        include_file(parser, path, fields);
        found = true;
        if (i == 0)
            break;
    }
    if (required && !found && scan_fail(scanner, "a required file does not exist"))
        error_append(scanner->err, ": '%s'", name);
}

static bool take_call(struct scanner *scanner, const char *opening)
{
    scan_gap(scanner);
    return scan_take(scanner, opening);
}

static void parse_include(struct parser *parser, struct children *fields)
{
    struct scanner *scanner = &parser->scanner;
    bool required = take_call(scanner, "required("), as_given = take_call(scanner, "file(");
    bool elsewhere = take_call(scanner, "url(") || take_call(scanner, "classpath(");
    bool well_formed = scan_sees(scanner, "\"");
    const char *name = arena_string(scanner->arena, well_formed ? scan_quoted(scanner) : VIEW(""));
    for (int open = required + as_given; open; open--)
        well_formed = well_formed && take_call(scanner, ")");

    const char *extension = strrchr(name, '.');
    if (elsewhere || strstr(name, "://"))
        scan_fail(scanner, "only files can be included: url() and classpath() are not supported");
    else if (!well_formed || !*name)
        scan_fail(scanner, "'include' takes \"NAME\", file(\"NAME\") or required() around either");
    else if (extension && !strcmp(extension, ".properties"))
        scan_fail(scanner, "including Java properties is not supported; write them as HOCON");
    else if (++parser->files > MAX_FILES)
        scan_fail(scanner, "there are more than 1,000 includes");

    const char *including = scanner->origin.file, *slash = strrchr(including, '/');
    if (!as_given && *name != '/' && slash)
        name = arena_printf(scanner->arena, "%.*s/%s", (int)(slash - including), including, name);
    include_name(parser, name, required, fields);
}

/* `a += b` is short for `a = ${?a} [b]`. */
static struct hocon_node *parse_appended(struct parser *parser)
{
    struct arena *arena = parser->scanner.arena;
    struct hocon_origin origin = parser->scanner.origin;
    if (parser->open_arrays)
        fail_in_value(parser, "'+=' cannot be used within an array");
    parser->open_arrays++;
    struct child item = {.node = parse_value(parser)};
    parser->open_arrays--;
    struct child parts[] = {{.node = substitution(parser, &parser->path, true)},
                            {.node = node_new(arena, HOCON_NODE_ARRAY, origin, &item, 1)}};
    return node_new(arena, HOCON_NODE_CONCATENATION, origin, parts, ARRAY_LEN(parts));
}

static void parse_field(struct parser *parser, const char *close, struct children *fields)
{
    struct scanner *scanner = &parser->scanner;
    struct children *path = &parser->path;
    struct hocon_origin origin = scanner->origin;
    size_t depth = path->count;
    scan_path(scanner, path);
    count_values(parser, path->count - depth);
    scan_gap(scanner);

    struct hocon_node *value = NULL;
    if (scan_take(scanner, "+=")) {
        value = parse_appended(parser);
    } else if (scan_take(scanner, "=") || scan_take(scanner, ":")) {
        value = parse_value(parser);
    } else if (scan_sees(scanner, "{")) {
        value = parse_part(parser);
    } else {
        /* What looks like a key may be the rest of an unquoted secret, so the error must not quote
         * it. */
        path->count = depth;
        scanner->origin = origin;
        fail_unquoted(parser, "expected '=', ':' or '{' after a key");
    }
    parse_separator(parser, close);

    /* `a.b = c` is short for `a { b = c }`. */
    for (; path->count > depth; path->count--) {
        struct child field = {vec_last(path)->key, value};
        if (path->count == depth + 1)
            vec_push(fields, field);
        else
            value = node_new(scanner->arena, HOCON_NODE_FIELDS, origin, &field, 1);
    }
}

static struct hocon_node *parse_object(struct parser *parser, const char *close)
{
    struct scanner *scanner = &parser->scanner;
    struct hocon_origin opened = scanner->origin;
    struct children fields = {0};
    while (has_more(parser, close, opened)) {
        struct scanner ahead = *scanner;
        if (view_is(scan_word(&ahead), "include")) {
            *scanner = ahead;
            parse_include(parser, &fields);
            parse_separator(parser, close);
        } else if (scan_sees(scanner, "}")) {
            scan_fail(scanner, "a '}' closes nothing");
        } else {
            parse_field(parser, close, &fields);
        }
    }
    return take_children(parser, HOCON_NODE_FIELDS, opened, &fields);
}

/* NULL if nothing that can be part of a value is next. */
static struct hocon_node *parse_part(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    count_values(parser, 1);
    if (scan_take(scanner, "${"))
        return parse_substitution(parser);
    bool object = scan_take(scanner, "{");
    if (!object && !scan_take(scanner, "["))
        return scan_scalar(scanner);

    if (++parser->open_brackets > HOCON_MAX_DEPTH)
        scan_fail(scanner, "nested more than 64 levels deep");
    struct hocon_node *node = object ? parse_object(parser, "}") : parse_array(parser);
    parser->open_brackets--;
    return node;
}

static struct hocon_node *parse_value(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    struct children parts = {0};
    scan_gap(scanner);
    struct hocon_origin origin = scanner->origin;
    struct view space = VIEW("");
    for (struct hocon_node *part; (part = parse_part(parser)); space = scan_space(scanner)) {
        if (space.len) {
            struct hocon_node *between = node_scalar(scanner->arena, HOCON_STRING, origin, space);
            between->kind = HOCON_NODE_SPACE;
            vec_push(&parts, (struct child){.node = between});
        }
        vec_push(&parts, (struct child){.node = part});
    }
    if (!parts.count)
        fail_unquoted(parser, "expected a value");
    if (parts.count != 1)
        return take_children(parser, HOCON_NODE_CONCATENATION, origin, &parts);
    struct hocon_node *only = parts.items[0].node;
    vec_release(&parts);
    return only;
}

static struct hocon_node *parse_document(struct parser *parser)
{
    struct scanner *scanner = &parser->scanner;
    scan_check_encoding(scanner);
    scan_gap(scanner);
    bool bracketed = scan_sees(scanner, "{") || scan_sees(scanner, "[");
    struct hocon_node *root = bracketed ? parse_part(parser) : parse_object(parser, NULL);
    scan_gap(scanner);
    if (scanner->rest.len)
        scan_fail(scanner, "there is more text after the last bracket");
    return scanner->failed ? NULL : root;
}

static bool read_within_limits(struct parser *parser, const char *path, struct buf *text)
{
    struct error *err = parser->scanner.err;
    if (file_read(path, HOCON_MAX_BYTES, text, NULL, err) != STATUS_OK)
        return false;
    parser->bytes += text->len;
    if (parser->bytes > HOCON_MAX_BYTES)
        error_set(err, "'%s' takes the settings past their limit of 5 MB", path);
    else if (parser->open_files == HOCON_MAX_DEPTH)
        error_set(err, "includes are nested more than 64 deep, or form a cycle");
    else
        return true;
    return false;
}

/* Reads a file as if it stood at the parser's path, and then returns to the scanner's text. */
static struct hocon_node *parse_file(struct parser *parser, const char *path)
{
    struct scanner *scanner = &parser->scanner, outer = *scanner;
    struct buf text = BUF_INIT;
    struct hocon_node *root = NULL;
    if (read_within_limits(parser, path, &text)) {
        size_t outer_depth = parser->include_depth;
        parser->include_depth = parser->path.count;
        parser->open_files++;
        scanner->rest = arena_view(scanner->arena, buf_view(&text));
        scanner->origin = (struct hocon_origin){path, 1};
        root = parse_document(parser);
        parser->open_files--;
        parser->include_depth = outer_depth;
        outer.failed = scanner->failed;
    }
    if (!root && !outer.failed && outer.origin.file)
        error_locate(scanner->err, outer.origin);
    *scanner = outer;
    if (!root) {
        scanner->failed = true;
        scanner->rest.len = 0;
    }
    buf_release(&text);
    return root;
}

struct hocon_node *hocon_parse_file(struct arena *arena, const char *path, struct error *err)
{
    struct parser parser = {.scanner = {.arena = arena, .err = err}};
    struct hocon_node *root = parse_file(&parser, arena_string(arena, view_of(path)));
    vec_release(&parser.path);
    return root;
}

struct hocon_node *hocon_parse_value(struct arena *arena, struct view text, const char *label,
                                     struct error *err)
{
    struct parser parser = {
        .scanner = {arena_view(arena, text), {.file = label}, arena, err, false}};
    scan_check_encoding(&parser.scanner);
    struct hocon_node *value = parse_value(&parser);
    scan_gap(&parser.scanner);
    if (parser.scanner.rest.len)
        fail_unquoted(&parser, "there is more text after the value");
    vec_release(&parser.path);
    return parser.scanner.failed ? NULL : value;
}
