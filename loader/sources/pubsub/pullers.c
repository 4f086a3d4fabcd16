#include "loader/sources/pubsub/pullers.h"

#include "base/stop.h"
#include "base/thread.h"

/* Pub/Sub may hold a pull until its deadline if it has no messages. */
#define PULL_TIMEOUT MICROS_PER_MINUTE
/* After a fault, a shorter pull tells sooner that it is over. */
#define SHORT_PULL_TIMEOUT (5 * MICROS_PER_SECOND)
#define LONGEST_DELAY (5 * MICROS_PER_SECOND)
/* Between empty pulls, for a server that answers them at once. */
#define LEAST_EMPTY_PULL (250 * MICROS_PER_MILLI)

enum { MIN_THREADS = 4, MAX_THREADS = 8, WORKERS_PER_THREAD = 2, MAX_QUEUED_BYTES = 16 << 20 };

struct pullers {
    struct pullers_config config;
    struct thread threads[MAX_THREADS];
    int thread_count;
    atomic_bool is_closing;
    _Atomic int64_t ledger_clock;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t has_pull, has_room;
    struct pull *first, **end;
    size_t queued_bytes;
    int64_t quiet_micros; /* Spent in pulls, by all threads, since the last of the backlog came. */
    bool is_answered;
    int64_t failures;
    enum status status; /* Of a failure that is yet to be reported. */
    struct error error;
};

void pull_free(struct pull *pull)
{
    if (!pull || pull->sharers--)
        return;
    buf_release(&pull->reply);
    vec_release(&pull->messages);
    free(pull);
}

static size_t size_of(const struct pull *pull)
{
    return pull->reply.capacity + pull->lease->size_bytes;
}

static bool is_closing(void *pullers)
{
    return ((struct pullers *)pullers)->is_closing || is_stopping();
}

static enum status call_pull(struct pullers *pullers, struct google_client *client, int64_t timeout,
                             struct pull *pull, struct error *err)
{
    const struct pubsub_source_settings *settings = pullers->config.settings;
    int64_t deadline = clock_monotonic() + timeout;
    struct grpc_call *call;
    enum status status =
        pull_begin(client, settings->subscription, settings->pull_messages, deadline, &call, err);
    if (status != STATUS_OK)
        return status;
    bool has_reply = false;
    while (!has_reply && !is_closing(pullers))
        has_reply = grpc_poll(call, STOP_POLL_MICROS);
    if (has_reply)
        google_await(client, call, deadline);
    grpc_call_free(call);
    if (!has_reply)
        return STATUS_OK;
    /* An empty subscription and a server that hangs look alike, until the server is asked. */
    if (client->reply.code == GRPC_DEADLINE_EXCEEDED)
        return subscription_get(client, settings->subscription, &(struct subscription){0}, err);
    if (client->reply.code != GRPC_OK ||
        !pull_parse(buf_view(&client->reply.body), &pull->messages))
        return pubsub_fail(client, "pull from", settings->subscription, err);
    pull->reply = client->reply.body;
    client->reply.body = BUF_INIT;
    return STATUS_OK;
}

static bool has_backlog(const struct pullers *pullers, const struct pull *pull)
{
    VEC_EACH (message, &pull->messages)
        if (message->published < pullers->config.backlog_before)
            return true;
    return false;
}

/* Takes over `pull`, and waits until the queue has room for another. */
static void note_success(struct pullers *pullers, struct pull *pull, int64_t began_at)
{
    int64_t spent = clock_monotonic() - began_at;
    if (pull->messages.count)
        pull->lease = lease_new(pullers->config.keeper, &pull->messages);
    pthread_mutex_lock(&pullers->lock);
    pullers->quiet_micros = has_backlog(pullers, pull) ? 0 : pullers->quiet_micros + spent;
    pullers->is_answered = true;
    pullers->failures = 0;
    pullers->status = STATUS_OK;
    if (pull->lease) {
        *pullers->end = pull;
        pullers->end = &pull->next;
        pullers->queued_bytes += size_of(pull);
        pthread_cond_signal(&pullers->has_pull);
    } else {
        pull_free(pull);
    }
    while (pullers->queued_bytes >= MAX_QUEUED_BYTES && !pullers->is_closing)
        pthread_cond_wait(&pullers->has_room, &pullers->lock);
    pthread_mutex_unlock(&pullers->lock);
}

static void note_failure(struct pullers *pullers, enum status status, const struct error *err)
{
    pthread_mutex_lock(&pullers->lock);
    pullers->is_answered = false;
    pullers->quiet_micros = 0;
    if (++pullers->failures >= pullers->config.settings->retry.attempts || status != STATUS_RETRY) {
        pullers->status = status;
        pullers->error = *err;
    }
    pthread_mutex_unlock(&pullers->lock);
}

