#include "tests/unit/unit.h"

#include "base/calendar.h"
#include "loader/monitor/health.h"
#include "loader/monitor/prometheus.h"
#include "loader/monitor/statsd.h"
#include "loader/monitor/warnings.h"
#include "loader/monitor/webhook.h"

#define SECONDS(count) ((count)*MICROS_PER_SECOND)
#define PAIRS(array) ((struct pairs){array, ARRAY_LEN(array)})

TEST(health_follows_progress)
{
    static const struct {
        int64_t last_progress, waiting_since;
        bool all_failed, troubled;
        const char *says;
    } cases[] = {
        {0, 0, false, false, "unhealthy: still starting\n"},
        {0, 0, false, true, "unhealthy: down\\x0aagain\n"},
        {100, 0, false, true, "unhealthy: down\\x0aagain\n"},
        {90, 0, false, false, "healthy\n"},
        {89, 0, false, false, "unhealthy: no progress for 11.0 s\n"},
        {100, 90, false, false, "healthy\n"},
        {100, 89, false, false, "unhealthy: a commit is 11.0 s overdue\n"},
        {100, 0, true, false, "unhealthy: every event of the latest window failed\n"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct health health = {
            .patience = SECONDS(10),
            .last_progress = SECONDS(cases[i].last_progress),
            .waiting_since = SECONDS(cases[i].waiting_since),
            .all_failed = cases[i].all_failed,
            .troubled = cases[i].troubled,
            .trouble.text = "down\nagain",
        };
        struct buf line = BUF_INIT;
        assert_int_equal(health_explain(&health, SECONDS(100), &line), cases[i].says[0] == 'h');
        CHECK_BUF(&line, cases[i].says);
    }
}

TEST(counters_add_up_and_gauges_follow_their_rule)
{
    static const struct result windows[] = {
        {.stats = {.loaded = 5, .failed = 1, .oldest_message_time = SECONDS(91)}},
        {.stats = {.loaded = 2, .dropped_keys = 3, .oldest_message_time = SECONDS(98)}},
        {.stats = {.failed = 1}},
    };
    struct counters latest = {0}, highest = {0};
    for (size_t i = 0; i < ARRAY_LEN(windows); i++) {
        struct counters window = counters_of_window(&windows[i], 0, SECONDS(100));
        counters_merge(&latest, &window, KEEP_LATEST);
        counters_merge(&highest, &window, KEEP_HIGHEST);
    }
    assert_int_equal(latest.values[METRIC_GOOD], 7);
    assert_int_equal(latest.values[METRIC_BAD], 2);
    assert_int_equal(latest.values[METRIC_DROPPED_KEYS], 3);
    assert_int_equal(latest.values[METRIC_LATENCY], 2000);
    assert_int_equal(highest.values[METRIC_LATENCY], 9000);
    assert_false(counters_has(&latest, METRIC_E2E_LATENCY));
}

TEST(a_time_in_the_future_is_no_latency)
{
    struct counters counters = counters_of_window(
        &(struct result){.stats.oldest_collector_time = SECONDS(9)}, 0, SECONDS(1));
    assert_true(counters_has(&counters, METRIC_E2E_LATENCY));
    assert_int_equal(counters.values[METRIC_E2E_LATENCY], 0);
}

static const struct shard_lag lags[] = {{{"enriched", 0}, 4}, {{"enriched", 7}, 30}};
static const struct readings readings = {
    {.values[METRIC_GOOD] = 42}, lags, ARRAY_LEN(lags), .lag_unit = LAG_MESSAGES};

TEST(prometheus_labels_are_escaped)
{
    static const struct pair tags[] = {{"1st.tag", "a\"b\\c\nd\xFF"}};
    struct buf page = BUF_INIT;
    prometheus_write(&page, &readings, PAIRS(tags));
    CHECK_CONTAINS(buf_string(&page), "\n# TYPE events_good counter\n"
                                      "events_good{_1st_tag=\"a\\\"b\\\\c\\nd\uFFFD\"} 42\n");
    CHECK_CONTAINS(buf_string(&page), "\",topic=\"enriched\",partition=\"7\"} 30\n");
    buf_release(&page);
}

TEST(a_tag_may_stand_for_the_topic)
{
    static const struct pair tags[] = {{"topic", "mine"}};
    struct buf page = BUF_INIT;
    prometheus_write(&page, &readings, PAIRS(tags));
    CHECK_CONTAINS(buf_string(&page), "\nlag_messages{topic=\"mine\",partition=\"0\"} 4\n");
    buf_release(&page);
}

TEST(a_lag_in_time_is_not_added_up)
{
    static const struct shard_lag delays[] = {{{"s", 2}, 900}, {{"s", NO_PARTITION}, 30}};
    struct readings timed = {.lags = delays, ARRAY_LEN(delays), .lag_unit = LAG_MILLIS};
    struct buf text = BUF_INIT;
    prometheus_write(&text, &timed, (struct pairs){0});
    statsd_write(&text, &timed, &(struct monitoring_settings){0});
    CHECK_CONTAINS(buf_string(&text),
                   "\nlag_millis{topic=\"s\",partition=\"2\"} 900\nlag_millis{topic=\"s\"} 30\n");
    CHECK_CONTAINS(buf_string(&text), "\nfirn_lag_seconds{topic=\"s\"} 0.03\n");
    CHECK_CONTAINS(buf_string(&text), "\nlag_millis:900|g\n");
    assert_null(strstr(buf_string(&text), "lag_messages"));
    buf_release(&text);
}

TEST(a_tag_gives_way_to_a_metrics_own_label)
{
    static const struct pair tags[] = {{"cause", "mine"}, {"le", "mine"}};
    struct buf page = BUF_INIT;
    prometheus_write(&page, &readings, PAIRS(tags));
    CHECK_CONTAINS(buf_string(&page), "\nevents_good{cause=\"mine\",le=\"mine\"} 42\n");
    CHECK_CONTAINS(buf_string(&page), "_failed_total{le=\"mine\",cause=\"refused\"} 0\n");
    CHECK_CONTAINS(buf_string(&page), "_bucket{cause=\"mine\",le=\"+Inf\"} 0\n");
    buf_release(&page);
}

TEST(commit_times_fall_into_buckets)
{
    static const int64_t micros[] = {SECONDS(1), SECONDS(1) + 1, SECONDS(1000)};
    struct readings timed = {.counters.values[METRIC_COMMITS] = ARRAY_LEN(micros)};
    for (size_t i = 0; i < ARRAY_LEN(micros); i++)
        breakdown_add(&timed.breakdown, &(struct result){0}, micros[i]);
    struct buf page = BUF_INIT;
    prometheus_write(&page, &timed, (struct pairs){0});
    static const char *const lines[] = {
        "{le=\"0.5\"} 0\n",  "{le=\"1\"} 1\n",     "{le=\"2.5\"} 2\n", "{le=\"300\"} 2\n",
        "{le=\"+Inf\"} 3\n", "_sum 1002.000001\n", "_count 3\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        CHECK_CONTAINS(buf_string(&page), lines[i]);
    buf_release(&page);
    breakdown_release(&timed.breakdown);
}

TEST(real_schemas_are_bounded_too_and_still_add_up)
{
    struct result window = {.stats.loaded = 1205};
    for (int i = 0; i < 1200; i++) {
        char *name = xasprintf("iglu:a/e%d/jsonschema/1-0-0", i);
        schema_stats_add(&window.stats.schemas, &(struct schema_counts){name, .events = 1});
        free(name);
    }
    struct breakdown breakdown = {0};
    breakdown_add(&breakdown, &window, 0);
    breakdown_add(&breakdown, &window, 0);
    const struct map *counts = &breakdown.schemas.by_name;
    assert_int_equal(counts->count, 1002);
    assert_int_equal(((struct schema_counts *)map_get(counts, VIEW("other")))->events, 400);
    assert_int_equal(((struct schema_counts *)map_get(counts, VIEW("none")))->events, 10);
    breakdown_release(&breakdown);
    result_release(&window);
}

/* Returns how many warnings may be sent after a window in which `schema` has these failures. */
static int warnings_after(struct warnings *warnings, const char *schema, uint64_t failed,
                          int64_t minutes, struct warning *last)
{
    struct result window = {.stats = {.loaded = 1, .failed = failed}};
    schema_stats_add(&window.stats.schemas,
                     &(struct schema_counts){schema, .failures[FAILED_BAD_DATA] = failed});
    warnings_check_window(warnings, &window, minutes * MICROS_PER_MINUTE);
    result_release(&window);
    int count = 0;
    while (warnings_take(warnings, minutes * MICROS_PER_MINUTE, false, last))
        count++;
    return count;
}

TEST(a_failing_schema_is_news_once_until_an_hour_is_quiet)
{
    static const struct {
        const char *schema;
        uint64_t failed;
        int minutes, warnings;
    } windows[] = {
        {"a", 1, 0, 0}, {"a", 2, 1, 1},  {"b", 2, 2, 1},   {"a", 2, 3, 0},
        {"b", 2, 4, 0}, {"a", 2, 62, 0}, {"a", 2, 121, 0}, {"a", 2, 181, 1},
    };
    struct warnings warnings = {0};
    struct warning last;
    for (size_t i = 0; i < ARRAY_LEN(windows); i++)
        CHECK(warnings_after(&warnings, windows[i].schema, windows[i].failed, windows[i].minutes,
                             &last) == windows[i].warnings,
              "minute %d", windows[i].minutes);
}

TEST(warnings_past_a_burst_are_held_and_counted)
{
    struct warnings warnings = {0};
    struct warning last;
    struct change change = {"contexts_a_b_1_0_1_recovered_0a", "struct", true, true};
    struct result window = {.changes = {.items = &change, .count = 1}};
    for (int i = 0; i < 8; i++) {
        warnings_check_window(&warnings, &window, 0);
        assert_int_equal(warnings_take(&warnings, 0, false, &last), i < 5);
    }
    assert_int_equal(warnings_after(&warnings, "a", 2, 9, &last), 1);
    assert_string_equal(last.name, "FirnMostEventsFail");
    assert_int_equal(warnings_after(&warnings, "a", 0, 10, &last), 1);
    CHECK_CONTAINS(last.message.text, "the latest of 3 such warnings");

    warnings_check_window(&warnings, &window, 10 * MICROS_PER_MINUTE);
    assert_false(warnings_take(&warnings, 10 * MICROS_PER_MINUTE, false, &last));
    assert_true(warnings_take(&warnings, 10 * MICROS_PER_MINUTE, true, &last));
}

TEST(prometheus_labels_must_not_clash)
{
    static const struct {
        struct pair tags[2];
        enum status want;
    } cases[] = {
        {{{"a.b", ""}, {"a.c", ""}}, STATUS_OK},
        {{{"a.b", ""}, {"a-b", ""}}, STATUS_USAGE},
        {{{"a", ""}, {"partition", ""}}, STATUS_USAGE},
        {{{"a", ""}, {"__name__", ""}}, STATUS_USAGE},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error err = ERROR_INIT;
        CHECK(prometheus_check_tags(PAIRS(cases[i].tags), &err) == cases[i].want, "%s",
              cases[i].tags[1].key);
    }
}

TEST(statsd_lines_have_one_dot_after_the_prefix)
{
    static const struct pair tags[] = {{"env", "prod"}, {"a:b", "c:d,e|f\ng"}};
    static const char *const prefixes[] = {"acme.loader", "acme.loader."};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        struct monitoring_settings settings = {.statsd_prefix = prefixes[i],
                                               .statsd_tags = PAIRS(tags)};
        struct buf lines = BUF_INIT;
        statsd_write(&lines, &readings, &settings);
        CHECK_CONTAINS(buf_string(&lines),
                       "\nacme.loader.events_good:42|c|#env:prod,a_b:c:d_e_f_g\n");
        CHECK_CONTAINS(buf_string(&lines), "\nacme.loader.lag_messages:34|g|#");
        assert_null(strstr(buf_string(&lines), "latency"));
        buf_release(&lines);
    }
}

TEST(a_trouble_is_the_same_whatever_its_details)
{
    static const struct error first = {.text = "cannot write 'data/1f-a.parquet': disk full"},
                              again = {.text =
                                           "cannot write 'data/c-77.parquet': disk (a (b) c) full"},
                              other = {.text = "cannot write 'data/1f-a.parquet': no access"};
    assert_int_equal(trouble_fingerprint(&first), trouble_fingerprint(&again));
    assert_int_not_equal(trouble_fingerprint(&first), trouble_fingerprint(&other));
}

TEST(every_call_accepts_no_monitor)
{
    struct monitoring_settings settings = {.webhook_endpoint = "hooks/secret"};
    struct monitor *monitor;
    struct error err = ERROR_INIT;
    assert_int_equal(monitor_start(&settings, &monitor, &err), STATUS_USAGE);
    assert_null(strstr(err.text, "secret"));
    assert_null(monitor);
    monitor_progress(monitor, 0);
    monitor_trouble(monitor, STATUS_SETUP, &err);
    monitor_recovered(monitor);
    monitor_received(monitor, 1);
    monitor_committed(monitor, &(struct result){0}, 0);
    monitor_lag(monitor, &(struct shard_lags){0});
    monitor_stop(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(health_follows_progress),
        cmocka_unit_test(counters_add_up_and_gauges_follow_their_rule),
        cmocka_unit_test(a_time_in_the_future_is_no_latency),
        cmocka_unit_test(prometheus_labels_are_escaped),
        cmocka_unit_test(a_tag_may_stand_for_the_topic),
        cmocka_unit_test(a_lag_in_time_is_not_added_up),
        cmocka_unit_test(a_tag_gives_way_to_a_metrics_own_label),
        cmocka_unit_test(commit_times_fall_into_buckets),
        cmocka_unit_test(real_schemas_are_bounded_too_and_still_add_up),
        cmocka_unit_test(a_failing_schema_is_news_once_until_an_hour_is_quiet),
        cmocka_unit_test(warnings_past_a_burst_are_held_and_counted),
        cmocka_unit_test(prometheus_labels_must_not_clash),
        cmocka_unit_test(statsd_lines_have_one_dot_after_the_prefix),
        cmocka_unit_test(a_trouble_is_the_same_whatever_its_details),
        cmocka_unit_test(every_call_accepts_no_monitor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
