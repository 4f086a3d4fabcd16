#include "loader/sources/kafka/client.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/thread.h"
#include "loader/sources/kafka/tokens.h"

#include <stdarg.h>
#include <stdio.h>

enum { SYSLOG_NOTHING = -1, SYSLOG_ERROR = 3, SYSLOG_DEBUG = 7 };
enum { CLOSE_SECONDS = 2 };

/* librdkafka's opaque pointer. It lives as long as librdkafka's threads, which may be longer than
 * its client. */
struct client_state {
    rd_kafka_t *kafka;
    void *owner;
    struct token_maker *tokens; /* NULL if the login needs none. */

    pthread_mutex_t lock; /* Guards the rest. */
    char detail[512];     /* Why the latest connection failed. */
    int64_t token_expires_at;
    enum status token_status; /* Of the latest attempt to get a token. */
    struct error token_error;
};

/* Microsoft's advice for Event Hubs. Azure drops a connection that is idle for four minutes, and
 * the service may take 20 seconds and more to answer. */
static const struct pair event_hubs_consumer[] = {
    {"socket.keepalive.enable", "true"},
    {"metadata.max.age.ms", "180000"},
    {"session.timeout.ms", "30000"},
    {"heartbeat.interval.ms", "3000"},
    {0},
};
static const struct pair event_hubs_producer[] = {
    {"socket.keepalive.enable", "true"},
    {"metadata.max.age.ms", "180000"},
    {"topic.metadata.refresh.interval.ms", "60000"},
    {"request.timeout.ms", "60000"},
    {"message.timeout.ms", "120000"},
    {0},
};

/* On librdkafka's threads. Connections fail and return all the time, so a failure is not logged.
 * The latest is kept, to explain a call that then fails. */
static void on_log(const rd_kafka_t *kafka, int level, const char *facility, const char *text)
{
    struct client_state *state = rd_kafka_opaque(kafka);
    if (level == SYSLOG_DEBUG) { /* The user asked for it, with the 'debug' property. */
        log_info("kafka: %s: %s", facility, text);
    } else if (level <= SYSLOG_ERROR && !strcmp(facility, "FAIL")) {
        const char *after_thread = strstr(text, "]: ");
        pthread_mutex_lock(&state->lock);
        snprintf(state->detail, sizeof state->detail, "%s",
                 after_thread ? after_thread + strlen("]: ") : text);
        pthread_mutex_unlock(&state->lock);
    }
}

static void on_error(rd_kafka_t *kafka, int code, const char *reason, void *opaque)
{
    /* Each of these is also logged, or comes back from a call. */
    (void)kafka, (void)code, (void)reason, (void)opaque;
}

static enum status renew_token(rd_kafka_t *kafka, struct token_maker *maker, int64_t *expires_at,
                               struct error *err)
{
    const struct token_extensions *extensions = token_maker_extensions(maker);
    struct access access = {0};
    char why[512]; /* Not shown: it may quote the token. */
    enum status status = token_make(maker, &access, err);
    if (status == STATUS_OK &&
        rd_kafka_oauthbearer_set_token(kafka, buf_string(&access.token),
                                       access.expires_at / MICROS_PER_MILLI, "firn",
                                       extensions->items, extensions->count, why, sizeof why))
        status = fail(err, STATUS_RETRY, "the new token has expired already");
    *expires_at = access.expires_at;
    access_release(&access);
    return status;
}

/* On librdkafka's background thread: at the start, after 80% of a token's life, and 10 seconds
 * after a failure. */
static void on_token_due(rd_kafka_t *kafka, const char *config, void *opaque)
{
    (void)config;
    struct client_state *state = opaque;
    struct error problem = ERROR_INIT;
    int64_t expires_at;
    enum status status = renew_token(kafka, state->tokens, &expires_at, &problem);
    if (status != STATUS_OK)
        rd_kafka_oauthbearer_set_token_failure(kafka, problem.text);

    pthread_mutex_lock(&state->lock);
    if (status == STATUS_OK)
        state->token_expires_at = expires_at;
    else if (state->token_status == STATUS_OK)
        log_warning("cannot renew the token for Kafka, and will try again: %s", problem.text);
    state->token_status = status;
    state->token_error = problem;
    pthread_mutex_unlock(&state->lock);
}

static enum status set_property(rd_kafka_conf_t *conf, const struct pair *property,
                                struct error *err)
{
    char why[512]; /* Not shown: it may quote the value. */
    if (rd_kafka_conf_set(conf, property->key, property->value, why, sizeof why) ==
        RD_KAFKA_CONF_OK)
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "librdkafka refuses the Kafka property '%s'", property->key);
}

