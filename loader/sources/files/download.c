#include "loader/sources/files/download.h"

#include "base/thread.h"

enum { PIECE_BYTES = 4 << 20, MAX_PIECES = 8 };

struct piece {
    const struct listed_file *file;
    uint64_t offset;
    size_t len;
    struct thread thread; /* While it runs, the members below belong to it. */

    enum status status;
    struct error err;
    struct buf bytes;
};

struct download {
    const struct listed_file *next_file, *end; /* With the offset, what to ask for next. */
    uint64_t next_offset;
    struct piece ring[MAX_PIECES];
    size_t started, finished; /* Of all pieces so far. */
    size_t taken;             /* Bytes of the oldest piece. */
};

struct download *download_new(const struct listed_file *files, size_t count)
{
    struct download *download = xcalloc(1, sizeof *download);
    download->next_file = files;
    download->end = files + count;
    return download;
}

static void *fetch(void *context)
{
    struct piece *piece = context;
    const struct listed_file *file = piece->file;
    piece->bytes.len = 0;
    piece->status = file->bucket->ops->read_version(
        file->bucket, file->key, file->etag, piece->offset, piece->len, &piece->bytes, &piece->err);
    return NULL;
}

static void start_pieces(struct download *download)
{
    while (download->started - download->finished < MAX_PIECES &&
           download->next_file < download->end) {
        const struct listed_file *file = download->next_file;
        if (!file->bucket || download->next_offset == file->size_bytes) {
            download->next_file++;
            download->next_offset = 0;
            continue;
        }
        struct piece *piece = &download->ring[download->started++ % MAX_PIECES];
        piece->file = file;
        piece->offset = download->next_offset;
        piece->len = (size_t)MIN(file->size_bytes - piece->offset, PIECE_BYTES);
        download->next_offset += piece->len;
        thread_start_or_run(&piece->thread, fetch, piece);
    }
}

enum status download_read(struct download *download, const struct listed_file *file,
                          struct buf *out, size_t wanted, struct error *err)
{
    while (wanted) {
        start_pieces(download);
        struct piece *piece = &download->ring[download->finished % MAX_PIECES];
        if (download->finished == download->started || piece->file != file)
            break;
        thread_join(&piece->thread);
        if (piece->status != STATUS_OK) {
            *err = piece->err;
            return piece->status;
        }
        struct view bytes = view_head(view_after(buf_view(&piece->bytes), download->taken), wanted);
        buf_add_view(out, bytes);
        wanted -= bytes.len;
        download->taken = (download->taken + bytes.len) % piece->len;
        download->finished += !download->taken;
    }
    return STATUS_OK;
}

void download_free(struct download *download)
{
    if (!download)
        return;
    for (size_t i = 0; i < MAX_PIECES; i++) {
        thread_join(&download->ring[i].thread);
        buf_release(&download->ring[i].bytes);
    }
    free(download);
}
