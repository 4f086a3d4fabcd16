/* The command line, parsed. One table in options.c defines each option and its help. */
#ifndef LOADER_CONFIG_OPTIONS_H
#define LOADER_CONFIG_OPTIONS_H
#include "loader/config/settings.h"

#include <stdio.h>

enum option {
    OPTION_END, /* Ends a list of options. */
    OPTION_TABLE,
    OPTION_CATALOG, /* Allowed wherever OPTION_TABLE is. */
    OPTION_FORMAT,
    OPTION_PARTITION_BY,
    OPTION_CLUSTER_BY,
    OPTION_IGLU,
    OPTION_IGLU_CONFIG,
    OPTION_SCHEMA,
    OPTION_SCHEMA_FIELD,
    OPTION_ID_FIELD,
    OPTION_TIME_FIELD,
    OPTION_BROKERS,
    OPTION_TOPIC,
    OPTION_SUBSCRIPTION,
    OPTION_STREAM,
    OPTION_START,
    OPTION_UNTIL_CAUGHT_UP,
    OPTION_RESET,
    OPTION_PARTITION,
    OPTION_FROM,
    OPTION_TO,
    OPTION_PATH,
    OPTION_ARCHIVE,
    OPTION_INTERVAL,
    OPTION_TIME_COLUMN,
    OPTION_STRATEGY,
    OPTION_UNIQUE_KEY,
    OPTION_LOOKBACK,
    OPTION_PARTITIONS,
    OPTION_RESTATE,
    OPTION_ALLOW_PARTIAL,
    OPTION_BATCH_SIZE,
    OPTION_CRON,
    OPTION_SHARD,
    OPTION_SETTLE,
    OPTION_IGNORE_STREAM,
    OPTION_ALLOW_SHRINK,
    OPTION_ALLOW_UNMATCHED,
    OPTION_FORCE,
    OPTION_BAD,
    OPTION_MAX_FAILED,
    OPTION_THREADS,
    OPTION_DRY_RUN,
    OPTION_COLUMNS,
    OPTION_LIMIT,
    OPTION_AS_OF,
    OPTION_WHERE_ROWS,
    OPTION_COLUMN,
    OPTION_VALUE,
    OPTION_VALUES,
    OPTION_ARRANGEMENT,
    OPTION_BY,
    OPTION_WHERE,
    OPTION_ALL,
    OPTION_TARGET_SIZE,
    OPTION_MAX_GROUP_SIZE,
    OPTION_MANIFESTS,
    OPTION_RETAIN,
    OPTION_RETAIN_LAST,
    OPTION_FORCE_RETENTION,
    OPTION_TO_VERSION,
    OPTION_SHOW,
    OPTION_RETRY,
    OPTION_PURGE,
    OPTION_ONLY_SCHEMA,
    OPTION_CAST,
    OPTION_LEGACY,
    OPTION_DROP_EMPTY,
    OPTION_NEW_LOAD_TSTAMP,
    OPTION_BRANCH,
    OPTION_PUBLISHED_BRANCH,
    OPTION_DISCARD,
    OPTION_ANALYZED_COLUMNS,
    OPTION_DIALECT,
    OPTION_DBT,
    OPTION_VIEW_NAME,
    OPTION_SOURCE,
    OPTION_PORT,
    OPTION_SCHEMA_NAME,
    OPTION_SCHEMA_FOLDER,
    OPTION_AGAINST,
    OPTION_SKIP_CHECKS,
    OPTION_SKIP_SCHEMAS,
    OPTION_STRICT,
    OPTION_OUTPUT,
    OPTION_DAYS,
    OPTION_SHOW_ALL,
    OPTION_MAX_AGE,
    OPTION_MAX_LAG,
    OPTION_MAX_PENDING,
    OPTION_MAX_RECOVERED,
    OPTION_MAX_COLUMNS,
    OPTION_MAX_GAPS,
    OPTION_CONFIG,
    OPTION_SET,
    OPTION_JSON,
    OPTION_LOG_FORMAT,
    OPTION_HELP,
    OPTION_COUNT,
};

/* Strings point into argv. */
struct options {
    struct strings arguments;
    struct strings given[OPTION_COUNT]; /* Each value in order; "" for a flag. */
    struct settings settings;
};

/* The option's last value, or NULL if it was not given. */
static inline const char *option_value(const struct options *options, enum option option)
{
    const struct strings *given = &options->given[option];
    return given->count ? *vec_last(given) : NULL;
}

/* Reads what follows the command's name, and then the settings. `out` starts zeroed. */
MUST_CHECK enum status options_parse(struct options *out, const enum option *allowed, char **argv,
                                     struct error *err);
void options_release(struct options *options);
/* A whole number from `least` to `most`. Leaves `*out` alone if the option was not given. */
MUST_CHECK enum status option_number(const struct options *options, enum option option,
                                     int64_t least, int64_t most, int64_t *out, struct error *err);
/* The same for a duration of up to `most` microseconds. Any but zero needs its unit. */
MUST_CHECK enum status option_duration(const struct options *options, enum option option,
                                       int64_t most, int64_t *out, struct error *err);
/* The same for one of `choices`, which end in NULL. `*out` is its index. */
MUST_CHECK enum status option_choice(const struct options *options, enum option option,
                                     const char *const *choices, int *out, struct error *err);
/* --threads, or its default. */
MUST_CHECK enum status option_threads(const struct options *options, size_t *out,
                                      struct error *err);
const char *option_name(enum option option);
void options_print_help(const enum option *allowed, FILE *to);
#endif
