/* A folder of schemas. A file at vendor/name/format/version is found by that path. An index of the
 * whole tree finds the others by their `self` or `$id`, and serves as the listing. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/thread.h"
#include "iglu/folder.h"
#include "iglu/registry.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The resolver's cache decides how often the folder is consulted. This only lets a burst of
 * look-ups share one scan. */
#define INDEX_LIFETIME MICROS_PER_SECOND

struct indexed {
    struct schema_key key;
    const char *path;
    bool by_path;
};

struct folder {
    struct registry registry;
    /* If set, the registry has only this file as a schema, under `file_key`. */
    char *file;
    struct schema_key file_key;
    pthread_mutex_t lock; /* Guards the rest. */
    struct arena paths;
    VEC(struct indexed) index;
    struct map paths_by_id;
    bool has_plain_schemas;
    int64_t scanned_at; /* Zero before the first scan. */
};

static enum status index_contents(struct folder *folder, const char *path, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct buf text = BUF_INIT;
    struct doc doc;
    enum status status = file_read(path, DOC_MAX_BYTES, &text, NULL, err);
    if (status == STATUS_OK)
        status = doc_parse(&arena, buf_view(&text), &doc, err);
    if (status == STATUS_OK) {
        struct indexed named = {.path = path};
        struct view id = document_id(doc.root);
        folder->has_plain_schemas |= looks_like_json_schema(doc.root);
        if (key_from_self(doc.root, &named.key))
            vec_push(&folder->index, named);
        if (id.len && !map_get(&folder->paths_by_id, id))
            map_put(&folder->paths_by_id, id, (void *)path);
    }
    buf_release(&text);
    arena_release(&arena);
    return status;
}

static enum status index_file(void *context, const struct folder_entry *file, struct error *err)
{
    struct folder *folder = context;
    enum likeness likeness = file_likeness(view_of(file->name));
    if (likeness == UNLIKE_SCHEMA)
        return STATUS_OK;

    const char *path = arena_string(&folder->paths, view_of(file->path));
    struct indexed placed = {.path = path, .by_path = true};
    bool has_place = key_from_path(view_of(file->relative), &placed.key);
    if (has_place)
        vec_push(&folder->index, placed);
    enum status status = index_contents(folder, path, err);
    /* A broken file that its path identifies is reported when it is asked for. */
    if (status != STATUS_OK && likeness == LIKE_SCHEMA && !has_place && !folder->scanned_at &&
        !folder->file)
        log_warning("skipping '%s': %s", path, err->text);
    return STATUS_OK;
}

static enum status scan(struct folder *folder, struct error *err)
{
    folder->index.count = 0;
    map_release(&folder->paths_by_id, NULL);
    arena_reset(&folder->paths);
    struct folder_visitor visitor = {index_file, folder, folder->file ? DEPTH_AROUND_FILE : 0};
    enum status status = folder_walk(folder->registry.top, visitor, err);
    if (status == STATUS_OK)
        folder->scanned_at = clock_monotonic();
    return status;
}

/* Call with the lock held. */
static enum status refresh(struct folder *folder, struct error *err)
{
    ASSERT_LOCKED(&folder->lock);
    return clock_monotonic() - folder->scanned_at < INDEX_LIFETIME ? STATUS_OK : scan(folder, err);
}

/* Leaves `path` empty if no file has this key. A file whose path gives the key wins over a file
 * whose `self` does. */
static enum status find_in_index(struct folder *folder, const struct schema_key *key,
                                 struct buf *path, struct error *err)
{
    pthread_mutex_lock(&folder->lock);
    enum status status = refresh(folder, err);
    const struct indexed *best = NULL;
    VEC_EACH (entry, &folder->index)
        if (keys_are_equal(&entry->key, key) && (!best || entry->by_path > best->by_path))
            best = entry;
    path->len = 0;
    buf_add_string(path, best ? best->path : "");
    pthread_mutex_unlock(&folder->lock);
    return status;
}

/* Leaves `path` empty if no file has this key. */
static enum status find_file(struct folder *folder, const struct schema_key *key, struct buf *path,
                             struct error *err)
{
    if (folder->file) {
        if (keys_are_equal(key, &folder->file_key))
            buf_add_string(path, folder->file);
        return STATUS_OK;
    }
    struct stat info;
    buf_printf(path, "%s%s/%s/%s/" VERSION_FORMAT, folder->registry.top, KEY_ARG(key));
    if (stat(buf_string(path), &info) != 0)
        buf_add_string(path, ".json");
    if (stat(buf_string(path), &info) != 0 ? errno != EACCES : !S_ISREG(info.st_mode))
        return find_in_index(folder, key, path, err);
    return STATUS_OK;
}

static enum status read_schema(const char *path, struct buf *text, bool *found, struct error *err)
{
    enum status status = file_read(path, DOC_MAX_BYTES, text, found, err);
    return status == STATUS_USAGE ? STATUS_BAD_EVENT : status;
}

