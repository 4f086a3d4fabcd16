#include "loader/sources/files/download.h"

#include "base/thread.h"

enum { PIECE_BYTES = 4 << 20 };
/* With small files, the time goes into waiting for answers, so many requests must be under way. */
enum { MAX_FETCHERS = 64 };
/* The open files share OPEN_PIECES equally, but each gets at least MIN_PIECES. */
enum { OPEN_PIECES = 8, MIN_PIECES = 2 };
/* The limits for all files that are not open yet. */
enum { MAX_AHEAD_BYTES = 32 << 20, MAX_AHEAD_FILES = 4 * MAX_FETCHERS };

struct piece {
    size_t len;
    bool is_fetched; /* Until then, the last three members belong to the thread that fetches it. */
    bool is_abandoned; /* No reader wants it, so that thread frees it. */

    enum status status;
    struct error err;
    struct buf bytes;
};

struct download {
    VEC(struct piece *) pieces; /* Requested, and not yet read to their end. */
    uint64_t requested_bytes;
    size_t taken;    /* Bytes of the first piece. */
    bool is_claimed; /* The file is open, or has been closed. */
};

struct downloader {
    const struct listed_file *files;
    size_t count;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t has_room, has_fetched;
    struct download *downloads; /* One for each file. */
    VEC(size_t) open;
    size_t next_ahead; /* The files before this one need no fetching ahead. */
    size_t ahead_bytes, ahead_files;
    struct thread fetchers[MAX_FETCHERS];
    size_t fetcher_count, idle_count;
    bool is_closing;
};

/* Up to downloader_new, all functions but run_fetcher are called with the lock held. */

static bool wants_piece(const struct downloader *downloader, size_t index, size_t max_pieces)
{
    const struct download *download = &downloader->downloads[index];
    return downloader->files[index].bucket && download->pieces.count < max_pieces &&
           download->requested_bytes < downloader->files[index].size_bytes;
}

/* Finds the file whose next piece is needed soonest. False if there is none, or no room for it. */
static bool find_wanted(struct downloader *downloader, size_t *index)
{
    VEC_EACH (open, &downloader->open) {
        *index = *open;
        if (wants_piece(downloader, *open, MAX(OPEN_PIECES / downloader->open.count, MIN_PIECES)))
            return true;
    }
    for (; downloader->next_ahead < downloader->count; downloader->next_ahead++) {
        *index = downloader->next_ahead;
        if (!downloader->downloads[*index].is_claimed && wants_piece(downloader, *index, 1))
            return downloader->ahead_bytes < MAX_AHEAD_BYTES &&
                   downloader->ahead_files < MAX_AHEAD_FILES;
    }
    return false;
}

static void *run_fetcher(void *context);

/* Each fetcher that finds work wakes or starts the next. */
static void call_fetcher(struct downloader *downloader)
{
    size_t index;
    if (downloader->is_closing || !find_wanted(downloader, &index))
        return;
    if (downloader->idle_count)
        pthread_cond_signal(&downloader->has_room);
    else if (downloader->fetcher_count < MAX_FETCHERS)
        downloader->fetcher_count +=
            thread_start(&downloader->fetchers[downloader->fetcher_count], run_fetcher, downloader);
}

static void free_piece(struct piece *piece)
{
    buf_release(&piece->bytes);
    free(piece);
}

/* Lets go of the lock meanwhile. */
static void fetch_piece(struct downloader *downloader, size_t index)
{
    ASSERT_LOCKED(&downloader->lock);
    const struct listed_file *file = &downloader->files[index];
    struct download *download = &downloader->downloads[index];
    struct piece *piece = xcalloc(1, sizeof *piece);
    uint64_t offset = download->requested_bytes;
    piece->len = (size_t)MIN(file->size_bytes - offset, PIECE_BYTES);
    download->requested_bytes += piece->len;
    vec_push(&download->pieces, piece);
    if (!download->is_claimed) {
        downloader->ahead_bytes += piece->len;
        downloader->ahead_files++;
    }
    call_fetcher(downloader);

    pthread_mutex_unlock(&downloader->lock);
    piece->status = file->bucket->ops->read_version(file->bucket, file->key, file->etag, offset,
                                                    piece->len, &piece->bytes, &piece->err);
    pthread_mutex_lock(&downloader->lock);
    piece->is_fetched = true;
    if (piece->is_abandoned)
        free_piece(piece);
    pthread_cond_broadcast(&downloader->has_fetched);
}