struct properties {
    VEC_MEMBERS(struct pair);
};

static void add_all(struct properties *all, const struct pair *property)
{
    for (; property->key; property++)
        vec_push(all, *property);
}

/* A later property wins over an earlier one. */
static enum status configure(rd_kafka_conf_t *conf, const struct client_config *config,
                             const struct login *login, struct error *err)
{
    struct pairs given = config->settings->properties;
    struct properties all = {0};
    vec_push(&all, (struct pair){"client.id", "firn"});
    vec_push(&all, (struct pair){"reconnect.backoff.max.ms", "2000"});
    add_all(&all, config->defaults);
    if (login->is_event_hubs)
        add_all(&all,
                config->type == RD_KAFKA_CONSUMER ? event_hubs_consumer : event_hubs_producer);
    if (login->protocol)
        vec_push(&all, (struct pair){"security.protocol", login->protocol});
    if (login->mechanism)
        vec_push(&all, (struct pair){"sasl.mechanism", login->mechanism});
    for (size_t i = 0; i < given.count; i++)
        if (!login_owns_property(given.items[i].key))
            vec_push(&all, given.items[i]);
    add_all(&all, config->fixed);
    bool is_offline = config->settings->is_offline;
    vec_push(&all, (struct pair){"bootstrap.servers", is_offline ? "" : config->settings->brokers});
    if (is_offline) /* Otherwise a Kerberos login runs kinit at once. */
        vec_push(&all, (struct pair){"sasl.kerberos.min.time.before.relogin", "0"});

    enum status status = STATUS_OK;
    for (size_t i = 0; i < all.count && status == STATUS_OK; i++)
        status = set_property(conf, &all.items[i], err);
    vec_release(&all);
    return status;
}

static enum status open_login(const struct kafka_settings *settings, struct login *login,
                              struct token_maker **tokens, struct error *err)
{
    enum status status = login_choose(settings, login, err);
    return status == STATUS_OK && login->tokens != TOKENS_NONE
               ? token_maker_open(login, settings->properties, tokens, err)
               : status;
}

enum status client_check_login(rd_kafka_type_t type, const struct kafka_settings *settings,
                               struct error *err)
{
    static bool has_warned[2]; /* For each type. 'firn check' reads the settings twice. */
    const char *section =
        type == RD_KAFKA_CONSUMER ? "input.consumerConf" : "output.bad.producerConf";
    struct login login;
    struct token_maker *tokens = NULL;
    enum status status = open_login(settings, &login, &tokens, err);
    if (status != STATUS_OK)
        error_prefix(err, "cannot log in to Kafka with '%s'", section);
    else if (!has_warned[type])
        login_warn_of_unused(&login, settings->properties, section);
    has_warned[type] = true;
    token_maker_free(tokens);
    return status;
}

static struct client_state *state_new(void *owner)
{
    struct client_state *state = xmalloc(sizeof *state);
    *state = (struct client_state){.owner = owner, .lock = PTHREAD_MUTEX_INITIALIZER};
    state->token_status =
        fail(&state->token_error, STATUS_RETRY, "the request for one is not answered yet");
    return state;
}

static void state_free(struct client_state *state)
{
    token_maker_free(state->tokens);
    free(state);
}

static enum status create_handle(struct client_state *state, const struct client_config *config,
                                 const struct login *login, struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, state);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (state->tokens) {
        rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_token_due);
        rd_kafka_conf_enable_sasl_queue(conf, true);
    }
    if (config->prepare)
        config->prepare(conf);

    char why[512];
    enum status status = configure(conf, config, login, err);
    if (status == STATUS_OK) {
        state->kafka = rd_kafka_new(config->type, conf, why, sizeof why);
        if (!state->kafka)
            status = fail(err, STATUS_USAGE, "the Kafka settings cannot be used: %s", why);
    }
    if (status != STATUS_OK)
        rd_kafka_conf_destroy(conf); /* Otherwise the handle owns it. */
    return status;
}

/* Without this, librdkafka asks for a token only during a poll, and some clients never poll. */
static enum status renew_in_background(rd_kafka_t *kafka, struct error *err)
{
    rd_kafka_error_t *problem = rd_kafka_sasl_background_callbacks_enable(kafka);
    if (!problem)
        return STATUS_OK;
    error_set(err, "cannot start to fetch tokens for Kafka: %s", rd_kafka_error_string(problem));
    rd_kafka_error_destroy(problem);
    return STATUS_FATAL;
}

