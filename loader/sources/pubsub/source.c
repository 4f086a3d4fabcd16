#include "loader/sources/pubsub/source.h"

#include "base/clock.h"
#include "base/log.h"
#include "loader/sources/pubsub/offsets.h"
#include "loader/sources/pubsub/pullers.h"
#include "loader/sources/pubsub/window.h"

/* How soon an instance learns what others have loaded. A repeat that it finds only at the commit
 * costs it the whole window. */
#define REFRESH_INTERVAL (2 * MICROS_PER_SECOND)

enum { MAX_LEASE_BYTES = 32 << 20, DRY_RUN_MESSAGES = 100000, WINDOWS_IN_HORIZON = 3 };

struct pubsub_source {
    struct source source;
    struct pubsub_config config;
    char *stream;
    const char *short_name; /* Of the subscription. */
    int64_t opened_at;
    struct google_client client;
    struct subscription subscription;
    struct warehouse *table;
    struct key_ledger *ledger; /* NULL if the table cannot store keys. */
    int64_t refreshed_at;
    bool may_be_stale;    /* The ledger was last refreshed before the present pull was begun. */
    int64_t start;        /* Messages that were published before this are skipped. */
    int64_t pruned_clock; /* The ledger's, for use during a commit. */

    struct lease_keeper *keeper;
    struct pullers *pullers;
    struct pull *pull; /* The one that is being read, or NULL. */
    size_t next;       /* Its first message that is not handed out. */
    const struct unpacking *unpacking;
    bool is_drained; /* All that --until-caught-up asks for has been read. */

    struct message_window window;
    struct message_window cut; /* The window before, while it is committed. */
    struct ledger_change change;
    bool is_committing; /* From the start of a commit until it is finished or dropped. */
    bool is_in_doubt;   /* The last commit is not known to have landed. */
    bool awaits_finish; /* The next message needs a refresh, which cannot run beside a commit. */
    /* Without a ledger: */
    struct watermark_estimate watermark;
    int64_t committed_at;
};

static enum status attach(struct source *source, struct warehouse *table,
                          const struct unpacking *unpacking, struct error *err)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    self->table = table;
    self->unpacking = unpacking;
    if (table->side_files) {
        self->ledger = key_ledger_new(table, self->stream);
    } else if (self->config.start.kind == LANDMARK_LATEST) {
        error_set(err, "--start latest would skip Pub/Sub's backlog at every restart, since this "
                       "table cannot store where it started");
        error_hint(err, "give --start a time, or run 'firn offsets --reset latest' once");
        return STATUS_USAGE;
    }
    self->keeper = lease_keeper_start(self->config.api, &self->config.settings);
    return self->keeper ? STATUS_OK : fail(err, STATUS_FATAL, "cannot start a thread");
}

static int64_t ledger_clock(const struct pubsub_source *self)
{
    return self->ledger ? key_ledger_index(self->ledger)->clock : 0;
}

static void follow_ledger(struct pubsub_source *self)
{
    self->start = key_ledger_start(self->ledger, self->start);
    self->pruned_clock = key_ledger_index(self->ledger)->pruned_clock;
    if (self->pullers)
        pullers_set_clock(self->pullers, ledger_clock(self));
}

static enum status refresh(struct pubsub_source *self, struct error *err)
{
    enum status status = key_ledger_refresh(self->ledger, err);
    self->refreshed_at = clock_monotonic();
    self->may_be_stale = false;
    follow_ledger(self);
    return status;
}