static void *run_fetcher(void *context)
{
    struct downloader *downloader = context;
    pthread_mutex_lock(&downloader->lock);
    for (size_t index; !downloader->is_closing;) {
        if (find_wanted(downloader, &index)) {
            fetch_piece(downloader, index);
        } else {
            downloader->idle_count++;
            pthread_cond_wait(&downloader->has_room, &downloader->lock);
            downloader->idle_count--;
        }
    }
    pthread_mutex_unlock(&downloader->lock);
    return NULL;
}

/* What was fetched ahead for the file no longer counts against the limits. */
static void claim(struct downloader *downloader, struct download *download)
{
    if (!download->is_claimed) {
        downloader->ahead_bytes -= download->requested_bytes;
        downloader->ahead_files -= download->pieces.count;
    }
    download->is_claimed = true;
}

/* The file's first unread piece, once it is fetched; or NULL at the file's end. */
static struct piece *await_piece(struct downloader *downloader, size_t index)
{
    struct download *download = &downloader->downloads[index];
    if (!download->is_claimed)
        vec_push(&downloader->open, index);
    claim(downloader, download);
    if (wants_piece(downloader, index, 1))
        fetch_piece(downloader, index);
    call_fetcher(downloader);
    while (download->pieces.count && !download->pieces.items[0]->is_fetched)
        pthread_cond_wait(&downloader->has_fetched, &downloader->lock);
    return download->pieces.count ? download->pieces.items[0] : NULL;
}

static void drop_piece(struct download *download)
{
    struct piece **pieces = download->pieces.items;
    pieces[0]->is_abandoned = true;
    if (pieces[0]->is_fetched)
        free_piece(pieces[0]);
    for (size_t i = 1; i < download->pieces.count; i++)
        pieces[i - 1] = pieces[i];
    download->pieces.count--;
    download->taken = 0;
}

struct downloader *downloader_new(const struct listed_file *files, size_t count)
{
    struct downloader *downloader = xcalloc(1, sizeof *downloader);
    downloader->files = files;
    downloader->count = count;
    downloader->downloads = xcalloc(count + 1, sizeof *downloader->downloads);
    pthread_mutex_init(&downloader->lock, NULL);
    pthread_cond_init(&downloader->has_room, NULL);
    pthread_cond_init(&downloader->has_fetched, NULL);
    return downloader;
}

void downloader_free(struct downloader *downloader)
{
    if (!downloader)
        return;
    pthread_mutex_lock(&downloader->lock);
    downloader->is_closing = true;
    pthread_cond_broadcast(&downloader->has_room);
    pthread_mutex_unlock(&downloader->lock);
    for (size_t i = 0; i < downloader->fetcher_count; i++)
        thread_join(&downloader->fetchers[i]);
    for (size_t i = 0; i < downloader->count; i++)
        downloader_leave(downloader, i);
    pthread_cond_destroy(&downloader->has_room);
    pthread_cond_destroy(&downloader->has_fetched);
    pthread_mutex_destroy(&downloader->lock);
    vec_release(&downloader->open);
    free(downloader->downloads);
    free(downloader);
}

enum status downloader_read(struct downloader *downloader, size_t index, struct buf *out,
                            size_t wanted, struct error *err)
{
    struct download *download = &downloader->downloads[index];
    while (wanted) {
        pthread_mutex_lock(&downloader->lock);
        if (download->taken && download->taken == download->pieces.items[0]->len)
            drop_piece(download);
        const struct piece *piece = await_piece(downloader, index);
        pthread_mutex_unlock(&downloader->lock);
        if (!piece)
            break;
        if (piece->status != STATUS_OK) {
            *err = piece->err;
            return piece->status;
        }
        struct view bytes = view_head(view_after(buf_view(&piece->bytes), download->taken), wanted);
        buf_add_view(out, bytes);
        wanted -= bytes.len;
        download->taken += bytes.len;
    }
    return STATUS_OK;
}

void downloader_leave(struct downloader *downloader, size_t index)
{
    struct download *download = &downloader->downloads[index];
    pthread_mutex_lock(&downloader->lock);
    claim(downloader, download);
    while (download->pieces.count)
        drop_piece(download);
    vec_release(&download->pieces);
    size_t kept = 0;
    VEC_EACH (open, &downloader->open)
        if (*open != index)
            downloader->open.items[kept++] = *open;
    downloader->open.count = kept;
    pthread_mutex_unlock(&downloader->lock);
}

size_t download_held_bytes(const struct listed_file *file)
{
    return file->bucket ? (size_t)MIN(file->size_bytes, (uint64_t)OPEN_PIECES * PIECE_BYTES) : 0;
}
