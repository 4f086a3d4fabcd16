#include "storage/local.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/uuid.h"
#include "storage/local_walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct local_store {
    struct store store;
    char *uri;
    const char *root; /* Absolute; within `uri`. */
};

enum { EARLY_WRITE_BYTES = 256 * 1024 };

struct local_upload {
    struct upload upload;
    const struct local_store *local;
    char *path;
    int fd;
};

static char *path_of(const struct store *store, const char *key)
{
    return xasprintf("%s/%s", ((const struct local_store *)store)->root, key);
}

/* `path` is absolute. */
static char *parent_of(const char *path)
{
    return xasprintf("%.*s", (int)MAX(strrchr(path, '/') - path, 1), path);
}

static enum status sync_folder(const char *folder, struct error *err)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system has nothing to sync for a folder. */
    bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    enum status status = synced ? STATUS_OK : fail_errno(err, "cannot sync folder '%s'", folder);
    if (fd >= 0)
        close(fd);
    return status;
}

/* Makes a new name durable, by syncing every folder up to the root. Another process may have
 * created one of those folders and died before it could sync. */
static enum status sync_name(const struct local_store *local, const char *path, struct error *err)
{
    char *folder = parent_of(path);
    enum status status = sync_folder(folder, err);
    if (status == STATUS_OK && strlen(folder) > MAX(strlen(local->root), 1))
        status = sync_name(local, folder, err);
    free(folder);
    return status;
}

static enum status make_folder(const char *folder, struct error *err)
{
    if (access(folder, F_OK) == 0)
        return STATUS_OK;
    char *parent = parent_of(folder);
    enum status status = make_folder(parent, err);
    if (status == STATUS_OK && mkdir(folder, 0777) != 0 && errno != EEXIST)
        status = fail_errno(err, "cannot make folder '%s'", folder);
    if (status == STATUS_OK)
        status = sync_folder(parent, err);
    free(parent);
    return status;
}

static enum status open_new(const char *path, int *fd, struct error *err)
{
    char *folder = parent_of(path);
    enum status status = make_folder(folder, err);
    *fd = status == STATUS_OK ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (status == STATUS_OK && *fd < 0)
        status = fail_errno(err, "cannot create a file in '%s'", folder);
    free(folder);
    return status;
}

static enum status write_file(int fd, const char *path, struct view bytes, struct error *err)
{
    return write_all(fd, bytes) ? STATUS_OK : fail_errno(err, "cannot write '%s'", path);
}

static enum status sync_and_close(int fd, const char *path, struct error *err)
{
    enum status status = fsync(fd) == 0 ? STATUS_OK : fail_errno(err, "cannot write '%s'", path);
    if (close(fd) != 0 && status == STATUS_OK)
        status = fail_errno(err, "cannot write '%s'", path);
    return status;
}

/* Writes a temporary file, and gives it its name with `publish`: link(2) or rename(2). */
static enum status put(struct store *store, const char *key, struct view body,
                       int (*publish)(const char *from, const char *to), struct error *err)
{
    char *path = path_of(store, key), *folder = parent_of(path);
    char *temporary = xasprintf("%s/.%s.tmp", folder, uuid_random().text);
    int fd;
    enum status status = open_new(temporary, &fd, err);
    if (status != STATUS_OK)
        goto out;
    status = write_file(fd, path, body, err);
    if (status == STATUS_OK)
        status = sync_and_close(fd, path, err);
    else
        close(fd);
    if (status == STATUS_OK && publish(temporary, path) != 0)
        status = errno == EEXIST ? fail(err, STATUS_CONFLICT, "'%s' exists already", path)
                                 : fail_errno(err, "cannot create '%s'", path);
    unlink(temporary);
    if (status == STATUS_OK)
        status = sync_name((struct local_store *)store, path, err);
out:
    free(temporary);
    free(folder);
    free(path);
    return status;
}

/* NFS repeats a request whose answer was lost, and then finds the name taken by the first. */
static int link_once(const char *from, const char *to)
{
    int result = link(from, to);
    struct stat about;
    if (result == 0 || errno != EEXIST || stat(from, &about) != 0)
        return result;
    errno = EEXIST;
    return about.st_nlink > 1 ? 0 : result;
}

