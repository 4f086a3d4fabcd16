#include "loader/sources/files/listing.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/view.h"
#include "storage/local_walk.h"

#include <dirent.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHOWN_PATHS = 10 };

/* Shell patterns for the names below a folder. One that matches a folder matches all within it. */
struct patterns {
    const char *const *items;
    size_t count;
};

/* The literal prefix that every match of the pattern begins with. */
static struct view pattern_prefix(const char *pattern)
{
    return (struct view){pattern, strcspn(pattern, "*?[\\")};
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static bool patterns_match(struct patterns patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (matches(patterns.items[i], name))
            return true;
    return false;
}

/* The pattern is cut to as many path segments as the name has. */
static bool leads_to(const char *pattern, const char *name)
{
    const char *end = strchrnul(pattern, '/');
    for (const char *slash = strchr(name, '/'); slash && *end; slash = strchr(slash + 1, '/'))
        end = strchrnul(end + 1, '/');
    char *head = xcheck(strndup(pattern, (size_t)(end - pattern)));
    bool leads = matches(head, name);
    free(head);
    return leads;
}

/* Whether `name` matches, or something below it could. */
static bool patterns_lead_to(struct patterns patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (leads_to(patterns.items[i], name))
            return true;
    return false;
}

/* Whether a file or folder of this name, which has no slash, is skipped. */
static bool is_hidden_name(const char *name)
{
    return name[0] == '.' || name[0] == '_';
}

/* Of a file's names, the one with the highest rank is listed. A replay knows a file by its name,
 * and a symbolic link such as `latest` may later point elsewhere. */
static int rank_of(const struct listing *listing, const struct listed_file *file)
{
    const struct map *preferred = listing->preferred_names;
    return 2 * (preferred && map_get(preferred, view_of(file->name))) + !file->is_aliased;
}

/* Adds the file, unless the listing has one with this `identity` already. */
static void add_unless_listed(struct listing *listing, struct view identity,
                              struct listed_file file)
{
    const size_t *index = map_get(&listing->indexes, identity);
    if (!index) {
        map_put(&listing->indexes, identity,
                arena_copy(&listing->arena, &listing->count, sizeof listing->count));
        vec_push(listing, file);
        return;
    }
    struct listed_file *listed = &listing->items[*index];
    bool replaces = rank_of(listing, &file) > rank_of(listing, listed);
    vec_push(&listing->repeated, replaces ? listed->path : file.path);
    if (replaces)
        *listed = file;
}

/* Whether the name is that of a marker, such as _SUCCESS, which Hadoop, Spark, Git or a desktop
 * leaves among data files. */
static bool is_marker_name(struct view name)
{
    static const char *const markers[] = {
        "_SUCCESS*",       "_started_*", "_committed_*", "_metadata", "_common_metadata",
        "_spark_metadata", ".*.crc",     ".DS_Store",    "._*",       ".git*",
        ".keep",
    };
    char text[NAME_MAX + 1];
    snprintf(text, sizeof text, "%.*s", VIEW_ARG(name));
    for (size_t i = 0; i < ARRAY_LEN(markers); i++)
        if (fnmatch(markers[i], text, 0) == 0)
            return true;
    return false;
}

/* The values of `mentioned`. */
static char as_hidden, as_input;

/* Remembers a hidden file or folder for listing_report. */
static void note_hidden(struct listing *listing, struct view path)
{
    if (map_get(&listing->mentioned, path))
        return;
    map_put(&listing->mentioned, path, &as_hidden);
    vec_push(&listing->hidden, arena_string(&listing->arena, path));
}

/* Records that the user named this path, so that listing_report does not report it as skipped. */
static void note_input(struct listing *listing, const char *path)
{
    struct view bare = view_of(path);
    while (bare.len && bare.data[bare.len - 1] == '/')
        bare.len--;
    map_put(&listing->mentioned, bare, &as_input);
}

static void note_paths(const struct strings *paths, const char *reason)
{
    for (size_t i = 0; i < MIN(paths->count, SHOWN_PATHS); i++)
        log_note("passed over '%s', because %s", paths->items[i], reason);
    if (paths->count > SHOWN_PATHS)
        log_note("passed over %zu more for the same reason", paths->count - SHOWN_PATHS);
}

void listing_report(const struct listing *listing)
{
    struct strings hidden = {0};
    VEC_EACH (path, &listing->hidden)
        if (map_get(&listing->mentioned, view_of(*path)) == &as_hidden)
            vec_push(&hidden, *path);
    note_paths(&listing->repeated, "the input has that file already, and it is read once");
    note_paths(&hidden, "its name begins with '.' or '_'");
    if (hidden.count)
        log_hint("to read such a file or folder, rename it, or give its path as the input");
    vec_release(&hidden);
}

/* Lists a local folder. */
struct walk {
    struct listing *listing;
    struct patterns patterns;
    size_t root_len;    /* With the slash. */
    struct map folders; /* Those entered so far: links may lead to one again, or in a circle. */
};

/* How the walk came to a path. */
enum route { ROUTE_NAMED, ROUTE_DIRECT, ROUTE_LINKED };

static enum status add_path(struct walk *walk, const char *path, enum route route,
                            struct error *err);

/* Standard input may be open in the middle of a file, at `offset`. */
static void add_file(struct listing *listing, struct listed_file file, const struct stat *info,
                     off_t offset)
{
    struct local_etag etag = local_etag_of(info);
    file.etag = arena_string(&listing->arena, view_of(etag.text));
    file.inode = info->st_ino;
    file.is_stream = !S_ISREG(info->st_mode);
    file.size_bytes = file.is_stream ? 0 : (uint64_t)info->st_size;
    uint64_t identity[] = {info->st_dev, info->st_ino, (uint64_t)offset};
    add_unless_listed(listing, VIEW_OF_OBJECT(identity), file);
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* A folder that was entered through a link is entered again under its own name, which is the
 * better one for its files. */
static bool first_visit(struct walk *walk, const struct stat *folder, enum route route)
{
    uint64_t identity[] = {folder->st_dev, folder->st_ino, route == ROUTE_LINKED};
    size_t before = walk->folders.count;
    map_put(&walk->folders, VIEW_OF_OBJECT(identity), walk);
    return walk->folders.count > before;
}

/* Whether a file or folder holds anything but markers and empty files. */
static bool may_hold_events(char *path)
{
    FTS *tree = xcheck(fts_open((char *[]){path, NULL}, FTS_LOGICAL, NULL));
    bool found = false;
    for (FTSENT *entry; !found && (entry = fts_read(tree));) {
        if (is_marker_name(view_of(basename(entry->fts_path))))
            fts_set(tree, entry, FTS_SKIP);
        else
            found = entry->fts_info == FTS_F ? entry->fts_statp->st_size > 0
                                             : entry->fts_info == FTS_DNR;
    }
    fts_close(tree);
    return found;
}

static bool is_link(const char *path, const struct dirent *entry)
{
    struct stat info;
    return entry->d_type == DT_UNKNOWN ? lstat(path, &info) == 0 && S_ISLNK(info.st_mode)
                                       : entry->d_type == DT_LNK;
}

static enum status add_child(struct walk *walk, const char *folder, const struct dirent *entry,
                             enum route route, struct error *err)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    char *path = arena_printf(&walk->listing->arena, "%s%s%s", folder, slash, entry->d_name);
    if (!patterns_lead_to(walk->patterns, path + walk->root_len))
        return STATUS_OK;
    if (is_hidden_name(entry->d_name)) {
        if (may_hold_events(path))
            note_hidden(walk->listing, view_of(path));
        return STATUS_OK;
    }
    bool is_linked = route == ROUTE_LINKED || is_link(path, entry);
    return add_path(walk, path, is_linked ? ROUTE_LINKED : ROUTE_DIRECT, err);
}

static enum status add_folder(struct walk *walk, const char *path, enum route route,
                              struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_child, by_name);
    if (count < 0)
        return fail_errno(err, "cannot list the folder '%s'", path);