/* Fills in the commit for the window that was cut, which may be empty. */
static void begin_commit(struct pubsub_source *self, struct commit *commit)
{
    struct ledger_change *change = &self->change;
    change->keys = self->cut.keys;
    change->pulled_at_clock = self->cut.pulled_at_clock;
    change->span = self->cut.span;
    change->span.ends_backlog = self->is_drained;
    self->is_committing = self->is_in_doubt = true;
    if (!self->ledger) {
        struct watermark_estimate next = self->watermark;
        self->committed_at = clock_monotonic();
        watermark_add_window(&next, change->span, self->committed_at);
        change->topic = (struct topic_state){self->stream, .event_time = next.time};
        commit->topics = &change->topic;
        commit->topic_count = 1;
        return;
    }
    leases_take_settled(self->keeper, &change->settled);
    /* With less, instances would keep fencing off each other's windows. */
    change->horizon = MAX(self->config.settings.horizon,
                          WINDOWS_IN_HORIZON * self->config.request.options->settings.window);
    change->retention = self->subscription.retention;
    change->start = self->start;
    key_ledger_attach(self->ledger, change, commit);
}

/* Returns the id of the commit's key file, or 0. */
static int64_t end_commit(struct pubsub_source *self)
{
    self->is_committing = self->is_in_doubt = false;
    self->change.settled.count = 0;
    if (!self->ledger) {
        watermark_add_window(&self->watermark, self->change.span, self->committed_at);
        return 0;
    }
    int64_t file = key_ledger_committed(self->ledger);
    follow_ledger(self);
    return file;
}

/* Commits the ledger's news and the watermark without any rows. */
static enum status commit_state(struct pubsub_source *self, const char *operation,
                                struct error *err)
{
    struct commit commit = {.operation = operation};
    begin_commit(self, &commit);
    enum status status = commit_without_rows(self->table, &commit, err);
    if (status == STATUS_OK)
        end_commit(self);
    return status;
}

static const struct watermark_estimate *watermark_of(const struct pubsub_source *self)
{
    return self->ledger ? &key_ledger_index(self->ledger)->watermark : &self->watermark;
}

static enum status warn_if_replayed(struct pubsub_source *self, struct error *err)
{
    bool is_replayed;
    enum status status = table_has_replays(self->table, &is_replayed, err);
    if (is_replayed && !self->start)
        log_warning("the table has rows from 'firn replay'; any of their events that '%s' still "
                    "holds will be loaded again, unless --start skips them",
                    self->short_name);
    return status;
}

/* The first commit stores where the stream starts, and lets it hold replays back. */
static enum status open_ledger(struct pubsub_source *self, struct error *err)
{
    enum status status = refresh(self, err);
    if (status != STATUS_OK || key_ledger_index(self->ledger)->files.count)
        return status;
    status = warn_if_replayed(self, err);
    if (status != STATUS_OK || self->config.request.dry_run)
        return status;
    return commit_state(self, "start", err);
}

static void warn_of_policies(const struct pubsub_source *self)
{
    const struct subscription *subscription = &self->subscription;
    if (!subscription->is_known)
        log_note("without the permission pubsub.subscriptions.get, the loader cannot tell whether "
                 "'%s' has a dead-letter policy, and takes its retention to be 31 days",
                 self->short_name);
    if (subscription->is_ordered)
        log_warning("'%s' has message ordering, so Pub/Sub may hold back messages until the "
                    "window before them is committed",
                    self->short_name);
    if (!subscription->dead_letter_attempts)
        return;
    log_warning("'%s' moves a message to its dead-letter topic after %lld deliveries, so an outage "
                "of the table can keep good events from being loaded",
                self->short_name, (long long)subscription->dead_letter_attempts);
    log_hint("remove the dead-letter policy; Firn stores the events that it cannot load");
}

static enum status start_pulling(struct pubsub_source *self, struct error *err)
{
    const struct pubsub_config *config = &self->config;
    log_info("reading '%s'", config->settings.subscription);
    warn_of_policies(self);
    if (config->start.kind == LANDMARK_EARLIEST || config->start.kind == LANDMARK_TIME)
        log_note("--start only skips messages; those that the subscription has had acknowledged "
                 "come back with 'firn offsets --reset'");
    self->pullers = pullers_start((struct pullers_config){
        config->api, &config->settings, self->keeper, ledger_clock(self), self->unpacking->threads,
        .backlog_before = config->request.until_caught_up ? self->opened_at : 0});
    return self->pullers ? STATUS_OK : fail(err, STATUS_FATAL, "cannot start a thread");
}

