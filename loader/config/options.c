#include "loader/config/options.h"

#include "base/cpus.h"
#include "base/log.h"
#include "base/number.h"
#include "loader/config/units.h"

#include <inttypes.h>

/* What a second, different value of an option means. */
enum repeat {
    REPEAT_REFUSED, /* The user may well mean both, as with two tables. */
    REPEAT_ADDS,
    REPEAT_WINS, /* Both cannot be meant. Scripts override a wrapper's default in this way. */
};

static const enum repeat repeats[OPTION_COUNT] = {
    [OPTION_IGLU] = REPEAT_ADDS,         [OPTION_TOPIC] = REPEAT_ADDS,
    [OPTION_PATH] = REPEAT_ADDS,         [OPTION_SKIP_CHECKS] = REPEAT_ADDS,
    [OPTION_SKIP_SCHEMAS] = REPEAT_ADDS, [OPTION_SET] = REPEAT_ADDS,
    [OPTION_VALUE] = REPEAT_ADDS,        [OPTION_ONLY_SCHEMA] = REPEAT_ADDS,
    [OPTION_FORMAT] = REPEAT_WINS,       [OPTION_START] = REPEAT_WINS,
    [OPTION_FROM] = REPEAT_WINS,         [OPTION_TO] = REPEAT_WINS,
    [OPTION_INTERVAL] = REPEAT_WINS,     [OPTION_STRATEGY] = REPEAT_WINS,
    [OPTION_LOOKBACK] = REPEAT_WINS,     [OPTION_PARTITIONS] = REPEAT_WINS,
    [OPTION_BATCH_SIZE] = REPEAT_WINS,   [OPTION_SETTLE] = REPEAT_WINS,
    [OPTION_MAX_FAILED] = REPEAT_WINS,   [OPTION_THREADS] = REPEAT_WINS,
    [OPTION_LIMIT] = REPEAT_WINS,        [OPTION_ARRANGEMENT] = REPEAT_WINS,
    [OPTION_TARGET_SIZE] = REPEAT_WINS,  [OPTION_MAX_GROUP_SIZE] = REPEAT_WINS,
    [OPTION_RETAIN] = REPEAT_WINS,       [OPTION_RETAIN_LAST] = REPEAT_WINS,
    [OPTION_DIALECT] = REPEAT_WINS,      [OPTION_PORT] = REPEAT_WINS,
    [OPTION_OUTPUT] = REPEAT_WINS,       [OPTION_LOG_FORMAT] = REPEAT_WINS,
};