    enum status status = STATUS_OK;
    for (int i = 0; i < count; i++) {
        if (status == STATUS_OK)
            status = add_child(walk, path, entries[i], route, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static enum status add_path(struct walk *walk, const char *path, enum route route,
                            struct error *err)
{
    struct stat info;
    bool named = route == ROUTE_NAMED;
    if (stat(path, &info) != 0)
        return fail_errno(err, "cannot read '%s'", path);
    if (S_ISDIR(info.st_mode))
        return first_visit(walk, &info, route) ? add_folder(walk, path, route, err) : STATUS_OK;
    if (!named && !patterns_match(walk->patterns, path + walk->root_len))
        return STATUS_OK;
    struct listed_file file = {.path = path,
                               .name = named ? basename(path) : path + walk->root_len,
                               .is_aliased = route == ROUTE_LINKED};
    if (named || S_ISREG(info.st_mode))
        add_file(walk->listing, file, &info, 0);
    else /* A pipe that nobody writes to would block for ever. */
        log_warning("'%s' is not a regular file, and is read only if it is named as an input",
                    path);
    return STATUS_OK;
}

static enum status add_stdin(struct listing *listing, struct error *err)
{
    struct stat info;
    if (fstat(STDIN_FILENO, &info) != 0)
        return fail_errno(err, "cannot read standard input");
    off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    add_file(listing, (struct listed_file){.path = "standard input", .name = "-", .is_stdin = true},
             &info, MAX(offset, 0));
    return STATUS_OK;
}

/* Lists a bucket's folder. */
struct search {
    struct listing *listing;
    struct store *bucket; /* Opened at its top, so keys are whole names. */
    const char *folder;   /* "", or ends in a slash. */
    struct patterns patterns;
    bool has_objects;
    VEC(struct listed_file) found;
};

/* Inputs in one bucket share its credentials and connections. */
static enum status open_bucket(struct listing *listing, const char *uri, struct store **out,
                               struct error *err)
{
    enum status status =
        store_open_with(uri, &(struct store_options){.retry = listing->retry}, out, err);
    if (status != STATUS_OK)
        return status;
    VEC_EACH (known, &listing->buckets) {
        if (!strcmp((*known)->uri, (*out)->uri)) {
            (*out)->ops->close(*out);
            *out = *known;
            return STATUS_OK;
        }
    }
    vec_push(&listing->buckets, *out);
    return STATUS_OK;
}

struct listed_file listed_object(struct listing *listing, struct store *bucket,
                                 const struct store_object *object, const char *name)
{
    const char *path = arena_printf(&listing->arena, "%s/%s", bucket->uri, object->key);
    const char *key = path + strlen(bucket->uri) + 1;
    return (struct listed_file){.path = path,
                                .name = key + (name - object->key),
                                .etag = arena_string(&listing->arena, view_of(object->etag)),
                                .size_bytes = object->size_bytes,
                                .bucket = bucket,
                                .key = key};
}

/* The end of the first segment of `name` that is hidden, or NULL. Sets `*is_marker` if any segment
 * from there on is a well-known marker. */
static const char *find_hidden(const char *name, bool *is_marker)
{
    const char *end = NULL;
    *is_marker = false;
    for (struct view rest = view_of(name), segment; view_split(&rest, '/', &segment);) {
        if (!end && is_hidden_name(segment.data))
            end = segment.data + segment.len;
        *is_marker |= end && is_marker_name(segment);
    }
    return end;
}

static bool add_if_wanted(void *context, const struct store_object *object)
{
    struct search *search = context;
    const char *name = object->key + strlen(search->folder);
    search->has_objects = true;
    if (!patterns_match(search->patterns, name))
        return true;
    bool is_marker;
    const char *hidden_end = find_hidden(name, &is_marker);
    if (!hidden_end) {
        vec_push(&search->found, listed_object(search->listing, search->bucket, object, name));
    } else if (object->size_bytes && !is_marker) {
        char *path = xasprintf("%s/%.*s", search->bucket->uri,
                               VIEW_ARG(view_between(object->key, hidden_end)));
        note_hidden(search->listing, view_of(path));
        free(path);
    }
    return true;
}

static bool note_any(void *context, const struct store_object *object)
{
    (void)object;
    ((struct search *)context)->has_objects = true;
    return false;
}

static int by_bytes(const void *a, const void *b)
{
    return view_compare(*(const struct view *)a, *(const struct view *)b);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct listed_file *)a)->key, ((const struct listed_file *)b)->key);
}

