#include "loader/sources/kafka/properties.h"

#include "base/log.h"
#include "base/number.h"
#include "loader/sources/kafka/jaas.h"
#include "loader/sources/kafka/login.h"

#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <strings.h>

struct translation {
    struct pairs given;
    const char *name, *key; /* Of the current property: by itself, and as a setting. */
    VEC(struct pair) done;
    struct buf dropped;
    rd_kafka_conf_t *trial;
    struct setting_check *check;
    struct error *err;
};

/* `name` is librdkafka's for the property, if its rule has one. */
typedef enum status translator(struct translation *job, const char *name, const char *value);

static bool ends_with(const char *text, const char *end)
{
    size_t len = strlen(text), end_len = strlen(end);
    return len >= end_len && !strcasecmp(text + len - end_len, end);
}

static enum status refuse(struct translation *job, const char *problem, const char *remedy)
{
    enum status status = fail_setting(job->check, job->key, job->err, "%s", problem);
    error_hint(job->err, "%s", remedy);
    return status;
}

static enum status pass(struct translation *job, const char *name, const char *value)
{
    char cause[256];
    rd_kafka_conf_res_t result =
        login_owns_property(name) ? RD_KAFKA_CONF_OK
                                  : rd_kafka_conf_set(job->trial, name, value, cause, sizeof cause);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return refuse(job, "is not a property that librdkafka has, or that Firn can translate",
                      "remove it, or give its equivalent from librdkafka's CONFIGURATION.md");
    if (result != RD_KAFKA_CONF_OK) /* The cause may quote the value. */
        return fail_setting(job->check, job->key, job->err, "is refused by librdkafka: %s",
                            property_is_secret(name) ? "the value is not valid" : cause);
    VEC_EACH (earlier, &job->done) {
        if (!strcmp(earlier->key, name)) {
            earlier->value = value;
            return STATUS_OK;
        }
    }
    vec_push(&job->done, (struct pair){name, value});
    return STATUS_OK;
}

static enum status drop(struct translation *job)
{
    buf_printf(&job->dropped, "%s%s", job->dropped.len ? ", " : "", job->name);
    return STATUS_OK;
}

/* Drops a property if its value has one of the harmless words, which `|` separates. */
static enum status drop_if(struct translation *job, const char *harmless, const char *value)
{
    for (struct view rest = view_of(harmless), word; view_split(&rest, '|', &word);)
        if (word.len ? memmem(value, strlen(value), word.data, word.len) != NULL : !*value)
            return drop(job);
    return refuse(job, "asks for something that only Java clients can do", "remove it");
}

static enum status translate_jaas(struct translation *job, const char *name, const char *value)
{
    (void)name;
    struct pairs login = {0};
    enum status status = jaas_translate(value, job->check->arena, &login, job->err);
    if (status != STATUS_OK)
        job->check->key = job->key;
    for (size_t i = 0; i < login.count && status == STATUS_OK; i++)
        status = pass(job, login.items[i].key, login.items[i].value);
    return status;
}

/* Java chooses where tokens come from by naming the class that fetches them. */
static enum status translate_handler(struct translation *job, const char *name, const char *value)
{
    static const struct pair handlers[] = {
        {".OAuthBearerLoginCallbackHandler", "oidc"},
        {".JaasClientOauthLoginCallbackHandler", "oidc"},
        {".KafkaOAuth2AuthenticateCallbackHandler", "azure"},
        {".IAMOAuthBearerLoginCallbackHandler", "aws"},
        {".IAMClientCallbackHandler", "aws"},
        {".GcpLoginCallbackHandler", "google"},
    };
    for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
        if (ends_with(value, handlers[i].key))
            return pass(job, name, handlers[i].value);
    return refuse(job, "names a Java class, which Firn cannot run",
                  "remove it, and set '" OAUTH_METHOD "' to oidc, azure, aws or google");
}

/* Whether a store has this type: by its property `type_key`, or else by its file's name. */
static bool store_is(const struct translation *job, const char *type_key, const char *path,
                     const char *type)
{
    const char *given = pairs_get(job->given, type_key);
    if (given)
        return !strcasecmp(given, type);
    if (ends_with(path, ".pem") || ends_with(path, ".crt"))
        return !strcmp(type, "PEM");
    return !strcmp(type, ends_with(path, "jks") ? "JKS" : "PKCS12");
}

