#include "iglu/schema_file.h"

#include "base/alloc.h"
#include "base/file.h"
#include "iglu/folder.h"

#include <ctype.h>
#include <sys/stat.h>

static struct view without_ending(struct view name, struct view ending)
{
    bool has_it = name.len > ending.len && view_ends(name, ending);
    return has_it ? view_head(name, name.len - ending.len) : name;
}

/* `file` is absolute. Returns false if the name is too long for a key. */
static bool key_from_name(const char *file, struct schema_key *out)
{
    struct view name = view_of(file + reach_of_file(file).len + 1);
    name = without_ending(without_ending(name, VIEW(".json")), VIEW(".schema"));
    struct buf uri = BUF_INIT;
    buf_add_string(&uri, "iglu:local/");
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.data[i];
        if (c >= 0x80) /* Names in other scripts must not all become the same underscores. */
            buf_printf(&uri, "%02x", c);
        else
            buf_add_char(&uri, (char)(isalnum(c) ? c : '_'));
    }
    buf_add_string(&uri, "/jsonschema/1-0-0");
    bool fits = key_parse(buf_view(&uri), out);
    buf_release(&uri);
    return fits;
}

static enum status read_object(const char *path, struct arena *arena, struct buf *text,
                               struct doc *doc, struct error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return fail(err, STATUS_USAGE, "it is %s, not a file",
                    S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    enum status status = file_read(path, DOC_MAX_BYTES, text, NULL, err);
    if (status == STATUS_OK)
        status = doc_parse(arena, buf_view(text), doc, err);
    if (status == STATUS_OK && doc->root->kind != NODE_OBJECT)
        return fail(err, STATUS_USAGE, "it is %s, not an object", node_kind_name(doc->root->kind));
    return status;
}

enum status schema_file_key(const char *path, struct schema_key *out, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct buf text = BUF_INIT;
    struct doc doc;
    char *file = absolute_path(path, "");
    enum status status = read_object(path, &arena, &text, &doc, err);
    bool is_placed = key_from_path(view_of(file), out) && !strcmp(out->format, "jsonschema");
    if (status == STATUS_OK && !is_placed && !key_from_self(doc.root, out) &&
        !key_from_name(file, out))
        status = fail(err, STATUS_USAGE, "its name is too long to name a column");
    free(file);
    buf_release(&text);
    arena_release(&arena);
    if (status == STATUS_OK)
        return STATUS_OK;
    error_prefix(err, "cannot use the schema '%s'", path);
    error_hint(err, "--schema takes one JSON Schema; 'firn infer' writes one from events");
    return STATUS_USAGE;
}
