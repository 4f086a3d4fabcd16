#include "loader/sources/files/listing.h"

#include "base/log.h"
#include "loader/sources/files/bucket_listing.h"
#include "loader/sources/files/selection.h"
#include "storage/local_walk.h"

#include <dirent.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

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
    listing_offer(listing, (struct view){(const char *)identity, sizeof identity}, file);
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
    map_put(&walk->folders, (struct view){(const char *)identity, sizeof identity}, walk);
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
            listing_pass_over(walk->listing, view_of(path));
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
        log_warning("'%s' is not a regular file, and is read only if it is named", path);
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

enum status listing_add_matching(struct listing *listing, const char *folder,
                                 const char *const *patterns, size_t pattern_count,
                                 struct error *err)
{
    listing_note_input(listing, folder);
    if (is_bucket_uri(folder))
        return listing_add_bucket(listing, folder, (struct patterns){patterns, pattern_count}, err);
    size_t len = strlen(folder);
    struct walk walk = {
        listing, {patterns, pattern_count}, len + (len && folder[len - 1] != '/'), MAP_INIT};
    enum status status =
        add_path(&walk, arena_string(&listing->arena, view_of(folder)), ROUTE_NAMED, err);
    struct view scheme = uri_scheme(folder);
    if (status != STATUS_OK && scheme.len) { /* The rest of a URI can hold a password. */
        error_set(err, "cannot read from %.*s://", VIEW_ARG(scheme));
        error_hint(err,
                   "an input is a local file, a folder, s3://, gs://, or '-' for standard input");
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
