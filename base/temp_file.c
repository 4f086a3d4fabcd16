#include "base/temp_file.h"

#include "base/alloc.h"
#include "base/environment.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *folder(void)
{
    const char *path = environment_get("TMPDIR");
    return path ? path : "/tmp";
}

static enum status fail_to(const char *verb, struct error *err)
{
    enum status status = fail_errno(err, "cannot %s a temporary file in '%s'", verb, folder());
    error_hint(err, "set TMPDIR to a folder that can be written and has enough free space");
    return status;
}

static enum status create(struct temp_file *file, struct error *err)
{
    char *path = xasprintf("%s/firn-XXXXXX", folder());
    file->fd = mkostemp(path, O_CLOEXEC);
    file->is_open = file->fd >= 0;
    enum status status = file->is_open && !unlink(path) ? STATUS_OK : fail_to("create", err);
    free(path);
    return status;
}

enum status temp_file_append(struct temp_file *file, struct view bytes, struct error *err)
{
    enum status status = file->is_open ? STATUS_OK : create(file, err);
    if (status == STATUS_OK && !write_all(file->fd, bytes))
        return fail_to("write", err);
    file->size += status == STATUS_OK ? bytes.len : 0;
    return status;
}

enum status temp_file_read(const struct temp_file *file, uint64_t offset, size_t len,
                           struct buf *out, struct error *err)
{
    for (out->len = 0; out->len < len;) {
        size_t left = len - out->len;
        errno = EIO; /* The error to report if the file ends too soon. */
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->fd, buf_reserve(out, left), left, (off_t)(offset + out->len)));
        if (count <= 0)
            return fail_to("read", err);
        out->len += (size_t)count;
    }
    return STATUS_OK;
}

void temp_file_release(struct temp_file *file)
{
    if (file->is_open)
        close(file->fd);
    *file = (struct temp_file){0};
}
