#include "base/output.h"
#include "base/stop.h"
#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "loader/maintenance/common.h"

#include <inttypes.h>

static enum status read_retention(const struct options *options, struct vacuum_request *request,
                                  struct error *err)
{
    const char *text = option_value(options, OPTION_RETAIN);
    enum status status = option_duration(options, OPTION_RETAIN, INT64_MAX, &request->retain, err);
    if (status != STATUS_OK || !text || request->retain >= SAFE_RETENTION ||
        option_value(options, OPTION_FORCE_RETENTION))
        return status;
    error_set(err, "--retain is '%s', but " SHORT_RETENTION_RISK, text);
    error_hint(err, "add --force if nothing reads the older versions");
    return STATUS_USAGE;
}

static void list_as_json(void *files, const char *key, int64_t bytes, bool is_orphan)
{
    json_array_append_new(files,
                          json_pack("{so sI ss}", "path", json_repaired(key), "bytes",
                                    (json_int_t)bytes, "reason", is_orphan ? "orphan" : "expired"));
}

static void list_as_text(void *context, const char *key, int64_t bytes, bool is_orphan)
{
    (void)context;
    output_line("%-7s  %12" PRId64 "  %s", is_orphan ? "orphan" : "expired", bytes, key);
}

static enum status clean(const struct options *options, struct warehouse *table, void *context,
                         struct error *err)
{
    struct vacuum_request *request = context;
    json_t *files = json_array();
    request->context = files;
    request->on_file = option_value(options, OPTION_JSON) ? list_as_json
                       : request->dry_run                 ? list_as_text
                                                          : NULL;
    struct vacuum_result result = {0};
    catch_stop_signals();
    enum status status = table->maintenance->vacuum(
        table, request, &(struct maintenance_resources){.is_stopping = is_stopping}, &result, err);
    if (status == STATUS_OK || result.expired_versions || vacuumed_files(&result).files) {
        json_t *json = json_pack("{sI}", "versions_expired", (json_int_t)result.expired_versions);
        report_add_files(json, "deleted", vacuumed_files(&result));
        json_object_set(json, "files", files);
        struct buf text = BUF_INIT;
        buf_add_string(&text, request->dry_run ? "Would expire " : "Expired ");
        buf_add_vacuumed(&text, &result, request->dry_run);
        maintenance_report(options, table, json, &text);
    }
    json_decref(files);
    return status;
}

static enum status vacuum(const struct options *options, struct error *err)
{
    struct vacuum_request request = setup_retention(&options->settings);
    request.dry_run = option_value(options, OPTION_DRY_RUN);
    enum status status = read_retention(options, &request, err);
    if (status == STATUS_OK)
        status =
            option_number(options, OPTION_RETAIN_LAST, 1, INT64_MAX, &request.retain_last, err);
    return status == STATUS_OK ? maintenance_run(options, clean, &request, err) : status;
}

const struct command vacuum_command = {
    .name = "vacuum",
    .summary = "Expire a table's old versions, and delete unused files",
    .details = "A version is kept if --retain, --retain-last, a branch or a tag covers it.\n"
               "Files that no kept version needs are deleted for good. Orphans, which no version\n"
               "ever named, are deleted once no writer can commit them. Failed events stay.",
    .example = "firn vacuum --table lake/events --retain 3d --dry-run",
    .options = (const enum option[]){OPTION_RETAIN, OPTION_RETAIN_LAST, OPTION_FORCE_RETENTION,
                                     MAINTENANCE_OPTIONS, OPTION_END},
    .run = vacuum,
};
