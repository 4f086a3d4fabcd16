#include "loader/sources/pubsub/key_ledger.h"

#include "base/clock.h"
#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "warehouse/side_files.h"

#include <pthread.h>

#define CLOCK_SKEW MICROS_PER_HOUR /* Allowed between this machine and Pub/Sub. */
#define START_MEMBER "start"

enum { MAX_CACHED_KEYS = 4 << 20 }; /* 64 MiB */

/* What this process knows of a live key file. */
struct file_state {
    struct message_keys keys;   /* Empty unless they are cached. */
    bool is_checked;            /* It is known to have none of the open window's keys. */
    bool is_checked_for_commit; /* The same for the window that is being committed. */
    bool is_used;               /* Since the last commit, so it stays cached. */
    bool is_missing;
};

/* The key file that the latest attempt at a commit names. */
struct proposal {
    int64_t id; /* 0 if there is none. */
    int64_t base;
    int64_t start;
    struct key_index index;
    struct file_ids pruned;
    int64_t missing_count;
};

struct key_ledger {
    struct warehouse *table;
    const char *stream;
    pthread_mutex_t lock; /* Keeps key_ledger_find and a commit apart. */
    int64_t head;         /* The id of the key file that `index` is from, or 0. */
    bool is_head_missing;
    int64_t start;
    struct key_index index;
    struct file_state *states; /* One for each of the index's files. */
    int64_t newest_published;  /* Among all those files. */
    size_t cached_keys;

    struct ledger_change *change;
    struct proposal proposal;
};

struct key_ledger *key_ledger_new(struct warehouse *table, const char *stream)
{
    struct key_ledger *ledger = xmalloc(sizeof *ledger);
    *ledger = (struct key_ledger){.table = table, .stream = stream};
    pthread_mutex_init(&ledger->lock, NULL);
    return ledger;
}

const struct key_index *key_ledger_index(const struct key_ledger *ledger)
{
    return &ledger->index;
}

int64_t key_ledger_start(const struct key_ledger *ledger, int64_t if_new)
{
    return ledger->head ? ledger->start : if_new;
}

static void uncache(struct key_ledger *ledger, struct file_state *state)
{
    ledger->cached_keys -= state->keys.count;
    vec_release(&state->keys);
}

/* Takes over `index`, and keeps what is known of the files that stay live. */
static void set_index(struct key_ledger *ledger, int64_t head, struct key_index *index)
{
    struct map known = MAP_INIT;
    for (size_t i = 0; i < ledger->index.files.count; i++)
        map_put(&known, VIEW_OF_OBJECT(ledger->index.files.items[i].id), &ledger->states[i]);
    struct file_state *states = xcalloc(index->files.count + 1, sizeof *states);
    ledger->newest_published = 0;
    for (size_t i = 0; i < index->files.count; i++) {
        const struct key_file *file = &index->files.items[i];
        struct file_state *state = map_get(&known, VIEW_OF_OBJECT(file->id));
        if (state) {
            states[i] = *state;
            *state = (struct file_state){0};
        }
        ledger->newest_published = MAX(ledger->newest_published, file->newest_published);
    }
    for (size_t i = 0; i < ledger->index.files.count; i++)
        uncache(ledger, &ledger->states[i]);
    map_release(&known, NULL);
    free(ledger->states);
    vec_release(&ledger->index.files);
    ledger->head = head;
    ledger->states = states;
    ledger->index = *index;
    *index = (struct key_index){0};
}

