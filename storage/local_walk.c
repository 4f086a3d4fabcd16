#include "storage/local_walk.h"

#include "base/alloc.h"
#include "base/calendar.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct local_etag local_etag_of(const struct stat *file)
{
    struct local_etag etag;
    snprintf(etag.text, sizeof etag.text, "%lld-%lld.%09ld", (long long)file->st_size,
             (long long)file->st_mtim.tv_sec, file->st_mtim.tv_nsec);
    return etag;
}

struct walk {
    const char *root;
    struct view prefix;
    const char *after;
    store_walker *visit;
    void *context;
    struct buf key; /* Of the current entry. */
    bool has_stopped;
};

static enum status walk_folder(struct walk *walk, int parent, const char *name, struct error *err);

/* A file or folder that vanishes during a walk is skipped. */
static enum status walk_failure(struct walk *walk, struct error *err)
{
    return errno == ENOENT
               ? STATUS_OK
               : fail_errno(err, "cannot list '%s%s'", walk->root, buf_string(&walk->key));
}

static enum status walk_entry(struct walk *walk, int folder, const struct dirent *entry,
                              struct error *err)
{
    const char *key = buf_string(&walk->key);
    bool is_wanted =
        view_starts(view_of(key), walk->prefix) && (!walk->after || strcmp(key, walk->after) > 0);
    if (entry->d_type == DT_REG && !is_wanted)
        return STATUS_OK;
    struct stat about;
    if (fstatat(folder, entry->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
        return walk_failure(walk, err);
    if (S_ISREG(about.st_mode) && is_wanted) {
        struct local_etag etag = local_etag_of(&about);
        int64_t time = about.st_mtim.tv_sec * MICROS_PER_SECOND + about.st_mtim.tv_nsec / 1000;
        struct store_object object = {key, (uint64_t)about.st_size, time, etag.text};
        walk->has_stopped = !walk->visit(walk->context, &object);
    }
    buf_add_char(&walk->key, '/');
    bool may_match = view_starts(buf_view(&walk->key), view_head(walk->prefix, walk->key.len));
    return S_ISDIR(about.st_mode) && may_match ? walk_folder(walk, folder, entry->d_name, err)
                                               : STATUS_OK;
}

static enum status walk_folder(struct walk *walk, int parent, const char *name, struct error *err)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return walk_failure(walk, err);
    DIR *folder = xcheck(fdopendir(fd));
    enum status status = STATUS_OK;
    for (size_t len = walk->key.len; status == STATUS_OK && !walk->has_stopped;) {
        walk->key.len = len;
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? walk_failure(walk, err) : STATUS_OK;
            break;
        }
        buf_add_string(&walk->key, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = walk_entry(walk, fd, entry, err);
    }
    closedir(folder);
    return status;
}

enum status local_walk(struct store *store, const char *prefix, const char *after,
                       store_walker *visit, void *context, struct error *err)
{
    char *root = xasprintf("%s/", uri_local_path(store->uri));
    struct walk walk = {root, view_of(prefix), after, visit, context, BUF_INIT, false};
    enum status status = walk_folder(&walk, AT_FDCWD, root, err);
    buf_release(&walk.key);
    free(root);
    return status;
}