static enum status local_create(struct store *store, const char *key, struct view body,
                                struct error *err)
{
    return put(store, key, body, link_once, err);
}

static enum status local_replace(struct store *store, const char *key, struct view body,
                                 struct error *err)
{
    return put(store, key, body, rename, err);
}

static enum status upload_write(struct upload *upload, struct view bytes, struct error *err)
{
    struct local_upload *file = (struct local_upload *)upload;
    enum status status = write_file(file->fd, file->path, bytes, err);
    /* The disk starts on these bytes now, so the final fsync has little left to wait for. That
     * fsync reports any failure. */
    if (status == STATUS_OK && bytes.len >= EARLY_WRITE_BYTES)
        sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return status;
}

static void upload_free(struct local_upload *file, bool keep)
{
    if (!keep)
        unlink(file->path);
    free(file->path);
    free(file);
}

static enum status upload_finish(struct upload *upload, struct error *err)
{
    struct local_upload *file = (struct local_upload *)upload;
    enum status status = sync_and_close(file->fd, file->path, err);
    if (status == STATUS_OK)
        status = sync_name(file->local, file->path, err);
    upload_free(file, status == STATUS_OK);
    return status;
}

static void upload_abandon(struct upload *upload)
{
    struct local_upload *file = (struct local_upload *)upload;
    close(file->fd);
    upload_free(file, false);
}

static enum status local_upload(struct store *store, const char *key, struct upload **out,
                                struct error *err)
{
    static const struct upload_ops ops = {upload_write, upload_finish, upload_abandon};
    struct local_upload *file = xmalloc(sizeof *file);
    *file = (struct local_upload){{&ops}, (struct local_store *)store, path_of(store, key), -1};
    enum status status = open_new(file->path, &file->fd, err);
    if (status == STATUS_OK)
        *out = &file->upload;
    else
        upload_free(file, true);
    return status;
}

static enum status read_exactly(int fd, const char *path, uint64_t offset, size_t len,
                                struct buf *out, struct error *err)
{
    while (len) {
        /* In steps, so that a length from a damaged file cannot claim all memory. */
        size_t step = MIN(len, (size_t)1 << 24);
        ssize_t got = pread(fd, buf_reserve(out, step), step, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "cannot read '%s'", path);
        if (got == 0)
            return fail(err, STATUS_FATAL, "'%s' is cut short: it has no byte %" PRIu64, path,
                        offset);
        out->len += (size_t)got;
        offset += (uint64_t)got;
        len -= (size_t)got;
    }
    return STATUS_OK;
}

