#include "base/file.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 16384 };

static enum status read_to_end(int fd, const char *path, size_t max_bytes, struct buf *out,
                               struct error *err)
{
    for (size_t start = out->len; out->len - start <= max_bytes;) {
        ssize_t got = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES);
        if (got == 0)
            return STATUS_OK;
        if (got > 0)
            out->len += (size_t)got;
        else if (errno != EINTR)
            return fail_errno(err, "cannot read '%s'", path);
    }
    char limit[16];
    return fail(err, STATUS_USAGE, "'%s' is larger than %s", path, format_bytes(max_bytes, limit));
}

enum status file_read(const char *path, size_t max_bytes, struct buf *out, bool *found,
                      struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (found)
        *found = fd >= 0;
    if (fd < 0 && found && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG))
        return STATUS_OK;
    if (fd < 0)
        return fail_errno(err, "cannot read '%s'", path);
    enum status status = read_to_end(fd, path, max_bytes, out, err);
    close(fd);
    return status;
}

bool write_all(int fd, struct view bytes)
{
    while (bytes.len) {
        ssize_t written = write(fd, bytes.data, bytes.len);
        if (written < 0 && errno != EINTR)
            return false;
        bytes = view_after(bytes, (size_t)MAX(written, 0));
    }
    return true;
}