static enum status add_bucket_folder(struct search *search, struct error *err)
{
    struct store *bucket = search->bucket;
    VEC(struct view) prefixes = {0};
    for (size_t i = 0; i < search->patterns.count; i++)
        vec_push(&prefixes, pattern_prefix(search->patterns.items[i]));
    vec_sort(&prefixes, by_bytes);

    enum status status = STATUS_OK;
    const struct view *walked = NULL;
    VEC_EACH (prefix, &prefixes) {
        if (status != STATUS_OK || (walked && view_starts(*prefix, *walked)))
            continue;
        char *start = xasprintf("%s%.*s", search->folder, VIEW_ARG(*prefix));
        status = bucket->ops->walk(bucket, start, NULL, add_if_wanted, search, err);
        free(start);
        walked = prefix;
    }
    vec_release(&prefixes);

    if (status == STATUS_OK && !search->has_objects)
        status = bucket->ops->walk(bucket, search->folder, NULL, note_any, search, err);
    if (status != STATUS_OK || search->has_objects)
        return status;
    error_set(err, "there is nothing in '%s/%s'", bucket->uri, search->folder);
    error_hint(err, "give the full name of an object or a folder, not just its beginning");
    return STATUS_SETUP;
}

/* `search->folder` starts as the whole key that the user gave. */
static enum status add_object_or_folder(struct search *search, struct error *err)
{
    struct arena *arena = &search->listing->arena;
    const char *key = search->folder;
    if (!*key || key[strlen(key) - 1] == '/')
        return add_bucket_folder(search, err);

