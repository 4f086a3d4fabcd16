#include "loader/monitor/statsd.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

/* The protocol has no escapes, so its separators are replaced. */
static void add_word(struct buf *out, const char *text, const char *separators)
{
    for (; *text; text++)
        buf_add(out, (unsigned char)*text < ' ' || strchr(separators, *text) ? "_" : text, 1);
}

static void add_line(struct buf *out, const struct monitoring_settings *settings,
                     const struct metric_definition *metric, uint64_t value)
{
    if (settings->statsd_prefix && *settings->statsd_prefix) {
        add_word(out, settings->statsd_prefix, ":|");
        if (out->data[out->len - 1] != '.')
            buf_add_char(out, '.');
    }
    buf_printf(out, "%s:%" PRIu64 "|%c", metric->name, value, metric->is_counter ? 'c' : 'g');
    for (size_t i = 0; i < settings->statsd_tags.count; i++) {
        buf_add_string(out, i ? "," : "|#");
        add_word(out, settings->statsd_tags.items[i].key, ":|,");
        buf_add_char(out, ':');
        add_word(out, settings->statsd_tags.items[i].value, "|,");
    }
    buf_add_char(out, '\n');
}

void statsd_write(struct buf *out, const struct readings *readings,
                  const struct monitoring_settings *settings)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_table[metric].name && counters_has(&readings->counters, metric))
            add_line(out, settings, &metric_table[metric], readings->counters.values[metric]);

    /* One figure: a server that ignores tags would keep only the last partition's. */
    uint64_t lag = 0;
    for (size_t i = 0; i < readings->lag_count; i++) {
        uint64_t amount = (uint64_t)MAX(readings->lags[i].amount, 0);
        lag = readings->lag_unit == LAG_MILLIS ? MAX(lag, amount) : lag + amount;
    }
    add_line(out, settings, &lag_metrics[readings->lag_unit], lag);
}

static enum status send_lines(const struct addrinfo *server, struct view lines, struct error *err)
{
    int fd = socket(server->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail_errno(err, "cannot open a socket");
    enum status status = STATUS_OK;
    for (struct view line; status == STATUS_OK && view_split(&lines, '\n', &line) && line.len;)
        if (sendto(fd, line.data, line.len, 0, server->ai_addr, server->ai_addrlen) < 0)
            status = fail_errno(err, "cannot send");
    close(fd);
    return status;
}

/* UDP cannot tell which address has a listener. StatsD servers listen on IPv4 by default. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *addresses)
{
    for (const struct addrinfo *at = addresses; at; at = at->ai_next)
        if (at->ai_family == AF_INET)
            return at;
    return addresses;
}

enum status statsd_send(const struct monitoring_settings *settings, struct view lines,
                        struct error *err)
{
    char port[24];
    snprintf(port, sizeof port, "%" PRId64, settings->statsd_port);
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(settings->statsd_host, port,
                           &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &addresses);
    enum status status;
    if (code || !addresses) {
        status = fail(err, STATUS_RETRY, "%s", gai_strerror(code));
    } else {
        status = send_lines(prefer_ipv4(addresses), lines, err);
        freeaddrinfo(addresses);
    }
    if (status != STATUS_OK) {
        error_prefix(err, "cannot report to StatsD at %s:%s", settings->statsd_host, port);
        error_hint(err, "loading goes on; check 'monitoring.metrics.statsd.hostname'");
    }
    return status;
}