static enum status translate_truststore(struct translation *job, const char *name, const char *path)
{
    if (store_is(job, "ssl.truststore.type", path, "PEM"))
        return pass(job, name, path);
    return refuse(job, "is a JKS or PKCS12 store, but librdkafka takes trusted certificates as PEM",
                  "export them with 'keytool -list -rfc -keystore STORE > ca.pem', name that file "
                  "here, and set ssl.truststore.type to PEM");
}

static enum status translate_keystore(struct translation *job, const char *name, const char *path)
{
    if (store_is(job, "ssl.keystore.type", path, "PKCS12"))
        return pass(job, name, path);
    if (!store_is(job, "ssl.keystore.type", path, "PEM"))
        return refuse(job, "is a JKS store, or another that librdkafka cannot read",
                      "convert it with 'keytool -importkeystore -srckeystore STORE -destkeystore "
                      "client.p12 -deststoretype PKCS12', and set ssl.keystore.type to PKCS12");
    enum status status = pass(job, "ssl.key.location", path);
    return status == STATUS_OK ? pass(job, "ssl.certificate.location", path) : status;
}

/* Java takes PEM on one line, but OpenSSL wants the markers on lines of their own. */
static enum status translate_pem(struct translation *job, const char *name, const char *value)
{
    struct buf pem = BUF_INIT;
    bool in_marker = false;
    for (struct view rest = view_of(value); rest.len;) {
        if (view_skip(&rest, VIEW("-----"))) {
            in_marker = !in_marker;
            if (pem.len && pem.data[pem.len - 1] != '\n' && in_marker)
                buf_add_char(&pem, '\n');
            buf_add_string(&pem, in_marker ? "-----" : "-----\n");
            continue;
        }
        if (in_marker || !is_space(*rest.data))
            buf_add_char(&pem, *rest.data);
        else if (pem.len && pem.data[pem.len - 1] != '\n')
            buf_add_char(&pem, '\n');
        rest = view_after(rest, 1);
    }
    enum status status = pass(job, name, arena_string(job->check->arena, buf_view(&pem)));
    buf_release(&pem);
    return status;
}

static enum status translate_assignors(struct translation *job, const char *name, const char *value)
{
    static const struct pair assignors[] = {{".RangeAssignor", "range"},
                                            {".RoundRobinAssignor", "roundrobin"},
                                            {".CooperativeStickyAssignor", "cooperative-sticky"}};
    if (!strchr(value, '.'))
        return pass(job, name, value);
    /* librdkafka cannot mix eager and cooperative assignors, so only one is passed on: the latest
     * in the list above that the value names. */
    for (size_t i = ARRAY_LEN(assignors); i--;)
        if (strstr(value, assignors[i].key))
            return pass(job, name, assignors[i].value);
    return refuse(job, "names an assignor that librdkafka lacks",
                  "use cooperative-sticky, range or roundrobin");
}

static enum status translate_kibibytes(struct translation *job, const char *name, const char *value)
{
    int64_t bytes;
    if (!parse_int64(view_of(value), &bytes) || bytes < 1)
        return fail_setting(job->check, job->key, job->err, "must be a number of bytes");
    return pass(job, name, arena_printf(job->check->arena, "%" PRId64, (bytes - 1) / 1024 + 1));
}