static const struct {
    const char *name;
    const char *value; /* NULL for a flag. */
    const char *help;
} table[OPTION_COUNT] = {
    [OPTION_TABLE] = {"--table", "WHERE", "Folder, bucket or bigquery://PROJECT/DATASET/TABLE"},
    [OPTION_CATALOG] = {"--catalog", "URL", "A REST catalog, or glue; --table is NAMESPACE.TABLE"},
    [OPTION_FORMAT] = {"--format", "NAME", "The format of a new table: iceberg or delta"},
    [OPTION_PARTITION_BY] = {"--partition-by", "SPEC",
                             "Partition by this; default day(load_tstamp)"},
    [OPTION_CLUSTER_BY] = {"--cluster-by", "A,B", "The table's clustering or sort order"},
    [OPTION_IGLU] = {"--iglu", "WHERE", "A registry: folder, URL or 'central'; repeatable"},
    [OPTION_IGLU_CONFIG] = {"--iglu-config", "FILE", "An Iglu resolver configuration"},
    [OPTION_SCHEMA] = {"--schema", "KEY|FILE", "Events are plain JSON objects of this schema"},
    [OPTION_SCHEMA_FIELD] = {"--schema-field", "PATH", "Where in a JSON event its schema's key is"},
    [OPTION_ID_FIELD] = {"--id-field", "PATH", "Where in a JSON event's data its id is"},
    [OPTION_TIME_FIELD] = {"--time-field", "PATH", "Where in a JSON event's data its time is"},
    [OPTION_BROKERS] = {"--brokers", "HOST:PORT,...", "The Kafka brokers"},
    [OPTION_TOPIC] = {"--topic", "NAME", "A topic to consume; repeatable for run"},
    [OPTION_SUBSCRIPTION] = {"--subscription", "NAME",
                             "A Pub/Sub subscription: projects/P/subscriptions/S"},
    [OPTION_STREAM] = {"--stream", "NAME", "A Kinesis stream"},
    [OPTION_START] = {"--start", "WHEN", "With no offsets yet: earliest, latest or a time"},
    [OPTION_UNTIL_CAUGHT_UP] = {"--until-caught-up", NULL,
                                "Exit once what the stream now holds is loaded"},
    [OPTION_RESET] = {"--reset", "TO", "Move to earliest, latest, a time or an offset"},
    [OPTION_PARTITION] = {"--partition", "N", "Only this partition"},
    [OPTION_FROM] = {"--from", "TIME", "Where the first interval begins"},
    [OPTION_TO] = {"--to", "TIME", "Where the last interval ends"},
    [OPTION_PATH] = {"--path", "PATTERN", "Only files near the range, as 'run=%Y-%m-%d*'"},
    [OPTION_ARCHIVE] = {"--archive", "WHERE", "Only what was replayed from this archive"},
    [OPTION_INTERVAL] = {"--interval", "UNIT", "hour, day (the default) or month"},
    [OPTION_TIME_COLUMN] = {"--time-column", "NAME", "The events' time; default collector_tstamp"},
    [OPTION_STRATEGY] = {"--strategy", "NAME", "merge (the default), insert_overwrite or append"},
    [OPTION_UNIQUE_KEY] = {"--unique-key", "A,B", "For merge; default event_id,collector_tstamp"},
    [OPTION_LOOKBACK] = {"--lookback", "DURATION", "For a key without the time column; default 1d"},
    [OPTION_PARTITIONS] = {"--partitions", "KIND", "To overwrite: dynamic (the default) or static"},
    [OPTION_RESTATE] = {"--restate", NULL, "Do finished intervals again"},
    [OPTION_ALLOW_PARTIAL] = {"--allow-partial", NULL, "Load an interval that has not ended"},
    [OPTION_BATCH_SIZE] = {"--batch-size", "N", "Intervals to a commit; default 1 at first"},
    [OPTION_CRON] = {"--cron", "EXPR", "Load only what has come due by this schedule"},
    [OPTION_SHARD] = {"--shard", "I/N", "Only every Nth interval; I counts from 0"},
    [OPTION_SETTLE] = {"--settle", "DURATION", "How far to keep behind a stream; default 1h"},
    [OPTION_IGNORE_STREAM] = {"--ignore-stream", NULL, "Go on where a stream may still write"},
    [OPTION_ALLOW_SHRINK] = {"--allow-shrink", NULL, "Overwrite even with under half the rows"},
    [OPTION_ALLOW_UNMATCHED] = {"--allow-unmatched", NULL,
                                "Overwrite even rows that unread files may hold"},
    [OPTION_FORCE] = {"--force", NULL, "All three of the options above"},
    [OPTION_BAD] = {"--bad", "WHERE", "A file, folder/ or bucket for failed events"},
    [OPTION_MAX_FAILED] = {"--max-failed", "N|P%", "Stop without committing if more events fail"},
    [OPTION_THREADS] = {"--threads", "N", "Default: the CPUs that the process may use"},
    [OPTION_DRY_RUN] = {"--dry-run", NULL, "Say what would change, and change nothing"},
    [OPTION_COLUMNS] = {"--columns", "A,B", "Only these columns"},
    [OPTION_LIMIT] = {"--limit", "N", "At most this many rows"},
    [OPTION_AS_OF] = {"--as-of", "TIME|ID", "The table as it was at a time or a commit"},
    [OPTION_WHERE_ROWS] = {"--where", "CONDITION", "Only such rows, as in \"app_id = 'test'\""},
    [OPTION_COLUMN] = {"--column", "PATH", "The column or nested field that names a person"},
    [OPTION_VALUE] = {"--value", "TEXT", "The person's value in that column; repeatable"},
    [OPTION_VALUES] = {"--values", "FILE", "A file with one such value on each line"},
    [OPTION_ARRANGEMENT] = {"--strategy", "NAME", "binpack, sort or zorder"},
    [OPTION_BY] = {"--by", "A,B", "The columns to sort or z-order by"},
    [OPTION_WHERE] = {"--where", "CONDITION", "Only the files that may hold such rows"},
    [OPTION_ALL] = {"--all", NULL, "Also the files that are large or clustered"},
    [OPTION_TARGET_SIZE] = {"--target-size", "SIZE", "Of the new files; default: the table's"},
    [OPTION_MAX_GROUP_SIZE] = {"--max-group-size", "SIZE", "The most to rewrite as one"},
    [OPTION_MANIFESTS] = {"--manifests", NULL, "Rewrite Iceberg's manifests, not the data"},
    [OPTION_RETAIN] = {"--retain", "DURATION", "Keep the versions of this long; default 7d"},
    [OPTION_RETAIN_LAST] = {"--retain-last", "N", "Keep the last N versions too"},
    [OPTION_FORCE_RETENTION] = {"--force", NULL, "Allow a retention under a day"},
    [OPTION_TO_VERSION] = {"--to", "TIME|ID", "The time or the commit to go back to"},
    [OPTION_SHOW] = {"--show", "N", "Print N pending failed events of each cause"},
    [OPTION_RETRY] = {"--retry", NULL, "Load the pending events that now pass"},
    [OPTION_PURGE] = {"--purge", NULL, "Delete the failed events that are settled"},
    [OPTION_ONLY_SCHEMA] = {"--schema", "KEY|FILE", "Only this schema's columns; repeatable"},
    [OPTION_CAST] = {"--cast", NULL, "Also convert values, where that loses nothing"},
    [OPTION_LEGACY] = {"--legacy", NULL, "Also empty the columns of single versions"},
    [OPTION_DROP_EMPTY] = {"--drop-empty", NULL, "Drop the columns that are empty afterwards"},
    [OPTION_NEW_LOAD_TSTAMP] = {"--new-load-tstamp", NULL,
                                "Set load_tstamp of changed rows to now"},
    [OPTION_BRANCH] = {"--branch", "NAME", "Work on this branch of an Iceberg table"},
    [OPTION_PUBLISHED_BRANCH] = {"--branch", "NAME", "The branch to bring to main"},
    [OPTION_DISCARD] = {"--discard", NULL, "Drop the branch instead"},
    [OPTION_ANALYZED_COLUMNS] = {"--columns", "A,B", "The columns or nested fields to count"},
    [OPTION_DIALECT] = {"--dialect", "NAME", "The engine whose types or SQL to print"},
    [OPTION_DBT] = {"--dbt", NULL, "Print a dbt model"},
    [OPTION_VIEW_NAME] = {"--name", "SQL", "The view's name; default TABLE_consolidated"},
    [OPTION_SOURCE] = {"--source", "SQL", "The table, as the engine names it after FROM"},
    [OPTION_PORT] = {"--port", "N", "Default: monitoring.healthProbe.port"},
    [OPTION_SCHEMA_NAME] = {"--name", "VENDOR/NAME", "The schema's name, as in com.acme/order"},
    [OPTION_SCHEMA_FOLDER] = {"--iglu", "FOLDER", "The folder of schemas to read and to add to"},
    [OPTION_AGAINST] = {"--against", "BASE", "What is published: a Git ref, a folder or a URL"},
    [OPTION_SKIP_CHECKS] = {"--skip-checks", "A,B", "Leave out these checks; not those of errors"},
    [OPTION_SKIP_SCHEMAS] = {"--skip-schemas", "KEY,KEY", "Report nothing in these schemas"},
    [OPTION_STRICT] = {"--strict", NULL, "Fail on any finding, not only on errors"},
    [OPTION_OUTPUT] = {"--output", "FORM", "text, github, sarif or json"},
    [OPTION_DAYS] = {"--days", "N", "The days in the chart; default 7"},
    [OPTION_SHOW_ALL] = {"--all", NULL, "Cut no list short, and read all failed events"},
    [OPTION_MAX_AGE] = {"--max-age", "DURATION", "Fail if the last load is older"},
    [OPTION_MAX_LAG] = {"--max-lag", "DURATION", "Fail if a stream is further behind"},
    [OPTION_MAX_PENDING] = {"--max-failed", "N", "Fail if more failed events are pending"},
    [OPTION_MAX_RECOVERED] = {"--max-recovered", "N", "Fail if recovery columns have more rows"},
    [OPTION_MAX_COLUMNS] = {"--max-columns", "N", "Fail if there are more leaf columns"},
    [OPTION_MAX_GAPS] = {"--max-gaps", "N", "Fail if replays have left more gaps"},
    [OPTION_CONFIG] = {"--config", "FILE", "Settings, in HOCON or JSON"},
    [OPTION_SET] = {"--set", "KEY=VALUE", "One setting, which wins over the file; repeatable"},
    [OPTION_JSON] = {"--json", NULL, "Print the result as JSON"},
    [OPTION_LOG_FORMAT] = {"--log-format", "text|json", "The form of messages on standard error"},
    [OPTION_HELP] = {"--help", NULL, "Print this help"},
};

