#include "iglu/folder.h"

#include "base/alloc.h"
#include "base/uri.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

static struct view without_json_suffix(struct view name)
{
    return view_ends(name, VIEW(".json")) ? view_head(name, name.len - strlen(".json")) : name;
}

enum likeness file_likeness(struct view name)
{
    struct version version;
    if (without_json_suffix(name).len < name.len || version_parse(name, &version))
        return LIKE_SCHEMA;
    bool has_ending = memchr(name.data, '.', name.len) || memchr(name.data, '~', name.len);
    return has_ending ? UNLIKE_SCHEMA : MAYBE_SCHEMA;
}

bool name_is_hidden(struct view name)
{
    return view_starts(name, VIEW(".")) || view_is(name, "lost+found");
}

bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

char *folder_root(const char *path)
{
    size_t len = strlen(path);
    char *root = xasprintf("%s%sschemas", path, len && path[len - 1] == '/' ? "" : "/");
    if (!is_folder(root))
        root[len] = '\0';
    return root;
}

struct view reach_of_file(const char *path)
{
    const char *end = strrchr(path, '/');
    for (const char *at = path; (at = strstr(at, "/schemas/")); at++)
        end = at + strlen("/schemas");
    return view_between(path, end);
}

char *absolute_path(const char *path, const char *suffix)
{
    char *real = strstr(path, "/..") ? realpath(path, NULL) : NULL;
    path = real ? real : path;
    char *current = getcwd(NULL, 0);
    char *base = xasprintf("%s/", current ? current : ".");
    char *relative = xasprintf("%s%s%s", *path == '/' ? "/." : "./", path, suffix);
    struct buf absolute = BUF_INIT;
    buf_add_resolved_uri(&absolute, view_of(base), view_of(relative));
    free(relative);
    free(base);
    free(current);
    free(real);
    return buf_detach(&absolute);
}

static bool key_from_parts(const struct view parts[KEY_PATH_DEPTH], struct schema_key *key)
{
    struct buf uri = BUF_INIT;
    for (int i = 0; i < KEY_PATH_DEPTH; i++) {
        buf_add_string(&uri, i ? "/" : "iglu:");
        buf_add_view(&uri, parts[i]);
    }
    bool valid = key_parse(buf_view(&uri), key);
    buf_release(&uri);
    return valid;
}

bool key_from_path(struct view path, struct schema_key *key)
{
    struct view parts[KEY_PATH_DEPTH] = {0}, part;
    for (path = without_json_suffix(path); view_split(&path, '/', &part);) {
        memmove(parts, parts + 1, sizeof parts - sizeof part);
        parts[KEY_PATH_DEPTH - 1] = part;
    }
    return key_from_parts(parts, key);
}

bool key_from_self(const struct node *schema, struct schema_key *key)
{
    const struct node *self = node_get(schema, "self");
    struct view parts[] = {node_get_string(self, "vendor"), node_get_string(self, "name"),
                           node_get_string(self, "format"), node_get_string(self, "version")};
    return key_from_parts(parts, key);
}

static bool holds_schemas(const struct node *members)
{
    if (!node_is(members, NODE_OBJECT) || !members->count)
        return false;
    NODE_EACH (member, members)
        if (member->kind != NODE_OBJECT)
            return false;
    return true;
}

/* A settings file may have a `$schema` too, and an event a `type` or `properties`. */
bool looks_like_json_schema(const struct node *root)
{
    static const char *const types[] = {"object",  "array",   "string", "number",
                                        "integer", "boolean", "null"};
    struct view uri = node_get_string(root, "$schema");
    const struct node *type = node_get(root, "type");
    if (uri.data)
        return memmem(uri.data, uri.len, "//json-schema.org/", strlen("//json-schema.org/"));
    if (!type)
        return holds_schemas(node_get(root, "properties")) ||
               holds_schemas(node_get(root, "$defs")) ||
               holds_schemas(node_get(root, "definitions"));
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (view_is((type->first ? type->first : type)->text, types[i]))
            return true;
    return false;
}

struct view document_id(const struct node *schema)
{
    struct view id = node_get_string(schema, node_get(schema, "$id") ? "$id" : "id");
    return id.data ? uri_without_fragment(id) : VIEW("");
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

enum status folder_walk(const char *root, struct folder_visitor visitor, struct error *err)
{
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL, compare_names);
    if (!walk)
        return fail_errno(err, "cannot read '%s'", root);

    enum status status = STATUS_OK;
    for (FTSENT *entry; status == STATUS_OK && (entry = fts_read(walk));) {
        bool is_root = entry->fts_level == FTS_ROOTLEVEL;
        int kind = entry->fts_info;
        if (!is_root && (name_is_hidden(view_of(entry->fts_name)) ||
                         (kind == FTS_D && entry->fts_level == visitor.max_depth))) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (kind == FTS_F) {
            const char *relative = entry->fts_path + strlen(root);
            struct folder_entry file = {entry->fts_path, relative + strspn(relative, "/"),
                                        entry->fts_name};
            status = visitor.visit(visitor.context, &file, err);
        } else if (kind == FTS_DNR || kind == FTS_ERR || (is_root && kind == FTS_NS)) {
            errno = entry->fts_errno;
            status = fail_errno(err, "cannot read '%s'", entry->fts_path);
        }
    }
    fts_close(walk);
    return status;
}