static enum status local_read(struct store *store, const char *key, struct buf *out, bool *found,
                              struct error *err)
{
    char *path = path_of(store, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    enum status status = STATUS_OK;
    *found = fd >= 0;
    if (*found && fstat(fd, &about) == 0)
        status = read_exactly(fd, path, 0, (size_t)about.st_size, out, err);
    else if (errno != ENOENT)
        status = fail_errno(err, "cannot read '%s'", path);
    if (*found)
        close(fd);
    free(path);
    return status;
}

static enum status local_read_range(struct store *store, const char *key, uint64_t offset,
                                    size_t len, struct buf *out, struct error *err)
{
    char *path = path_of(store, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    enum status status = fd >= 0 ? read_exactly(fd, path, offset, len, out, err)
                                 : fail_errno(err, "cannot read '%s'", path);
    if (fd >= 0)
        close(fd);
    free(path);
    return status;
}

static enum status local_exists(struct store *store, const char *key, bool *found,
                                struct error *err)
{
    char *path = path_of(store, key);
    *found = access(path, F_OK) == 0;
    enum status status =
        *found || errno == ENOENT ? STATUS_OK : fail_errno(err, "cannot look for '%s'", path);
    free(path);
    return status;
}

static enum status local_list(struct store *store, const char *folder, store_visitor *visit,
                              void *context, struct error *err)
{
    char *path = path_of(store, folder);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            visit(context, entry->d_name);
    enum status status =
        !errno || errno == ENOENT ? STATUS_OK : fail_errno(err, "cannot list '%s'", path);
    if (listing)
        closedir(listing);
    free(path);
    return status;
}

static enum status local_remove(struct store *store, const char *key, struct error *err)
{
    char *path = path_of(store, key);
    enum status status = unlink(path) == 0 || errno == ENOENT
                             ? STATUS_OK
                             : fail_errno(err, "cannot remove '%s'", path);
    free(path);
    return status;
}

/* A folder that is missing would be made in the nearest one that exists. */
static enum status check_folder(const char *folder, struct error *err)
{
    if (access(folder, W_OK | X_OK) == 0)
        return STATUS_OK;
    if (errno != ENOENT) {
        enum status status = fail_errno(err, "cannot write in folder '%s'", folder);
        error_hint(err, "let the user %u write there, with chown or chmod", (unsigned)geteuid());
        return status;
    }
    char *parent = parent_of(folder);
    enum status status = check_folder(parent, err);
    free(parent);
    return status;
}

/* The folders directly below count too, since another user's load may have made them. */
static enum status local_check_write(struct store *store, const char *key, struct error *err)
{
    char *path = path_of(store, key), *folder = parent_of(path);
    enum status status = check_folder(folder, err);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry;
         status == STATUS_OK && listing && (entry = readdir(listing));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        char *below = xasprintf("%s/%s", folder, entry->d_name);
        status = check_folder(below, err);
        free(below);
    }
    if (listing)
        closedir(listing);
    free(folder);
    free(path);
    return status;
}

static void local_close(struct store *store)
{
    free(((struct local_store *)store)->uri);
    free(store);
}

/* Appends the absolute path, with no slash at its end, and with links resolved as far as it
 * exists: a table gets one location however its folder is spelled. */
static enum status resolve(const char *path, struct buf *out, struct error *err)
{
    struct buf next = BUF_INIT;
    enum status status = STATUS_OK;
    char *start = *path == '/' ? xstrdup("") : getcwd(NULL, 0);
    if (!start)
        return fail_errno(err, "cannot find the working folder");
    buf_add_string(out, strcmp(start, "/") ? start : "");
    free(start);
    for (struct view rest = view_of(path), part; view_split(&rest, '/', &part);) {
        if (!part.len || view_is(part, "."))
            continue;
        next.len = 0;
        buf_printf(&next, "%s/%.*s", buf_string(out), VIEW_ARG(part));
        char *real = realpath(buf_string(&next), NULL);
        if (real) {
            out->len = 0;
            buf_add_string(out, strcmp(real, "/") ? real : "");
            free(real);
        } else if (errno != ENOENT || view_is(part, "..")) {
            status = fail_errno(err, "cannot reach '%s'", path);
            break;
        } else {
            buf_printf(out, "/%.*s", VIEW_ARG(part));
        }
    }
    buf_release(&next);
    return status;
}

static enum status open_location(const char *where, const struct store_options *options,
                                 struct store **out, struct error *err)
{
    static const struct store_ops ops = {
        .create = local_create,
        .replace = local_replace,
        .upload = local_upload,
        .read = local_read,
        .read_range = local_read_range,
        .exists = local_exists,
        .list = local_list,
        .walk = local_walk,
        .remove = local_remove,
        .check_write = local_check_write,
        .close = local_close,
    };
    (void)options;
    const char *path = uri_local_path(where);
    struct buf root = BUF_INIT;
    struct stat about;
    enum status status = resolve(path, &root, err);
    if (status == STATUS_OK && stat(buf_string(&root), &about) == 0 && !S_ISDIR(about.st_mode))
        status = fail(err, STATUS_USAGE, "'%s' is a file, not a folder", path);
    if (status == STATUS_OK) {
        struct local_store *local = xmalloc(sizeof *local);
        char *uri = xasprintf("file://%s", buf_string(&root));
        *local = (struct local_store){{&ops, uri}, uri, uri + strlen("file://")};
        *out = &local->store;
    }
    buf_release(&root);
    return status;
}

static bool takes_location(const char *where)
{
    const char *path = uri_local_path(where);
    return path && *path;
}

const struct store_driver local_driver = {takes_location, open_location};