static enum option find(const enum option *allowed, struct view name)
{
    if (view_is(name, "--help") || view_is(name, "-h"))
        return OPTION_HELP;
    if (view_is(name, table[OPTION_LOG_FORMAT].name))
        return OPTION_LOG_FORMAT;
    for (; *allowed && !view_is(name, table[*allowed].name); allowed++)
        if (*allowed == OPTION_TABLE && view_is(name, table[OPTION_CATALOG].name))
            return OPTION_CATALOG;
    return *allowed;
}

/* Takes the option at `*argv`, and moves on to its value if that is the next word. */
static enum status take_option(struct options *out, const enum option *allowed, char ***argv,
                               struct error *err)
{
    const char *word = **argv, *equals = strchrnul(word, '=');
    struct view name = view_between(word, equals);
    enum option option = find(allowed, name);
    if (!option)
        return fail(err, STATUS_USAGE, "this command has no option '%.*s'", VIEW_ARG(name));
    if (!table[option].value && *equals)
        return fail(err, STATUS_USAGE, "%s takes no value", table[option].name);

    const char *value = "";
    if (table[option].value) {
        value = *equals ? equals + 1 : *++*argv;
        if (!value || !*value || (!*equals && view_starts(view_of(value), VIEW("--"))))
            return fail(err, STATUS_USAGE, "%s needs a value: %s", table[option].name,
                        table[option].value);
    }
    const char *earlier = option_value(out, option);
    bool differs = earlier && strcmp(earlier, value) != 0;
    if (differs && repeats[option] == REPEAT_REFUSED)
        return fail(err, STATUS_USAGE, "%s is given twice with different values, but takes one: %s",
                    table[option].name, table[option].value);
    if (differs && repeats[option] == REPEAT_WINS)
        log_warning("%s is given twice; '%s' replaces '%s'", table[option].name, value, earlier);
    vec_push(&out->given[option], value);
    return STATUS_OK;
}

