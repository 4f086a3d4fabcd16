#include "loader/monitor/webhook.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "base/json_write.h"
#include "base/version.h"

#define WARNING_TAG "firn_warning"

enum { MAX_MESSAGE_CHARACTERS = 4096, MAX_ANSWER_BYTES = 1 << 16, TIMEOUT_SECONDS = 3 };

_Static_assert(sizeof(struct error) < MAX_MESSAGE_CHARACTERS, "any error fits an alert's schema");

static char *payload_of(const char *schema, const char *message, const char *warning,
                        struct pairs tags)
{
    struct buf out = BUF_INIT;
    buf_printf(&out,
               "{\"schema\":\"iglu:com.snowplowanalytics.monitoring.loader/%s/jsonschema/1-0-0\","
               "\"data\":{\"appName\":\"firn\",\"appVersion\":\"" FIRN_VERSION "\",",
               schema);
    if (message) {
        buf_add_string(&out, "\"message\":");
        buf_add_json_string(&out, view_of(message));
        buf_add_char(&out, ',');
    }
    buf_add_string(&out, "\"tags\":{");
    size_t tags_start = out.len;
    if (warning)
        buf_printf(&out, "\"" WARNING_TAG "\":\"%s\"", warning);
    for (size_t i = 0; i < tags.count; i++) {
        if (warning && !strcmp(tags.items[i].key, WARNING_TAG))
            continue;
        buf_add_string(&out, out.len > tags_start ? "," : "");
        buf_add_json_string(&out, view_of(tags.items[i].key));
        buf_add_char(&out, ':');
        buf_add_json_string(&out, view_of(tags.items[i].value));
    }
    buf_add_string(&out, "}}}");
    return buf_detach(&out);
}

char *webhook_alert(const struct error *trouble, const char *warning, struct pairs tags)
{
    char *message =
        xasprintf("%s%s%s", trouble->text, trouble->hint[0] ? "; hint: " : "", trouble->hint);
    char *payload = payload_of("alert", message, warning, tags);
    free(message);
    return payload;
}

char *webhook_heartbeat(struct pairs tags)
{
    return payload_of("heartbeat", NULL, NULL, tags);
}

uint64_t trouble_fingerprint(const struct error *trouble)
{
    uint64_t fingerprint = 0;
    int depth = 0; /* Of parentheses. */
    for (struct view rest = view_of(trouble->text), word; view_split(&rest, ' ', &word);) {
        bool is_detail = depth > 0;
        for (const char *at = word.data; at < word.data + word.len; at++) {
            is_detail |= is_digit(*at) || *at == '(';
            depth += (*at == '(') - (*at == ')');
        }
        if (!is_detail)
            fingerprint = fingerprint * 31 + hash_view(word);
    }
    return fingerprint;
}

enum status webhook_post(struct http_client *client, const char *endpoint, const char *payload,
                         struct error *err)
{
    struct http_request request = {
        .url = endpoint,
        .headers = (const char *const[]){"Content-Type: application/json", NULL},
        .timeout_micros = TIMEOUT_SECONDS * MICROS_PER_SECOND,
        .max_bytes = MAX_ANSWER_BYTES,
    };
    struct http_response response = {0};
    enum status status = http_post(client, &request, view_of(payload), &response, err);
    if (status == STATUS_OK && response.code / 100 != 2)
        status = fail(err, http_code_is_transient(response.code) ? STATUS_RETRY : STATUS_SETUP,
                      "it answered HTTP %ld", response.code);
    if (status != STATUS_OK) {
        error_prefix(err, "cannot post to the webhook");
        error_hint(err, "loading goes on; check 'monitoring.webhook.endpoint'");
    }
    buf_release(&response.body);
    return status;
}