enum status client_open(struct client *client, const struct client_config *config,
                        struct error *err)
{
    struct client_state *state = state_new(config->owner);
    struct login login;
    *client = (struct client){0};
    enum status status = open_login(config->settings, &login, &state->tokens, err);
    if (status == STATUS_OK)
        status = create_handle(state, config, &login, err);
    if (status != STATUS_OK) {
        state_free(state);
        return status;
    }
    *client = (struct client){state->kafka, state};
    if (config->type == RD_KAFKA_CONSUMER)
        rd_kafka_poll_set_consumer(client->kafka);
    if (state->tokens && !config->settings->is_offline)
        status = renew_in_background(client->kafka, err);
    if (status != STATUS_OK)
        client_close(client);
    return status;
}

void *client_owner(void *opaque)
{
    return ((struct client_state *)opaque)->owner;
}

void client_silence(struct client *client)
{
    rd_kafka_set_log_level(client->kafka, SYSLOG_NOTHING);
}

static void *destroy(void *context)
{
    struct client_state *state = context;
    rd_kafka_destroy_flags(state->kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    state_free(state);
    return NULL;
}

/* librdkafka can wait for ever here, for a broker that is down or a partition that is gone. */
void client_close(struct client *client)
{
    if (!client->kafka)
        return;
    client_silence(client);
    struct thread thread;
    thread_start_or_run(&thread, destroy, client->state);
    if (!thread_join_within(&thread, CLOSE_SECONDS * MICROS_PER_SECOND))
        pthread_detach(thread.id);
    *client = (struct client){0};
}

rd_kafka_resp_err_t client_metadata(struct client *client, rd_kafka_topic_t *topic, int millis,
                                    const struct rd_kafka_metadata **out)
{
    enum { SLICE_MILLIS = 250 };
    int64_t deadline = clock_monotonic() + millis * MICROS_PER_MILLI;
    rd_kafka_resp_err_t code;
    do
        code = rd_kafka_metadata(client->kafka, 0, topic, out, SLICE_MILLIS);
    while (code == RD_KAFKA_RESP_ERR__TRANSPORT && clock_monotonic() < deadline && !is_stopping());
    /* A broker is connected, but needs longer than a slice. */
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE)
        code = rd_kafka_metadata(client->kafka, 0, topic, out, millis);
    return code;
}

static enum status explain_connection(const char *detail, struct error *err)
{
    bool refused = strstr(detail, "uthenticat") || strstr(detail, "SSL handshake");
    if (detail[0])
        error_append(err, " (%s)", detail);
    if (strstr(detail, "SCRAM") && rd_kafka_version() < 0x02060100)
        error_hint(err,
                   "check the credentials; also, SCRAM with Kafka 4 needs librdkafka 2.6.1 "
                   "or later, and this is %s",
                   rd_kafka_version_str());
    else
        error_hint(err, refused ? "check the TLS and SASL properties"
                                : "check that the brokers are up, and their addresses");
    return refused ? STATUS_SETUP : STATUS_RETRY;
}

/* For a call that no broker answered. */
static enum status explain_silence(struct client_state *state, struct error *err)
{
    pthread_mutex_lock(&state->lock);
    enum status status = state->token_status;
    if (state->tokens && status != STATUS_OK && clock_now() >= state->token_expires_at) {
        error_append(err, " (no token to log in with: %s)", state->token_error.text);
        error_hint(err, "%s", state->token_error.hint);
    } else {
        status = explain_connection(state->detail, err);
    }
    pthread_mutex_unlock(&state->lock);
    return status;
}

enum status client_fail(struct client *client, rd_kafka_resp_err_t code, struct error *err,
                        const char *format, ...)
{
    char what[512];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    error_set(err, "%s: %s", what, rd_kafka_err2str(code));

    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
        return explain_silence(client->state, err);
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        error_hint(err, "create the topic, or correct its name");
        return STATUS_SETUP;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        error_hint(err, "allow the loader's principal to use the topic and its consumer group");
        return STATUS_SETUP;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
        error_hint(err, "raise the topic's 'max.message.bytes'");
        return STATUS_SETUP;
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
        error_hint(err, "set 'input.consumerConf.session.timeout.ms' to what the brokers allow");
        return STATUS_SETUP;
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
        error_hint(err, "stop the other program that consumes in this group");
        return STATUS_SETUP;
    default:
        return STATUS_RETRY;
    }
}