static const struct rule {
    const char *java;
    translator *translate;
    const char *argument; /* For the translator. */
    struct pair respelt;  /* A value that librdkafka spells otherwise. */
} rules[] = {
    {"sasl.jaas.config", translate_jaas, NULL, {0}},
    {"sasl.login.callback.handler.class", translate_handler, OAUTH_METHOD, {0}},
    {"sasl.client.callback.handler.class", translate_handler, OAUTH_METHOD, {0}},
    /* MSK takes the same IAM identities through either mechanism. */
    {"sasl.mechanism", pass, "sasl.mechanism", {"AWS_MSK_IAM", "OAUTHBEARER"}},
    {"sasl.oauthbearer.client.credentials.client.id", pass, OAUTH_CLIENT_ID, {0}},
    {"sasl.oauthbearer.client.credentials.client.secret", pass, OAUTH_CLIENT_SECRET, {0}},
    {"sasl.oauthbearer.jwt.retriever.class", drop_if, ".ClientCredentialsJwt|.DefaultJwt", {0}},
    {"sasl.oauthbearer.header.urlencode", drop_if, "false", {0}},
    {"ssl.truststore.location", translate_truststore, "ssl.ca.location", {0}},
    {"ssl.truststore.certificates", translate_pem, "ssl.ca.pem", {0}},
    {"ssl.keystore.location", translate_keystore, "ssl.keystore.location", {0}},
    {"ssl.keystore.key", translate_pem, "ssl.key.pem", {0}},
    {"ssl.keystore.certificate.chain", translate_pem, "ssl.certificate.pem", {0}},
    {"ssl.endpoint.identification.algorithm",
     pass,
     "ssl.endpoint.identification.algorithm",
     {"", "none"}},
    {"partition.assignment.strategy", translate_assignors, "partition.assignment.strategy", {0}},
    {"auto.offset.reset", pass, "auto.offset.reset", {"none", "error"}},
    {"fetch.max.wait.ms", pass, "fetch.wait.max.ms", {0}},
    {"max.request.size", pass, "message.max.bytes", {0}},
    {"send.buffer.bytes", pass, "socket.send.buffer.bytes", {"-1", "0"}},
    {"receive.buffer.bytes", pass, "socket.receive.buffer.bytes", {"-1", "0"}},
    {"buffer.memory", translate_kibibytes, "queue.buffering.max.kbytes", {0}},
    {"key.deserializer", drop_if, ".ByteArray|.ByteBuffer|.Bytes|.String", {0}},
    {"value.deserializer", drop_if, ".ByteArray|.ByteBuffer|.Bytes|.String", {0}},
    {"key.serializer", drop_if, ".ByteArray|.ByteBuffer|.Bytes|.String", {0}},
    {"value.serializer", drop_if, ".ByteArray|.ByteBuffer|.Bytes|.String", {0}},
    {"ssl.enabled.protocols", drop_if, "TLSv1.2", {0}},
    {"interceptor.classes", drop_if, "", {0}},
    {"group.protocol", drop_if, "classic|CLASSIC", {0}},
};

/* These tune the Java client, and change neither what is read nor how safely. */
static const char java_only[] =
    "max.poll.records max.block.ms default.api.timeout.ms client.dns.lookup "
    "exclude.internal.topics metadata.max.idle.ms metadata.recovery.strategy retry.backoff.max.ms "
    "socket.connection.setup.timeout.max.ms metric.reporters metrics.num.samples "
    "metrics.recording.level metrics.sample.window.ms auto.include.jmx.reporter "
    "enable.metrics.push partitioner.adaptive.partitioning.enable "
    "partitioner.availability.timeout.ms partitioner.ignore.keys ssl.protocol "
    "ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.truststore.password "
    "sasl.login.refresh sasl.login.retry sasl.login.connect.timeout.ms sasl.login.read.timeout.ms "
    "sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name";

static enum status translate(struct translation *job, struct pair given)
{
    for (const struct rule *rule = rules; rule < rules + ARRAY_LEN(rules); rule++) {
        if (strcmp(given.key, rule->java) != 0)
            continue;
        bool respelt = rule->respelt.key && !strcmp(given.value, rule->respelt.key);
        return rule->translate(job, rule->argument, respelt ? rule->respelt.value : given.value);
    }
    if (key_find_in(java_only, given.key).data)
        return drop(job);
    if (!strcmp(given.key, "ssl.keystore.type") || !strcmp(given.key, "ssl.truststore.type"))
        return STATUS_OK; /* Read along with the store's location. */
    if (ends_with(given.key, ".class"))
        return refuse(job, "names a Java class, which Firn cannot run", "remove it");
    /* In librdkafka, a consumer's requests go by the socket's timeout. */
    if (!strcmp(job->key, "input.consumerConf.request.timeout.ms"))
        return pass(job, "socket.timeout.ms", given.value);
    return pass(job, given.key, given.value);
}

enum status kafka_translate(struct pairs *properties, const char *section,
                            struct setting_check *check, struct error *err)
{
    if (!properties->count)
        return STATUS_OK;
    struct translation job = {
        .given = *properties, .trial = rd_kafka_conf_new(), .check = check, .err = err};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < job.given.count && status == STATUS_OK; i++) {
        struct pair given = job.given.items[i];
        job.name = given.key;
        job.key = arena_printf(check->arena, "%s.%s", section, given.key);
        status = translate(&job, given);
    }
    if (status == STATUS_OK && job.dropped.len)
        log_note("ignoring properties in '%s' that only matter to Java clients: %s", section,
                 buf_string(&job.dropped));

    struct pair *done = arena_new(check->arena, struct pair, job.done.count);
    for (size_t i = 0; i < job.done.count; i++)
        done[i] = job.done.items[i];
    *properties = (struct pairs){done, job.done.count};
    rd_kafka_conf_destroy(job.trial);
    buf_release(&job.dropped);
    vec_release(&job.done);
    return status;
}