static void stop_pulling(struct pubsub_source *self)
{
    pullers_stop(self->pullers);
    self->pullers = NULL;
}

static void end_pull(struct pubsub_source *self)
{
    window_add_lease(&self->window, self->pull->lease);
    pull_free(self->pull);
    self->pull = NULL;
}

static void drop_windows(struct pubsub_source *self)
{
    if (self->pull)
        end_pull(self);
    if (!self->config.request.dry_run) {
        window_acknowledge_repeats(&self->cut, &self->change.overlap);
        window_acknowledge_repeats(&self->window, &self->change.overlap);
    }
    self->change.overlap.count = 0;
    self->is_committing = false;
    self->is_drained &= !self->window.leases.count; /* Its messages go back into the backlog. */
    window_end(&self->cut, self->keeper, 0);
    window_end(&self->window, self->keeper, 0);
}

static enum status seek(struct source *source, struct source_state *state, struct error *err)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    *state = (struct source_state){0};
    drop_windows(self);
    self->is_drained = false;
    enum status status = STATUS_OK;
    if (self->pullers)
        pullers_expect_backlog(self->pullers);
    else
        status = subscription_get(&self->client, self->config.settings.subscription,
                                  &self->subscription, err);
    if (status == STATUS_OK && self->ledger)
        status = open_ledger(self, err);
    if (status == STATUS_OK)
        return self->pullers ? STATUS_OK : start_pulling(self, err);
    /* An instance that cannot reach the table must not keep messages from those that can. */
    stop_pulling(self);
    return status;
}

/* Gives the pull back if the ledger can no longer tell whether its messages are repeats. */
static enum status begin_pull(struct pubsub_source *self, struct pull *pull, struct error *err)
{
    self->pull = pull;
    self->next = 0;
    if (!self->ledger)
        return STATUS_OK;
    self->may_be_stale = true;
    bool is_due = clock_monotonic() - self->refreshed_at > REFRESH_INTERVAL;
    enum status status = is_due && !self->is_committing ? refresh(self, err) : STATUS_OK;
    if (pull->ledger_clock >= self->pruned_clock) {
        window_note_clock(&self->window, pull->ledger_clock);
        return status;
    }
    leases_end(self->keeper, &(struct lease_list){&pull->lease, 1, 1}, 0);
    pullers_expect_backlog(self->pullers);
    pull_free(pull);
    self->pull = NULL;
    return status;
}

static enum status judge(struct pubsub_source *self, struct message_key key, int64_t published,
                         enum message_fate *fate, struct error *err)
{
    if (window_has(&self->cut, key, published)) {
        *fate = FATE_IN_COMMIT;
        return STATUS_OK;
    }
    bool is_loaded = false;
    enum status status = self->ledger && published >= self->start
                             ? key_ledger_find(self->ledger, key, published, &is_loaded, err)
                             : STATUS_OK;
    *fate = published < self->start ? FATE_BEFORE_START : is_loaded ? FATE_REPEAT : FATE_LOAD;
    return status;
}

static enum status take_message(struct pubsub_source *self, struct bundle *bundle,
                                struct error *err)
{
    const struct received_message *received = &self->pull->messages.items[self->next];
    struct message_key key = self->pull->lease->messages[self->next].key;
    enum message_fate fate;
    enum status status = judge(self, key, received->published, &fate, err);
    /* A message that is left out gets acknowledged. It may have come back because the table was
     * reset or rolled back a moment ago, so only the table's newest version can decide that. */
    bool is_left_out = fate == FATE_REPEAT || fate == FATE_BEFORE_START;
    if (status == STATUS_OK && is_left_out && self->may_be_stale) {
        self->awaits_finish = self->is_committing;
        if (self->awaits_finish)
            return STATUS_OK;
        status = refresh(self, err);
        if (status == STATUS_OK)
            status = judge(self, key, received->published, &fate, err);
    }
    self->next++;
    if (status == STATUS_OK && window_add(&self->window, key, received->published, fate)) {
        struct origin origin = {self->short_name, .partition = NO_PARTITION,
                                .time = received->published, .message_id = received->id};
        bundle_add(bundle, (struct bundled_message){received->data, .origin = origin});
    }
    return status;
}