void key_ledger_free(struct key_ledger *ledger)
{
    if (!ledger)
        return;
    set_index(ledger, 0, &(struct key_index){0});
    free(ledger->states);
    vec_release(&ledger->proposal.index.files);
    vec_release(&ledger->proposal.pruned);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

static enum status read_file(struct key_ledger *ledger, int64_t id, struct key_index *index,
                             struct message_keys *keys, bool *found, struct error *err)
{
    struct warehouse *table = ledger->table;
    struct buf bytes = BUF_INIT;
    enum status status = table->side_files->read(table, id, &bytes, found, err);
    if (status == STATUS_OK && *found)
        status = key_file_read(buf_view(&bytes), id, index, keys, err);
    if (status != STATUS_OK) {
        bytes.len = 0;
        table->side_files->name(table, id, &bytes);
        error_prefix(err, "cannot read the message keys in '%s'", buf_string(&bytes));
    }
    buf_release(&bytes);
    return status;
}

static enum status cache_keys(struct key_ledger *ledger, size_t i, struct error *err)
{
    struct file_state *state = &ledger->states[i];
    struct key_index its_index = {0};
    bool found = true;
    enum status status =
        read_file(ledger, ledger->index.files.items[i].id, &its_index, &state->keys, &found, err);
    state->is_missing = status == STATUS_OK && !found;
    ledger->cached_keys += state->keys.count;
    vec_release(&its_index.files);
    return status;
}

static enum status follow(struct key_ledger *ledger, const json_t *checkpoint, struct error *err)
{
    int64_t head = member_number(checkpoint, SIDE_FILE_MEMBER, 0);
    ledger->start = member_number(checkpoint, START_MEMBER, 0);
    if (head == ledger->head)
        return STATUS_OK;
    struct key_index index = {0};
    struct message_keys keys = {0};
    bool found = false;
    enum status status = head ? read_file(ledger, head, &index, &keys, &found, err) : STATUS_OK;
    if (status == STATUS_OK) {
        set_index(ledger, head, &index);
        ledger->is_head_missing = head && !found;
    }
    vec_release(&index.files);
    vec_release(&keys);
    return status;
}

enum status key_ledger_refresh(struct key_ledger *ledger, struct error *err)
{
    struct warehouse *table = ledger->table;
    json_t *checkpoint = NULL;
    bool rolled_back = false;
    enum status status =
        table->ops->checkpoint(table, ledger->stream, &checkpoint, &rolled_back, err);
    if (status == STATUS_OK && rolled_back) {
        status = fail(err, STATUS_FATAL,
                      "another engine has rolled the table back, so it lacks events that were "
                      "acknowledged to Pub/Sub");
        error_hint(err, "choose where to go on with 'firn offsets --reset TIME'; 'firn history' "
                        "shows the time of each commit");
    }
    if (status == STATUS_OK)
        status = follow(ledger, checkpoint, err);
    json_decref(checkpoint);
    return status;
}

static bool may_have(const struct key_file *file, int64_t oldest, int64_t newest)
{
    return file->count && file->oldest_published <= newest && oldest <= file->newest_published;
}

static enum status find(struct key_ledger *ledger, struct message_key key, int64_t published,
                        bool *found, struct error *err)
{
    *found = false;
    if (published > ledger->newest_published)
        return STATUS_OK;
    for (size_t i = ledger->index.files.count; i-- && !*found;) {
        const struct key_file *file = &ledger->index.files.items[i];
        struct file_state *state = &ledger->states[i];
        if (!may_have(file, published, published))
            continue;
        if (!state->keys.count && !state->is_missing &&
            (int64_t)ledger->cached_keys + file->count <= MAX_CACHED_KEYS) {
            enum status status = cache_keys(ledger, i, err);
            if (status != STATUS_OK)
                return status;
        }
        state->is_used = true;
        state->is_checked &= state->keys.count > 0;
        *found = keys_contain(&state->keys, key);
    }
    return STATUS_OK;
}

enum status key_ledger_find(struct key_ledger *ledger, struct message_key key, int64_t published,
                            bool *found, struct error *err)
{
    pthread_mutex_lock(&ledger->lock);
    enum status status = find(ledger, key, published, found, err);
    pthread_mutex_unlock(&ledger->lock);
    return status;
}

/* Rules 1 and 3. */
static enum status check_window(struct key_ledger *ledger, struct ledger_change *change,
                                struct error *err)
{
    struct window_span span = change->span;
    if (ledger->index.pruned_clock > change->pulled_at_clock)
        return fail(err, STATUS_CONFLICT,
                    "this instance has held its messages for longer than "
                    "'input.deduplicationHorizon', so another may have loaded them");
    for (size_t i = 0; i < ledger->index.files.count; i++) {
        struct file_state *state = &ledger->states[i];
        if (state->is_checked_for_commit || state->is_missing ||
            !may_have(&ledger->index.files.items[i], span.oldest_published, span.newest_published))
            continue;
        enum status status = state->keys.count ? STATUS_OK : cache_keys(ledger, i, err);
        if (status != STATUS_OK)
            return status;
        size_t before = change->overlap.count;
        keys_add_common(&change->overlap, &change->keys, &state->keys);
        state->is_checked_for_commit = change->overlap.count == before;
        if (ledger->cached_keys > MAX_CACHED_KEYS)
            uncache(ledger, state);
    }
    if (!change->overlap.count)
        return STATUS_OK;
    return fail(err, STATUS_CONFLICT, "it already has %zu of this window's messages",
                change->overlap.count);
}

static bool is_listed(const struct file_ids *ids, int64_t id)
{
    VEC_EACH (listed, ids)
        if (*listed == id)
            return true;
    return false;
}

/* Rule 2. */
static bool has_expired(struct key_file file, const struct ledger_change *change,
                        const struct key_index *next)
{
    if (file.is_settled)
        return next->clock - file.clock > change->horizon;
    return next->written_at - file.newest_published > change->retention + CLOCK_SKEW;
}

static void plan_index(struct key_ledger *ledger, struct ledger_change *change,
                       struct proposal *out)
{
    const struct key_index *base = &ledger->index;
    struct key_index *next = &out->index;
    int64_t now = clock_now();
    bool is_new = !base->files.count;
    next->files.count = out->pruned.count = 0;
    out->missing_count = 0;
    next->written_at = now;
    /* A new clock starts from the time of day, so that it is ahead of any that was lost. */
    next->clock =
        is_new ? now : base->clock + MAX(MIN(now - base->written_at, LONGEST_CLOCK_STEP), 1);
    next->pruned_clock = base->pruned_clock;
    next->watermark = change->clears ? (struct watermark_estimate){0} : base->watermark;
    watermark_add_window(&next->watermark, change->span, next->clock);

    for (size_t i = 0; i < base->files.count; i++) {
        struct key_file file = base->files.items[i];
        if (!file.is_settled && is_listed(&change->settled, file.id)) {
            file.is_settled = true;
            file.clock = next->clock;
        }
        if (ledger->states[i].is_missing) {
            out->missing_count++;
        } else if (change->clears || has_expired(file, change, next)) {
            vec_push(&out->pruned, file.id);
            next->pruned_clock = MAX(next->pruned_clock, file.clock);
        } else {
            vec_push(&next->files, file);
        }
    }
    vec_push(&next->files,
             (struct key_file){out->id, (int64_t)change->keys.count, change->span.oldest_published,
                               change->span.newest_published, next->clock,
                               .is_settled = !change->keys.count});
}

static enum status propose(struct key_ledger *ledger, const json_t *checkpoint, struct error *err)
{
    struct warehouse *table = ledger->table;
    struct ledger_change *change = ledger->change;
    struct proposal *proposal = &ledger->proposal;
    keys_sort(&change->keys);
    pthread_mutex_lock(&ledger->lock);
    enum status status = follow(ledger, checkpoint, err);
    if (status == STATUS_OK && change->keys.count)
        status = check_window(ledger, change, err);
    if (status == STATUS_OK) {
        proposal->id = side_file_new_id();
        proposal->base = ledger->head;
        proposal->start = change->clears ? change->start : key_ledger_start(ledger, change->start);
        plan_index(ledger, change, proposal);
    }
    pthread_mutex_unlock(&ledger->lock);
    if (status != STATUS_OK)
        return status;

    struct buf bytes = BUF_INIT;
    key_file_write(&bytes, &proposal->index, &change->keys);
    status = table->side_files->write(table, proposal->id, buf_view(&bytes), err);
    if (status != STATUS_OK)
        proposal->id = 0;
    buf_release(&bytes);
    return status;
}

/* An earlier attempt on the same checkpoint may still land, so this one names the same file. Once
 * the checkpoint has moved, that attempt never can, and its file is deleted. */
static enum status edit_checkpoint(void *context, json_t *checkpoint, struct error *err)
{
    struct key_ledger *ledger = context;
    struct proposal *proposal = &ledger->proposal;
    if (proposal->id && proposal->base != member_number(checkpoint, SIDE_FILE_MEMBER, 0)) {
        ledger->table->side_files->remove(ledger->table, proposal->id);
        proposal->id = 0;
    }
    enum status status = proposal->id ? STATUS_OK : propose(ledger, checkpoint, err);
    if (status != STATUS_OK)
        return status;
    json_object_set_new(checkpoint, SIDE_FILE_MEMBER, json_integer(proposal->id));
    if (proposal->start)
        json_object_set_new(checkpoint, START_MEMBER, json_integer(proposal->start));
    else
        json_object_del(checkpoint, START_MEMBER);
    ledger->change->topic.event_time = proposal->index.watermark.time;
    return STATUS_OK;
}

void key_ledger_attach(struct key_ledger *ledger, struct ledger_change *change,
                       struct commit *commit)
{
    ledger->change = change;
    ledger->proposal.id = 0;
    for (size_t i = 0; i < ledger->index.files.count; i++) {
        ledger->states[i].is_checked_for_commit = ledger->states[i].is_checked;
        ledger->states[i].is_checked = true; /* The next window is still empty. */
    }
    change->overlap.count = 0;
    change->topic = (struct topic_state){.topic = ledger->stream};
    commit->checkpoint = (struct checkpoint_move){ledger->stream, edit_checkpoint, ledger};
    commit->topics = &change->topic;
    commit->topic_count = 1;
    commit->resets = change->clears;
}

/* Only a commit shows that a file is lost. Before it, another instance may just have pruned it. */
static void warn_of_missing_files(const struct key_ledger *ledger)
{
    int64_t count = ledger->proposal.missing_count + ledger->is_head_missing;
    if (!count || ledger->change->clears)
        return;
    log_warning("%lld file%s of message keys had been deleted, so a message that was loaded "
                "earlier and comes again is loaded twice",
                (long long)count, plural(count));
    log_hint("keep other programs' cleaners away from the table's folder _firn/; after a rollback "
             "by more than 'input.deduplicationHorizon' this is expected");
}

int64_t key_ledger_committed(struct key_ledger *ledger)
{
    struct proposal *proposal = &ledger->proposal;
    warn_of_missing_files(ledger);
    ledger->is_head_missing = false;
    ledger->start = proposal->start;
    set_index(ledger, proposal->id, &proposal->index);
    VEC_EACH (id, &proposal->pruned)
        ledger->table->side_files->remove(ledger->table, *id);
    for (size_t i = 0; i < ledger->index.files.count; i++) {
        struct file_state *state = &ledger->states[i];
        if (!state->is_used)
            uncache(ledger, state);
        state->is_used = false;
        state->is_checked |= ledger->index.files.items[i].id == ledger->head;
    }
    return ledger->head;
}

enum status key_ledger_commit(struct key_ledger *ledger, const char *operation,
                              struct ledger_change *change, struct error *err)
{
    struct commit commit = {.operation = operation};
    key_ledger_attach(ledger, change, &commit);
    enum status status = commit_without_rows(ledger->table, &commit, err);
    if (status == STATUS_OK)
        key_ledger_committed(ledger);
    return status;
}
