#include "loader/config/setup.h"

#include "base/log.h"
#include "formats/hocon/hocon.h"
#include "iglu/schema_file.h"
#include "loader/sources/source.h"
#include "schemas/validation/ruleset.h"
#include "transform/atomic.h"
#include "warehouse/branch.h"
#include "warehouse/driver.h"

#include <strings.h>
#include <unistd.h>

struct vacuum_request setup_retention(const struct settings *settings)
{
    const struct maintenance_settings *wanted = &settings->maintenance;
    return (struct vacuum_request){
        .retain = wanted->has_retain ? wanted->retain : -1,
        .retain_last = wanted->has_retain_last ? wanted->retain_last : 0,
    };
}

const char *setup_table_name(const struct options *options)
{
    const char *where = option_value(options, OPTION_TABLE);
    return where ? where : options->settings.table_location;
}

const char *setup_branch(const struct options *options)
{
    const char *branch = option_value(options, OPTION_BRANCH);
    return branch && strcmp(branch, MAIN_BRANCH) != 0 ? branch : NULL;
}

static const char *table_format(const struct options *options)
{
    const char *format = option_value(options, OPTION_FORMAT);
    return format || option_value(options, OPTION_TABLE) ? format : options->settings.table_format;
}

static struct pairs table_properties(const struct options *options)
{
    const struct output_settings *output = &options->settings.output;
    const char *format = table_format(options);
    return format && !strcasecmp(format, "delta") ? output->delta_properties
                                                  : output->iceberg_properties;
}

/* --catalog is a type of catalog or a URI. --table with a path or a URI wins over the catalog of
 * the settings, as it does over their location. */
struct catalog_options setup_catalog(const struct options *options)
{
    const struct settings *settings = &options->settings;
    const char *where = option_value(options, OPTION_TABLE);
    const char *given = option_value(options, OPTION_CATALOG);
    struct catalog_options catalog = {
        .driver = where && strchr(where, '/') ? NULL : settings->table_catalog,
        .uri = settings->output.catalog_uri,
        .name = settings->output.catalog_name,
        .location = where ? NULL : settings->output.location,
        .properties = settings->output.catalog_options,
    };
    if (given)
        catalog.driver = catalog_driver_for(given);
    if (given && (!catalog.driver || catalog.driver->needs_uri)) {
        catalog.driver = catalog_driver_for(NULL);
        catalog.uri = given;
    }
    return catalog;
}

static bool is_schema_file(const char *value)
{
    return value && !view_starts(view_of(value), VIEW("iglu:"));
}

enum mapping setup_new_table_mapping(const struct options *options)
{
    const struct settings *settings = &options->settings;
    return !settings->schema_mapping && is_schema_file(option_value(options, OPTION_SCHEMA))
               ? MAPPING_FULL
               : settings->columns.mapping;
}

enum table_use { USE_ONCE, USE_STREAM, USE_MAINTENANCE };

static struct expiry_options expiry_options(const struct settings *settings, enum table_use use)
{
    const struct maintenance_settings *wanted = &settings->maintenance;
    struct vacuum_request retention = setup_retention(settings);
    struct expiry_options expiry = {
        .retain = retention.retain,
        .retain_last = retention.retain_last,
        .max_metadata_bytes = wanted->max_metadata_bytes,
        .warns_of_size = use != USE_MAINTENANCE,
        .has_vacuum = wanted->vacuum_every,
        .is_turned_off = !strcmp(wanted->expiry, "false"),
    };
    /* Maintenance commands do not expire snapshots in their commits, because a vacuum may be told
     * to keep more than the settings do. */
    if (!strcmp(wanted->expiry, "true") && use != USE_MAINTENANCE)
        expiry.by_age = EXPIRE_ALWAYS;
    else if (!strcmp(wanted->expiry, "auto") && use == USE_STREAM)
        expiry.by_age = EXPIRE_IF_TABLE_ASKS;
    return expiry;
}

static struct table_options table_options(const struct options *options, enum table_access access,
                                          enum table_use use, struct retry_policy retry)
{
    const struct settings *settings = &options->settings;
    bool streaming = use == USE_STREAM;
    return (struct table_options){
        .where = setup_table_name(options),
        .branch = setup_branch(options),
        .erasure_key = settings->erasure_key,
        .access = access,
        .retry = retry,
        .streaming = streaming,
        .needs_failed_to = streaming && access == TABLE_WRITE && !source_sink_is_named(options) &&
                           !option_value(options, OPTION_BAD),
        .settings = &settings->groups,
        .catalog = setup_catalog(options),
        .expiry = expiry_options(settings, use),
        .format = table_format(options),
        .partition_by = option_value(options, OPTION_PARTITION_BY),
        .cluster_by = option_value(options, OPTION_CLUSTER_BY),
        .properties = table_properties(options),
        .mapping = setup_new_table_mapping(options),
    };
}

static enum status check_named(const struct table_options *table, struct error *err)
{
    if (table->where)
        return STATUS_OK;
    error_set(err, "no table was named");
    error_hint(err, "give --table FOLDER or --table bigquery://PROJECT/DATASET/TABLE, or set "
                    "'output.good.location'");
    return STATUS_USAGE;
}