static void release_pull(void *pull)
{
    pull_free(pull);
}

static enum status read_pull(struct pubsub_source *self, struct producer **out, struct error *err)
{
    struct pull *pull = self->pull;
    struct bundle *bundle = bundle_new(self->unpacking, release_pull);
    pull->sharers++;
    bundle_hold(bundle, pull);
    enum status status = STATUS_OK;
    while (status == STATUS_OK && self->next < pull->messages.count && !self->awaits_finish &&
           !bundle_is_full(bundle))
        status = take_message(self, bundle, err);
    if (self->next == pull->messages.count)
        end_pull(self);
    *out = bundle_close(bundle);
    return status;
}

/* A dry run must hold every message that it has read, or it would get the same ones again. */
static bool is_dry_run_full(const struct pubsub_source *self)
{
    if (!self->config.request.dry_run || self->window.message_count < DRY_RUN_MESSAGES)
        return false;
    log_note("a dry run reads only the first %d messages of a subscription", DRY_RUN_MESSAGES);
    return true;
}

static enum status read_messages(struct source *source, int millis, struct producer **out,
                                 struct source_state *state, struct error *err)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    const struct source_request *request = &self->config.request;
    struct pullers_state pullers = {0};
    enum status status = STATUS_OK;
    if (!self->pull && !self->is_drained) {
        struct pull *pull = pullers_take(self->pullers, millis, &pullers);
        if (pull)
            status = begin_pull(self, pull, err);
    }
    self->awaits_finish = false;
    if (status == STATUS_OK && self->pull)
        status = read_pull(self, out, err);
    if (request->until_caught_up && !self->is_drained && !self->pull)
        self->is_drained = pullers.is_drained || is_dry_run_full(self);

    state->is_amid_reply = self->pull != NULL; /* A lease covers a whole pull. */
    state->has_window = self->window.has_news;
    state->is_full = !request->dry_run && self->window.lease_bytes >= MAX_LEASE_BYTES;
    state->awaits_finish = self->awaits_finish;
    state->is_caught_up = request->until_caught_up ? self->is_drained : pullers.is_answered;
    return status;
}

static enum status cut(struct source *source, struct window_times times, struct commit *commit,
                       struct error *err)
{
    (void)err;
    struct pubsub_source *self = (struct pubsub_source *)source;
    self->window.span.newest_event = times.newest(times.context, self->short_name);
    if (self->config.request.dry_run) { /* It holds all its messages in one window. */
        window_announce(&self->window);
        return STATUS_OK;
    }
    self->cut = self->window;
    self->window = (struct message_window){0};
    begin_commit(self, commit);
    return STATUS_OK;
}

static void finish(struct source *source)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    if (self->config.request.dry_run)
        return;
    window_announce(&self->cut);
    int64_t file = end_commit(self);
    window_acknowledge_all(&self->cut);
    window_end(&self->cut, self->keeper, file);
}

static bool is_watermark_due(const struct pubsub_source *self)
{
    int64_t silence = self->ledger ? clock_now() - key_ledger_index(self->ledger)->written_at
                                   : clock_monotonic() - self->committed_at;
    return watermark_is_behind(watermark_of(self)) && silence >= LONGEST_CLOCK_STEP;
}