static enum status folder_fetch(struct registry *registry, const struct schema_key *key,
                                struct buf *text, enum schema_presence *presence, struct error *err)
{
    struct buf path = BUF_INIT;
    bool found = false;
    enum status status = find_file((struct folder *)registry, key, &path, err);
    if (status == STATUS_OK && path.len)
        status = read_schema(buf_string(&path), text, &found, err);
    *presence = found ? SCHEMA_FOUND : SCHEMA_ABSENT;
    if (status == STATUS_OK && !found)
        error_set(err, "no such file");
    buf_release(&path);
    return status;
}

static enum status folder_list(struct registry *registry, const struct schema_key *key,
                               struct versions *versions, bool *listed, struct error *err)
{
    struct folder *folder = (struct folder *)registry;
    *listed = true;
    if (folder->file) {
        if (keys_are_siblings(key, &folder->file_key) &&
            folder->file_key.version.model >= key->version.model)
            versions_add(versions, folder->file_key.version);
        return STATUS_OK;
    }
    pthread_mutex_lock(&folder->lock);
    enum status status = refresh(folder, err);
    VEC_EACH (entry, &folder->index)
        if (entry->key.version.model >= key->version.model && keys_are_siblings(&entry->key, key))
            versions_add(versions, entry->key.version);
    pthread_mutex_unlock(&folder->lock);
    return status;
}

static enum status folder_locate(struct registry *registry, struct view name, struct buf *path,
                                 struct error *err)
{
    struct folder *folder = (struct folder *)registry;
    struct schema_key key;
    if (key_parse(name, &key))
        return find_file(folder, &key, path, err);
    pthread_mutex_lock(&folder->lock);
    enum status status = refresh(folder, err);
    const char *found = map_get(&folder->paths_by_id, name);
    buf_add_string(path, found ? found : "");
    pthread_mutex_unlock(&folder->lock);
    return status;
}

static enum status folder_read(struct registry *registry, const char *path, struct buf *text,
                               bool *found, struct error *err)
{
    struct stat info;
    *found = view_starts(view_of(path), view_of(registry->top)) &&
             (stat(path, &info) == 0 ? S_ISREG(info.st_mode) : errno == EACCES);
    return *found ? read_schema(path, text, found, err) : STATUS_OK;
}

static enum status folder_browse(struct registry *registry, key_visitor *visit, void *context,
                                 struct error *err)
{
    struct folder *folder = (struct folder *)registry;
    if (folder->file) {
        visit(context, &folder->file_key);
        return STATUS_OK;
    }
    pthread_mutex_lock(&folder->lock);
    enum status status = refresh(folder, err);
    VEC_EACH (entry, &folder->index)
        visit(context, &entry->key);
    pthread_mutex_unlock(&folder->lock);
    return status;
}

static void folder_close(struct registry *registry)
{
    struct folder *folder = (struct folder *)registry;
    vec_release(&folder->index);
    map_release(&folder->paths_by_id, NULL);
    arena_release(&folder->paths);
    pthread_mutex_destroy(&folder->lock);
    free(folder->file);
    free(registry->top);
    free(registry->label);
    free(folder);
}

static struct folder *folder_new(const char *label, char *top)
{
    static const struct registry_ops ops = {folder_fetch,  folder_list, folder_close,
                                            folder_locate, folder_read, folder_browse};
    struct folder *folder = xcalloc(1, sizeof *folder);
    folder->registry = (struct registry){&ops, xstrdup(label), top};
    pthread_mutex_init(&folder->lock, NULL);
    return folder;
}

enum status folder_registry_open(const char *path, struct registry **out, struct error *err)
{
    char *root = folder_root(path);
    struct folder *folder = folder_new(path, absolute_path(root, "/"));
    free(root);

    enum status status =
        access(path, F_OK) == 0 ? STATUS_OK : fail_errno(err, "cannot read '%s'", path);
    if (status == STATUS_OK && !is_folder(path))
        status = fail(err, STATUS_USAGE, "the registry '%s' is not a folder", path);
    if (status == STATUS_OK)
        status = scan(folder, err);
    if (status == STATUS_OK && !folder->index.count && !folder->has_plain_schemas)
        status = fail(err, STATUS_USAGE, "the folder '%s' holds no schemas", path);
    if (status == STATUS_OK) {
        *out = &folder->registry;
        return STATUS_OK;
    }
    error_hint(err, "a registry is a URL, 'central', or a folder with files such as "
                    "schemas/com.acme/ad_click/jsonschema/1-0-0");
    folder_close(&folder->registry);
    return STATUS_USAGE;
}

enum status file_registry_open(const char *path, const struct schema_key *key,
                               struct registry **out, struct error *err)
{
    if (access(path, R_OK) != 0) {
        error_set_errno(err, "cannot read the schema '%s'", path);
        return STATUS_USAGE;
    }
    char *file = absolute_path(path, "");
    struct folder *folder = folder_new(path, xasprintf("%.*s/", VIEW_ARG(reach_of_file(file))));
    folder->file = file;
    folder->file_key = *key;
    *out = &folder->registry;
    return STATUS_OK;
}