static void *pull_until_closed(void *context)
{
    struct pullers *pullers = context;
    const struct pubsub_source_settings *settings = pullers->config.settings;
    struct google_client client = {.api = pullers->config.api};
    int64_t usual_timeout = pullers->config.backlog_before
                                ? MIN(MAX(settings->quiet_period, SHORT_PULL_TIMEOUT), PULL_TIMEOUT)
                                : PULL_TIMEOUT;
    for (int failures = 0; !is_closing(pullers);) {
        struct error err = ERROR_INIT;
        struct pull *pull = xcalloc(1, sizeof *pull);
        pull->ledger_clock = pullers->ledger_clock;
        int64_t began_at = clock_monotonic();
        enum status status =
            call_pull(pullers, &client, failures ? SHORT_PULL_TIMEOUT : usual_timeout, pull, &err);
        if (status == STATUS_OK) {
            failures = 0;
            if (!pull->messages.count)
                sleep_until(began_at + LEAST_EMPTY_PULL - clock_monotonic(), is_closing, pullers);
            note_success(pullers, pull, began_at);
            continue;
        }
        pull_free(pull);
        note_failure(pullers, status, &err);
        google_disconnect(&client);
        int64_t delay = retry_delay(settings->retry.delay_micros, ++failures);
        sleep_until(MIN(delay, LONGEST_DELAY), is_closing, pullers);
    }
    google_disconnect(&client);
    return NULL;
}

struct pullers *pullers_start(struct pullers_config config)
{
    struct pullers *pullers = xmalloc(sizeof *pullers);
    *pullers = (struct pullers){
        .config = config,
        .thread_count =
            (int)MAX(MIN(config.workers / WORKERS_PER_THREAD, MAX_THREADS), MIN_THREADS),
        .ledger_clock = config.ledger_clock,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_pull = PTHREAD_COND_INITIALIZER,
        .has_room = PTHREAD_COND_INITIALIZER,
        .end = &pullers->first,
    };
    for (int i = 0; i < pullers->thread_count; i++) {
        if (!thread_start(&pullers->threads[i], pull_until_closed, pullers)) {
            pullers_stop(pullers);
            return NULL;
        }
    }
    return pullers;
}

void pullers_stop(struct pullers *pullers)
{
    if (!pullers)
        return;
    pthread_mutex_lock(&pullers->lock);
    pullers->is_closing = true;
    pthread_cond_broadcast(&pullers->has_room);
    pthread_mutex_unlock(&pullers->lock);
    for (int i = 0; i < pullers->thread_count; i++)
        thread_join(&pullers->threads[i]);

    struct lease_list unread = {0};
    for (struct pull *pull; (pull = pullers->first); pull_free(pull)) {
        vec_push(&unread, pull->lease);
        pullers->first = pull->next;
    }
    leases_end(pullers->config.keeper, &unread, 0);
    vec_release(&unread);
    pthread_cond_destroy(&pullers->has_pull);
    pthread_cond_destroy(&pullers->has_room);
    pthread_mutex_destroy(&pullers->lock);
    free(pullers);
}

struct pull *pullers_take(struct pullers *pullers, int millis, struct pullers_state *state)
{
    pthread_mutex_lock(&pullers->lock);
    if (!pullers->first && millis)
        clock_wait(&pullers->has_pull, &pullers->lock, millis * MICROS_PER_MILLI);
    struct pull *pull = pullers->first;
    if (pull) {
        pullers->first = pull->next;
        pullers->end = pull->next ? pullers->end : &pullers->first;
        pullers->queued_bytes -= size_of(pull);
        pthread_cond_broadcast(&pullers->has_room);
    }
    /* A pull that a stop has cut short is no sign of an empty subscription. */
    *state = (struct pullers_state){
        .is_answered = pullers->is_answered && !is_stopping(),
        .is_drained =
            !pull && !is_stopping() &&
            pullers->quiet_micros / pullers->thread_count >= pullers->config.settings->quiet_period,
    };
    pthread_mutex_unlock(&pullers->lock);
    return pull;
}

enum status pullers_take_failure(struct pullers *pullers, struct error *err)
{
    pthread_mutex_lock(&pullers->lock);
    enum status status = pullers->status;
    if (status != STATUS_OK)
        *err = pullers->error;
    pullers->status = STATUS_OK;
    pthread_mutex_unlock(&pullers->lock);
    return status;
}

void pullers_set_clock(struct pullers *pullers, int64_t ledger_clock)
{
    pullers->ledger_clock = ledger_clock;
}

void pullers_expect_backlog(struct pullers *pullers)
{
    pthread_mutex_lock(&pullers->lock);
    pullers->quiet_micros = 0;
    pthread_mutex_unlock(&pullers->lock);
}