static enum status idle(struct source *source, struct source_state *state, struct error *err)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    state->is_finished = self->is_drained;
    enum status status = self->is_drained ? STATUS_OK : pullers_take_failure(self->pullers, err);
    /* Only time in which Pub/Sub answers moves the watermark. */
    if (status != STATUS_OK || self->config.request.until_caught_up || !state->is_caught_up)
        return status;
    if (self->ledger && is_watermark_due(self)) /* Another instance may have seen to it. */
        status = refresh(self, err);
    return status == STATUS_OK && is_watermark_due(self) ? commit_state(self, "watermark", err)
                                                         : status;
}

static void add_lags(struct source *source, struct shard_lags *out)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    int64_t oldest = self->window.span.oldest_published;
    if (self->cut.keys.count && (!oldest || self->cut.span.oldest_published < oldest))
        oldest = self->cut.span.oldest_published;
    out->unit = LAG_MILLIS;
    vec_push(out, (struct shard_lag){{self->short_name, NO_PARTITION},
                                     oldest ? MAX(clock_now() - oldest, 0) / MICROS_PER_MILLI : 0});
}

static enum status manage_checkpoints(struct source *source, struct warehouse *table,
                                      struct error *err)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    return pubsub_offsets_run(&self->config, self->stream, &self->client, table, err);
}

static void check(struct source *source, struct warehouse *table, struct checklist *list)
{
    (void)table;
    struct pubsub_source *self = (struct pubsub_source *)source;
    const char *name = self->config.settings.subscription;
    struct error err = ERROR_INIT;
    enum status status = subscription_get(&self->client, name, &self->subscription, &err);
    /* Without the permission to read its details, only the second item tells that it exists. */
    if ((status != STATUS_OK || self->subscription.is_known) &&
        !checklist_add(list, status, &err, "find '%s'", name))
        return;
    warn_of_policies(self);
    pubsub_check_permission(&self->client, "pull from", name, list);
}

/* Without this commit, the last window's keys would be kept for the whole retention. */
static void commit_last_state(struct pubsub_source *self)
{
    struct error err = ERROR_INIT;
    leases_take_settled(self->keeper, &self->change.settled);
    bool has_news =
        self->change.settled.count || (self->is_drained && watermark_is_behind(watermark_of(self)));
    if (!has_news || self->is_in_doubt || self->config.request.dry_run ||
        commit_state(self, "acknowledge", &err) == STATUS_OK)
        return;
    error_prefix(&err, "the table keeps the keys of the last messages for longer than it needs to");
    log_failure(LOG_WARNING, &err);
}

static void close_source(struct source *source)
{
    struct pubsub_source *self = (struct pubsub_source *)source;
    if (self->keeper) {
        stop_pulling(self);
        drop_windows(self);
        lease_keeper_stop(self->keeper);
        commit_last_state(self);
        lease_keeper_free(self->keeper);
    }
    vec_release(&self->change.settled);
    vec_release(&self->change.overlap);
    key_ledger_free(self->ledger);
    google_disconnect(&self->client);
    pubsub_api_release(&self->config.api);
    free(self->stream);
    free(self);
}

struct source *pubsub_source_new(struct pubsub_config config)
{
    static const struct source_ops ops = {
        .attach = attach,
        .seek = seek,
        .read = read_messages,
        .cut = cut,
        .finish = finish,
        .idle = idle,
        .lag = add_lags,
        .manage_checkpoints = manage_checkpoints,
        .check = check,
        .close = close_source,
    };
    int64_t now = clock_now();
    struct pubsub_source *self = xmalloc(sizeof *self);
    *self = (struct pubsub_source){
        .source.ops = &ops,
        .config = config,
        .stream = xasprintf(STREAM_PREFIX "%s", config.settings.subscription),
        .short_name = strrchr(config.settings.subscription, '/') + 1,
        .opened_at = now,
        .client.api = config.api,
        .start = config.start.kind == LANDMARK_LATEST ? now : MAX(config.start.time, 0),
    };
    return &self->source;
}
