#include "loader/sources/files/files.h"

#include "base/hash.h"
#include "base/uuid.h"
#include "loader/sources/files/decoding.h"
#include "loader/sources/files/download.h"
#include "loader/sources/files/framing.h"
#include "loader/sources/files/local_file.h"

#include <unistd.h>

struct files {
    struct listing listing;
    size_t max_event_bytes;
    uint64_t total_bytes;
    off_t stdin_start;
    bool has_load_ids;
    int64_t load_serial;

    size_t opened;             /* The number of listed files opened so far. */
    uint64_t done_bytes;       /* The total size of the finished files. */
    struct download *download; /* From the first file in a bucket on. */

    /* For the file being read. */
    struct local_file *local; /* NULL in a bucket. */
    struct decoding *decoding;
    struct framer *framer;
    uint64_t load_id;
};

struct files *files_of(const struct listed_file *chosen, size_t count, size_t max_event_bytes)
{
    struct files *files = xcalloc(1, sizeof *files);
    files->max_event_bytes = max_event_bytes;
    files->stdin_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

    bool sized = true;
    for (size_t i = 0; i < count; i++) {
        vec_push(&files->listing, chosen[i]);
        sized &= !chosen[i].is_stream;
        files->total_bytes = sized ? files->total_bytes + chosen[i].size_bytes : 0;
    }
    return files;
}

enum status files_open(const char *const *inputs, size_t input_count, size_t max_event_bytes,
                       struct retry_policy retry, struct files **out, struct error *err)
{
    struct listing listing = {.retry = retry};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < input_count && status == STATUS_OK; i++)
        status = listing_add(&listing, inputs[i], err);
    if (status == STATUS_OK)
        listing_report(&listing);
    *out = status == STATUS_OK ? files_of(listing.items, listing.count, max_event_bytes) : NULL;
    listing_release(*out ? &(*out)->listing : &listing);
    if (*out)
        (*out)->listing = listing;
    return status;
}

static void close_file(struct files *files)
{
    files->done_bytes += files->decoding ? decoding_position(files->decoding) : 0;
    framer_free(files->framer);
    decoding_close(files->decoding);
    local_file_close(files->local);
    files->framer = NULL;
    files->decoding = NULL;
    files->local = NULL;
}

static enum status read_local(void *context, struct buf *out, size_t wanted, struct error *err)
{
    return local_file_read(((struct files *)context)->local, out, wanted, err);
}

static enum status read_remote(void *context, struct buf *out, size_t wanted, struct error *err)
{
    struct files *files = context;
    const struct listed_file *file = &files->listing.items[files->opened - 1];
    if (!files->download)
        files->download = download_new(file, files->listing.count - (files->opened - 1));
    return download_read(files->download, file, out, wanted, err);
}

static void stop_download(struct files *files)
{
    download_free(files->download);
    files->download = NULL;
}

void files_identify_load(struct files *files, int64_t load_serial)
{
    files->has_load_ids = true;
    files->load_serial = load_serial;
}

/* Nothing shows that a pipe gives the same events as before, so each reading of one is new. */
static uint64_t load_id_of(const struct listed_file *file, int64_t load_serial)
{
    uint64_t id = file->is_stream
                      ? random_bits()
                      : XXH3_64bits_withSeed(file->etag, strlen(file->etag), (uint64_t)load_serial);
    return id ? id : 1;
}

static enum status open_next(struct files *files, struct error *err)
{
    const struct listed_file *file = &files->listing.items[files->opened++];
    enum status status = file->bucket ? STATUS_OK : local_file_open(file, &files->local, err);
    if (status != STATUS_OK)
        return status;
    files->load_id = files->has_load_ids ? load_id_of(file, files->load_serial) : 0;
    files->framer = framer_new(file->path, files->max_event_bytes);
    return decoding_open(file->bucket ? read_remote : read_local, files, &files->decoding, err);
}

static enum status read_chunk(struct files *files, struct chunk *chunk, struct error *err)
{
    size_t wanted = framer_begin(files->framer, chunk), full = chunk->bytes.len + wanted;
    enum status status = decoding_read(files->decoding, &chunk->bytes, wanted, err);
    bool last = chunk->bytes.len < full;
    if (status == STATUS_OK)
        status = framer_cut(files->framer, chunk, last, err);
    VEC_EACH (event, &chunk->events)
        event->origin.load_id = files->load_id;
    if (last)
        close_file(files);
    return status;
}

enum status files_read(struct files *files, struct chunk *chunk, struct error *err)
{
    chunk_clear(chunk);
    while (!chunk->events.count && (files->decoding || files->opened < files->listing.count)) {
        enum status status =
            files->decoding ? read_chunk(files, chunk, err) : open_next(files, err);
        if (status != STATUS_OK) {
            const char *path = files->listing.items[files->opened - 1].path;
            if (!files->download ||
                !strstr(err->text, path)) /* A bucket's error already names the object. */
                error_prefix(err, "cannot read '%s'", path);
            stop_download(files);
            chunk_clear(chunk);
            close_file(files);
            return status;
        }
    }
    return STATUS_OK;
}

bool files_rewind(struct files *files)
{
    for (size_t i = 0; i < files->opened; i++) {
        const struct listed_file *file = &files->listing.items[i];
        if (file->is_stream ||
            (file->is_stdin && lseek(STDIN_FILENO, files->stdin_start, SEEK_SET) < 0))
            return false;
    }
    close_file(files);
    stop_download(files);
    files->opened = 0;
    files->done_bytes = 0;
    return true;
}

void files_progress(const struct files *files, uint64_t *done, uint64_t *total)
{
    *done = files->done_bytes + (files->decoding ? decoding_position(files->decoding) : 0);
    *total = files->total_bytes ? MAX(files->total_bytes, *done) : 0; /* A file may have grown. */
}

void files_close(struct files *files)
{
    if (!files)
        return;
    close_file(files);
    stop_download(files);
    listing_release(&files->listing);
    free(files);
}