enum status options_parse(struct options *out, const enum option *allowed, char **argv,
                          struct error *err)
{
    for (bool only_arguments = false; *argv; argv++) {
        if (only_arguments || (*argv)[0] != '-' || !(*argv)[1]) {
            vec_push(&out->arguments, *argv);
        } else if (!strcmp(*argv, "--")) {
            only_arguments = true;
        } else {
            enum status status = take_option(out, allowed, &argv, err);
            if (status != STATUS_OK)
                return status;
        }
    }
    if (option_value(out, OPTION_HELP))
        return STATUS_OK;
    const char *log_format = option_value(out, OPTION_LOG_FORMAT);
    if (log_format && strcmp(log_format, "text") != 0 && strcmp(log_format, "json") != 0)
        return fail(err, STATUS_USAGE, "--log-format is '%s', but must be text or json",
                    log_format);
    const struct strings *assignments = &out->given[OPTION_SET];
    return settings_load(&out->settings, option_value(out, OPTION_CONFIG), assignments->items,
                         assignments->count, err);
}

void options_release(struct options *options)
{
    vec_release(&options->arguments);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        vec_release(&options->given[i]);
    settings_release(&options->settings);
}

enum status option_number(const struct options *options, enum option option, int64_t least,
                          int64_t most, int64_t *out, struct error *err)
{
    const char *text = option_value(options, option);
    if (!text || (parse_int64(view_of(text), out) && *out >= least && *out <= most))
        return STATUS_OK;
    error_set(err, "%s is '%s', but must be a whole number from %" PRId64, table[option].name, text,
              least);
    if (most < INT64_MAX)
        error_append(err, " to %" PRId64, most);
    return STATUS_USAGE;
}

enum status option_duration(const struct options *options, enum option option, int64_t most,
                            int64_t *out, struct error *err)
{
    const char *text = option_value(options, option);
    /* A bare number would be milliseconds, which nobody means. */
    if (!text || (parse_duration(view_of(text), out) && *out >= 0 && *out <= most &&
                  (!*out || !is_digit(text[strlen(text) - 1]))))
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "%s is '%s', but must be a duration such as 7d, 6h or 30m",
                table[option].name, text);
}

enum status option_choice(const struct options *options, enum option option,
                          const char *const *choices, int *out, struct error *err)
{
    const char *text = option_value(options, option);
    if (!text)
        return STATUS_OK;
    for (*out = 0; choices[*out]; ++*out)
        if (!strcmp(text, choices[*out]))
            return STATUS_OK;
    error_set(err, "%s is '%s', but must be %s", table[option].name, text, choices[0]);
    while (*++choices)
        error_append(err, "%s%s", choices[1] ? ", " : " or ", *choices);
    return STATUS_USAGE;
}

enum status option_threads(const struct options *options, size_t *out, struct error *err)
{
    enum { MAX_THREADS = 256 };
    int64_t threads = usable_cpus();
    enum status status = option_number(options, OPTION_THREADS, 1, MAX_THREADS, &threads, err);
    *out = (size_t)MIN(threads, MAX_THREADS);
    return status;
}

const char *option_name(enum option option)
{
    return table[option].name;
}

static void print_option(enum option option, FILE *to)
{
    const char *value = table[option].value;
    int width = fprintf(to, "  %s %s", table[option].name, value ? value : "");
    fprintf(to, "%*s%s\n", 28 - width, "", table[option].help);
}

void options_print_help(const enum option *allowed, FILE *to)
{
    for (; *allowed; allowed++) {
        print_option(*allowed, to);
        if (*allowed == OPTION_TABLE)
            print_option(OPTION_CATALOG, to);
    }
    print_option(OPTION_LOG_FORMAT, to);
    print_option(OPTION_HELP, to);
}
