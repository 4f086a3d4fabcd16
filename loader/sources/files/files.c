#include "loader/sources/files/files.h"

#include "base/hash.h"
#include "base/uuid.h"
#include "loader/sources/files/decoding.h"
#include "loader/sources/files/download.h"
#include "loader/sources/files/framing.h"
#include "loader/sources/files/local_file.h"

#include <stdatomic.h>
#include <unistd.h>

struct open_file {
    struct files *files;
    size_t index;
    struct local_file *local; /* NULL in a bucket. */
    struct decoding *decoding;
    struct framer *framer;
    uint64_t load_id;
};

struct files {
    VEC(struct listed_file) listed;
    struct listing own_listing; /* What `listed` points into, unless the caller owns that. */
    size_t max_event_bytes;
    uint64_t total_bytes;
    off_t stdin_start;
    bool has_load_ids;
    int64_t load_serial;

    struct downloader *downloader;
    struct open_file **open; /* For each listed file; NULL unless it is open. */
    _Atomic uint64_t done_events, done_bytes;
    atomic_bool has_read_stdin, has_read_stream;
    size_t current; /* The file that files_read is at. */
};

struct files *files_of(const struct listed_file *chosen, size_t count, size_t max_event_bytes)
{
    struct files *files = xcalloc(1, sizeof *files);
    files->max_event_bytes = max_event_bytes;
    files->stdin_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

    bool sized = true;
    for (size_t i = 0; i < count; i++) {
        vec_push(&files->listed, chosen[i]);
        sized &= !chosen[i].is_stream;
        files->total_bytes = sized ? files->total_bytes + chosen[i].size_bytes : 0;
    }
    files->open = xcalloc(count + 1, sizeof(struct open_file *));
    files->downloader = downloader_new(files->listed.items, count);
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
    if (*out)
        (*out)->own_listing = listing;
    else
        listing_release(&listing);
    return status;
}

const struct listed_file *files_listed(const struct files *files, size_t *count)
{
    *count = files->listed.count;
    return files->listed.items;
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

static enum status read_stored(void *context, struct buf *out, size_t wanted, struct error *err)
{
    struct open_file *file = context;
    size_t before = out->len;
    enum status status =
        file->local ? local_file_read(file->local, out, wanted, err)
                    : downloader_read(file->files->downloader, file->index, out, wanted, err);
    file->files->done_bytes += out->len - before;
    return status;
}

static enum status open_file(struct files *files, size_t index, struct error *err)
{
    const struct listed_file *listed = &files->listed.items[index];
    struct open_file *file = files->open[index] = xmalloc(sizeof *file);
    *file = (struct open_file){
        .files = files,
        .index = index,
        .framer = framer_new(listed->path, files->max_event_bytes),
        .load_id = files->has_load_ids ? load_id_of(listed, files->load_serial) : 0,
    };
    if (listed->is_stdin)
        files->has_read_stdin = true;
    if (listed->is_stream)
        files->has_read_stream = true;
    enum status status = listed->bucket ? STATUS_OK : local_file_open(listed, &file->local, err);
    return status == STATUS_OK ? decoding_open(read_stored, file, &file->decoding, err) : status;
}

static enum status read_chunk(struct open_file *file, struct chunk *chunk, bool *is_last,
                              struct error *err)
{
    size_t wanted = framer_begin(file->framer, chunk), full = chunk->bytes.len + wanted;
    enum status status = decoding_read(file->decoding, &chunk->bytes, wanted, err);
    *is_last = chunk->bytes.len < full;
    if (status == STATUS_OK)
        status = framer_cut(file->framer, chunk, *is_last, err);
    VEC_EACH (event, &chunk->events)
        event->origin.load_id = file->load_id;
    return status;
}

enum status files_read_one(struct files *files, size_t index, struct chunk *chunk, bool *is_last,
                           struct error *err)
{
    const struct listed_file *listed = &files->listed.items[index];
    enum status status = files->open[index] ? STATUS_OK : open_file(files, index, err);
    if (status == STATUS_OK)
        status = read_chunk(files->open[index], chunk, is_last, err);
    if (status != STATUS_OK) {
        /* A bucket's error already names the object. */
        if (!listed->bucket || !strstr(err->text, listed->path))
            error_prefix(err, "cannot read '%s'", listed->path);
        chunk_clear(chunk);
        *is_last = true;
    }
    files->done_events += chunk->events.count;
    if (*is_last)
        files_leave(files, index);
    return status;
}

void files_leave(struct files *files, size_t index)
{
    struct open_file *file = files->open[index];
    if (!file)
        return;
    if (files->listed.items[index].bucket)
        downloader_leave(files->downloader, index);
    framer_free(file->framer);
    decoding_close(file->decoding);
    local_file_close(file->local);
    free(file);
    files->open[index] = NULL;
}

size_t files_held_bytes(const struct files *files, size_t index)
{
    const struct open_file *file = files->open[index];
    return file ? download_held_bytes(&files->listed.items[index]) +
                      decoding_held_bytes(file->decoding) + framer_held_bytes(file->framer)
                : 0;
}

enum status files_read(struct files *files, struct chunk *chunk, struct error *err)
{
    enum status status = STATUS_OK;
    chunk_clear(chunk);
    while (status == STATUS_OK && !chunk->events.count && files->current < files->listed.count) {
        bool is_last;
        status = files_read_one(files, files->current, chunk, &is_last, err);
        files->current += is_last;
    }
    return status;
}

static void leave_all(struct files *files)
{
    for (size_t i = 0; i < files->listed.count; i++)
        files_leave(files, i);
    downloader_free(files->downloader);
}

bool files_rewind(struct files *files)
{
    if (files->has_read_stream ||
        (files->has_read_stdin && lseek(STDIN_FILENO, files->stdin_start, SEEK_SET) < 0))
        return false;
    leave_all(files);
    files->downloader = downloader_new(files->listed.items, files->listed.count);
    files->current = 0;
    files->done_events = files->done_bytes = 0;
    return true;
}

struct files_progress files_progress(const struct files *files)
{
    uint64_t bytes = files->done_bytes;
    /* A file may have grown. */
    return (struct files_progress){files->done_events, bytes,
                                   files->total_bytes ? MAX(files->total_bytes, bytes) : 0};
}

void files_close(struct files *files)
{
    if (!files)
        return;
    leave_all(files);
    listing_release(&files->own_listing);
    vec_release(&files->listed);
    free(files->open);
    free(files);
}
