#include "warehouse/lake/replay/review.h"

#include "warehouse/lake/replay/matching.h"

static struct view identity_of(const struct live_file *file, struct buf *scratch)
{
    scratch->len = 0;
    buf_add_string(scratch, file->key);
    for (size_t i = 0; i < file->deletion_count; i++) {
        const struct deletion *deletion = &file->deletions[i];
        buf_add_char(scratch, '\0');
        buf_add_view(scratch, deletion->key ? view_of(deletion->key) : deletion->vector);
        buf_add_zigzag(scratch, deletion->offset);
    }
    return buf_view(scratch);
}

void review_accept(struct lake_replay *replay, const struct live_files *files)
{
    struct buf scratch = BUF_INIT;
    map_release(&replay->examined, NULL);
    VEC_EACH (file, files)
        if (file_may_match(replay->batch, file))
            map_put(&replay->examined, identity_of(file, &scratch), replay);
    buf_release(&scratch);
}

static enum status review_file(struct lake_replay *replay, struct matcher *matcher,
                               const struct live_file *file, struct error *err)
{
    bool notes_keys = !batch_removes(replay->batch);
    struct file_match match;
    enum status status = lake_reader_start(matcher->reader, file, err);
    while (status == STATUS_OK && (status = matcher_next(matcher, &match, err)) == STATUS_OK &&
           match.row)
        if (match.is_removed ||
            (notes_keys && match.interval &&
             (key_set_mark(&replay->keys, match.key, KEY_IN_TABLE) & KEY_WRITTEN)))
            return fail(err, STATUS_CONFLICT, "another writer has added rows to the same interval");
    return status;
}

enum status review_files(struct lake_replay *replay, const struct live_files *files,
                         struct error *err)
{
    struct buf scratch = BUF_INIT;
    VEC(const struct live_file *) unread = {0};
    size_t unchanged = 0;
    VEC_EACH (file, files)
        unchanged += file_may_match(replay->batch, file) &&
                     map_get(&replay->examined, identity_of(file, &scratch));
    /* The rows for which some were left out may be gone, so all must be found again. */
    bool starts_over = replay->effect.kept && unchanged < replay->examined.count;
    if (starts_over)
        key_set_clear(&replay->keys, KEY_IN_TABLE);
    VEC_EACH (file, files)
        if (file_may_match(replay->batch, file) &&
            (starts_over || !map_get(&replay->examined, identity_of(file, &scratch))))
            vec_push(&unread, file);

    struct matcher matcher = {0};
    enum status status =
        unread.count ? matcher_init(&matcher, replay, files->columns, err) : STATUS_OK;
    for (size_t i = 0; i < unread.count && status == STATUS_OK; i++)
        status = review_file(replay, &matcher, unread.items[i], err);
    if (status == STATUS_OK && starts_over &&
        key_set_has(&replay->keys, KEY_PASSED_OVER | KEY_IN_TABLE, KEY_PASSED_OVER))
        status = fail(err, STATUS_CONFLICT, "another writer has deleted rows of the same interval");
    if (status == STATUS_OK)
        review_accept(replay, files);
    matcher_release(&matcher);
    vec_release(&unread);
    buf_release(&scratch);
    return status;
}