    struct store_object object;
    enum status status = search->bucket->ops->head(search->bucket, key, arena, &object, err);
    if (status != STATUS_OK && status != STATUS_SETUP)
        return status;
    search->folder = arena_printf(arena, "%s/", key);
    if (status == STATUS_OK && !object.etag)
        return add_bucket_folder(search, err);

    /* A policy may deny a folder's bare name, and some tools keep an empty object under it. */
    struct error cause = ERROR_INIT;
    enum status as_folder = status != STATUS_OK || !object.size_bytes
                                ? add_bucket_folder(search, &cause)
                                : STATUS_SETUP;
    if (as_folder != STATUS_SETUP || search->has_objects) {
        *err = cause;
        return as_folder;
    }
    if (status == STATUS_OK)
        vec_push(&search->found,
                 listed_object(search->listing, search->bucket, &object, basename(key)));
    return status;
}

/* Adds the object that `uri` names. If there is no such object, treats `uri` as a folder and adds
 * the objects in it that match `patterns`. A folder without any object is an error, like a missing
 * folder on disk. */
static enum status add_bucket_input(struct listing *listing, const char *uri,
                                    struct patterns patterns, struct error *err)
{
    const char *slash = strchrnul(uri + uri_scheme(uri).len + strlen("://"), '/');
    struct search search = {
        .listing = listing, .folder = slash + (*slash == '/'), .patterns = patterns};
    enum status status = open_bucket(
        listing, arena_string(&listing->arena, view_between(uri, slash)), &search.bucket, err);
    if (status == STATUS_OK)
        status = add_object_or_folder(&search, err);
    vec_sort(&search.found, by_key);
    struct buf identity = BUF_INIT;
    VEC_EACH (file, &search.found) {
        identity.len = 0;
        buf_add_canonical_uri(&identity, file->path);
        add_unless_listed(listing, buf_view(&identity), *file);
    }
    buf_release(&identity);
    vec_release(&search.found);
    return status;
}

enum status listing_add_matching(struct listing *listing, const char *folder,
                                 const char *const *patterns, size_t pattern_count,
                                 struct error *err)
{
    note_input(listing, folder);
    if (is_bucket_uri(folder))
        return add_bucket_input(listing, folder, (struct patterns){patterns, pattern_count}, err);
    size_t len = strlen(folder);
    struct walk walk = {
        listing, {patterns, pattern_count}, len + (len && folder[len - 1] != '/'), MAP_INIT};
    enum status status =
        add_path(&walk, arena_string(&listing->arena, view_of(folder)), ROUTE_NAMED, err);
    struct view scheme = uri_scheme(folder);
    if (status != STATUS_OK && scheme.len) { /* The rest of a URI can hold a password. */
        error_set(err, "cannot read from %.*s://", VIEW_ARG(scheme));
        error_hint(err, "an input is a local file, a folder, s3://, gs://, abfss://, or '-' for "
                        "standard input");
    }
    map_release(&walk.folders, NULL);
    return status;
}

enum status listing_add(struct listing *listing, const char *input, struct error *err)
{
    if (!strcmp(input, "-"))
        return add_stdin(listing, err);

    size_t before = listing->count + listing->repeated.count;
    enum status status = listing_add_matching(listing, input, (const char *[]){"*"}, 1, err);
    if (status == STATUS_OK && listing->count + listing->repeated.count == before)
        log_warning("the folder '%s' has no files; names that begin with '.' or '_' do not count",
                    input);
    return status;
}

void listing_release(struct listing *listing)
{
    VEC_EACH (bucket, &listing->buckets)
        (*bucket)->ops->close(*bucket);
    vec_release(&listing->buckets);
    vec_release(&listing->repeated);
    vec_release(&listing->hidden);
    map_release(&listing->indexes, NULL);
    map_release(&listing->mentioned, NULL);
    vec_release(listing);
    arena_release(&listing->arena);
}
