#include "loader/config/settings.h"

#include "base/log.h"
#include "loader/config/kafka_properties.h"
#include "loader/config/values.h"
#include "warehouse/maintenance.h"

static bool is(const char *text, const char *wanted)
{
    return text && !strcmp(text, wanted);
}

static bool names_bigquery(const struct output_settings *output)
{
    return output->type ? is(output->type, "BigQuery") : output->project || output->dataset;
}

static bool names_catalog(const struct output_settings *output)
{
    return output->catalog_type ? is(output->catalog_type, "Rest") : output->catalog_uri != NULL;
}

static enum status refuse_output(const struct config_entry *entry, const char *what,
                                 struct error *err)
{
    enum status status = fail_entry(err, entry, "asks for %s, which is not supported yet", what);
    error_hint(err, "set 'output.good.type' to Iceberg and 'output.good.location' to a folder, and "
                    "leave out the catalog");
    return status;
}

static enum status check_output(const struct output_settings *output, const struct entries *entries,
                                struct error *err)
{
    if (is(output->type, "Hudi"))
        return refuse_output(entries_find(entries, "output.good.type"), output->type, err);
    if (names_bigquery(output) && !output->project != !output->dataset)
        return fail_entry(
            err,
            entries_find(entries, output->project ? "output.good.project" : "output.good.dataset"),
            "needs 'output.good.%s'", output->project ? "dataset" : "project");
    if (names_bigquery(output) && output->location)
        return fail_entry(err, entries_find(entries, "output.good.location"),
                          "is for lakes, but the other settings name a BigQuery table");
    if (output->database && !output->type && !names_catalog(output))
        return fail_entry(err, entries_find(entries, "output.good.database"),
                          "needs 'output.good.type' to be Iceberg");
    if (is(output->type, "Iceberg") && !output->database && !is(output->table, "events"))
        return fail_entry(err, entries_find(entries, "output.good.table"),
                          "needs 'output.good.database'");
    return STATUS_OK;
}

static enum status check_catalog(const struct output_settings *output,
                                 const struct entries *entries, struct error *err)
{
    const char *type = output->catalog_type;
    const struct config_entry *entry =
        entries_find(entries, type ? "output.good.catalog.type" : "output.good.catalog.uri");
    if (is(type, "Glue") || is(type, "BigLake")) {
        enum status status = fail_entry(err, entry, "asks for %s, which is not supported", type);
        error_hint(err,
                   "set it to Rest, and 'output.good.catalog.uri' to an Iceberg REST endpoint");
        return status;
    }
    if (!names_catalog(output))
        return STATUS_OK;
    if (!output->catalog_uri)
        return fail_entry(err, entry, "needs 'output.good.catalog.uri'");
    if (output->type ? !is(output->type, "Iceberg") : names_bigquery(output))
        return fail_entry(err, entry, "needs 'output.good.type' to be Iceberg");
    if (output->location && !output->database)
        return fail_entry(err, entry, "needs 'output.good.database'");
    return STATUS_OK;
}

static void locate_table(struct settings *settings)
{
    const struct output_settings *output = &settings->output;
    bool iceberg = is(output->type, "Iceberg"), delta = is(output->type, "Delta");
    if (iceberg || delta)
        settings->table_format = iceberg ? "iceberg" : "delta";

    settings->table_location = output->location;
    if (names_bigquery(output) && output->project)
        settings->table_location = arena_printf(&settings->arena, "bigquery://%s/%s/%s",
                                                output->project, output->dataset, output->table);
    if (names_catalog(output)) {
        settings->table_catalog = output->catalog_uri;
        if (output->database)
            settings->table_location =
                arena_printf(&settings->arena, "%s.%s", output->database, output->table);
    } else if (iceberg && output->location && output->database) {
        /* The layout of Iceberg's Hadoop catalog, whose warehouse is the location. */
        struct view root = view_of(output->location);
        root.len -= root.data[root.len - 1] == '/';
        settings->table_location = arena_printf(&settings->arena, "%.*s/%s/%s", VIEW_ARG(root),
                                                output->database, output->table);
    }
}

static enum status check_retention(struct maintenance_settings *maintenance,
                                   const struct entries *entries, struct error *err)
{
    const struct config_entry *retain = entries_find(entries, "maintenance.retain");
    maintenance->has_retain = retain;
    maintenance->has_retain_last = entries_find(entries, "maintenance.retainLast");
    if (maintenance->retain >= SAFE_RETENTION || maintenance->allows_short_retention)
        return STATUS_OK;
    enum status status = fail_entry(err, retain, "is too short: " SHORT_RETENTION_RISK);
    error_hint(err, "set 'maintenance.allowShortRetention' if nothing reads the older versions");
    return status;
}

static void report_unused(const struct entries *entries)
{
    struct buf keys = BUF_INIT;
    VEC_EACH (key, &entries->ignored)
        buf_printf(&keys, "%s%.*s", keys.len ? ", " : "", VIEW_ARG(*key));
    if (keys.len)
        log_note("ignoring settings that only matter to Snowplow's programs: %s",
                 buf_string(&keys));
    buf_release(&keys);
}

enum status settings_load(struct settings *out, const char *file, const char *const *assignments,
                          size_t assignment_count, struct error *err)
{
    struct arena scratch = ARENA_INIT;
    struct entries entries = {.reader.arena = &scratch};

    enum status status = file ? entries_add_file(&entries, file, err) : STATUS_OK;
    bool file_has_location = entries_find(&entries, "output.good.location");
    for (size_t i = 0; i < assignment_count && status == STATUS_OK; i++)
        status = entries_add_assignment(&entries, assignments[i], err);
    for (size_t i = 0; i < setting_count && status == STATUS_OK; i++)
        status = setting_fill(&setting_table[i], &entries, out, err);
    if (status == STATUS_OK)
        status = kafka_translate(&out->input.properties, "input.consumerConf", &entries,
                                 &out->arena, err);
    if (status == STATUS_OK)
        status = kafka_translate(&out->bad.properties, "output.bad.producerConf", &entries,
                                 &out->arena, err);
    if (status == STATUS_OK)
        status = check_catalog(&out->output, &entries, err);
    if (status == STATUS_OK)
        status = check_output(&out->output, &entries, err);
    if (status == STATUS_OK)
        status = check_retention(&out->maintenance, &entries, err);
    if (status == STATUS_OK) {
        if (!out->output.type && out->output.location && file_has_location &&
            !names_catalog(&out->output))
            out->output.type = "Delta"; /* As Lake Loader reads such a file. */
        locate_table(out);
        report_unused(&entries);
    }
    entries_release(&entries);
    arena_release(&scratch);
    return status;
}

void settings_release(struct settings *settings)
{
    arena_release(&settings->arena);
    *settings = (struct settings){0};
}