enum status setup_validate_table(const struct options *options, bool streaming, struct error *err)
{
    struct table_options table = table_options(
        options, TABLE_WRITE, streaming ? USE_STREAM : USE_ONCE, options->settings.transient_retry);
    enum status status = check_named(&table, err);
    return status == STATUS_OK ? warehouse_validate(&table, err) : status;
}

static void warn_of_other_mapping(const struct settings *settings, const struct warehouse *table)
{
    if (!settings->schema_mapping || settings->columns.mapping == table->limits.mapping)
        return;
    log_warning("'schemaMapping' is %s, but the table has the mapping %s, and keeps it",
                settings->schema_mapping, mapping_name(table->limits.mapping));
    log_hint(
        "the setting only applies when a table is created; load into a new table to change it");
}

static enum status open_table(const struct options *options, enum table_access access,
                              enum table_use use, struct retry_policy retry, struct warehouse **out,
                              struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct table_options table = table_options(options, access, use, retry);
    table.columns = use == USE_MAINTENANCE ? NULL : atomic_columns(&arena);
    enum status status = check_named(&table, err);
    if (status == STATUS_OK && table.branch)
        status = branch_check_name(table.branch, err);
    if (status == STATUS_OK)
        status = warehouse_open(&table, out, err);
    if (status == STATUS_OK && access != TABLE_READ && table.columns)
        warn_of_other_mapping(&options->settings, *out);
    arena_release(&arena);
    return status;
}

enum status setup_table(const struct options *options, enum table_access access,
                        struct warehouse **out, struct error *err)
{
    return open_table(options, access, USE_ONCE, options->settings.transient_retry, out, err);
}

enum status setup_existing_table(const struct options *options, enum table_access access,
                                 struct retry_policy retry, struct warehouse **out,
                                 struct error *err)
{
    return open_table(options, access, USE_MAINTENANCE, retry, out, err);
}

enum status setup_streamed_table(const struct options *options, enum table_access access,
                                 struct warehouse **out, struct error *err)
{
    return open_table(options, access, USE_STREAM, options->settings.transient_retry, out, err);
}

enum status setup_schema_key(const char *value, struct schema_key *out, struct error *err)
{
    if (key_parse(view_of(value), out))
        return STATUS_OK;
    if (is_schema_file(value) && access(value, F_OK) == 0)
        return schema_file_key(value, out, err);
    return fail(err, STATUS_USAGE,
                "--schema is '%s', but must be a key like iglu:com.acme/click/jsonschema/1-0-0, or "
                "a file that exists",
                value);
}

static enum status check_rules(const struct bundle *schema, struct error *err)
{
    struct ruleset ruleset = {0};
    enum status status = ruleset_compile_or_fail(&ruleset, schema, err);
    ruleset_release(&ruleset);
    return status;
}

enum status setup_check_schema_file(const struct options *options, struct resolver *resolver,
                                    enum mapping mapping, struct error *err)
{
    const char *path = option_value(options, OPTION_SCHEMA);
    if (!is_schema_file(path))
        return STATUS_OK;
    struct arena arena = ARENA_INIT;
    struct families *families = families_new(resolver);
    struct column_rules rules = options->settings.columns;
    rules.mapping = mapping;
    struct schema_key key;
    struct placement placement;
    enum status status = setup_schema_key(path, &key, err);
    if (status == STATUS_OK)
        status = placement_find(families, &rules, &key, ROLE_EVENT, &arena, &placement, err);
    if (status == STATUS_OK && placement.bundle &&
        strcmp(options->settings.validation, "none") != 0)
        status = check_rules(placement.bundle, err);
    families_free(families);
    arena_release(&arena);
    if (status != STATUS_BAD_EVENT)
        return status;
    error_prefix(err, "cannot use the schema '%s'", path);
    error_hint(err, "no event was read; 'firn lint' shows all the faults of the file");
    return STATUS_USAGE;
}

static enum status add_schema_files(struct resolver *resolver, const struct strings *values,
                                    struct error *err)
{
    enum status status = STATUS_OK;
    VEC_EACH (value, values) {
        struct schema_key key;
        if (status != STATUS_OK || !is_schema_file(*value))
            continue;
        status = setup_schema_key(*value, &key, err);
        if (status == STATUS_OK)
            status = resolver_add_file(resolver, *value, &key, err);
    }
    return status;
}

enum status setup_resolver(const struct options *options, struct retry_policy retry,
                           struct resolver **out, struct error *err)
{
    const struct settings *settings = &options->settings;
    *out = resolver_new(retry, (int)settings->connections_per_server);

    enum status status = add_schema_files(*out, &options->given[OPTION_SCHEMA], err);
    if (status == STATUS_OK)
        status = add_schema_files(*out, &options->given[OPTION_ONLY_SCHEMA], err);
    VEC_EACH (where, &options->given[OPTION_IGLU])
        if (status == STATUS_OK)
            status = resolver_add(*out, *where, err);
    const char *config = option_value(options, OPTION_IGLU_CONFIG);
    if (status == STATUS_OK && config)
        status = resolver_configure(*out, config, hocon_file_to_json, err);
    if (status != STATUS_OK) {
        resolver_free(*out);
        *out = NULL;
    }
    return status;
}
