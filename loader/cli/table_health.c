#include "loader/cli/table_health.h"

#include "base/json_members.h"
#include "base/output.h"
#include "base/stop.h"
#include "loader/maintenance/common.h"

#include <inttypes.h>

/* A table that cannot be vacuumed can still be described. */
static void add_vacuum(struct warehouse *table, json_t *health, json_t *advice)
{
    struct vacuum_request request = {.retain = -1, .dry_run = true, .is_estimate = true};
    struct maintenance_resources resources = {.is_stopping = is_stopping};
    struct vacuum_result result = {0};
    struct error err = ERROR_INIT;
    if (table->maintenance->vacuum(table, &request, &resources, &result, &err) != STATUS_OK) {
        json_object_set_new(health, "vacuum_error", json_repaired(err.text));
        return;
    }
    json_object_set_new(health, "versions_to_expire", json_integer(result.expired_versions));
    report_add_files(health, "to_vacuum", vacuumed_files(&result));
    if (result.expired_versions || vacuumed_files(&result).files)
        json_array_append_new(advice, json_string("firn vacuum"));
}

enum status table_health_add(struct warehouse *table, json_t *description, struct error *err)
{
    struct table_health found = {0};
    enum status status = table->maintenance->health(table, &found, err);
    if (status != STATUS_OK)
        return status;
    const struct {
        const char *name;
        int64_t value;
    } figures[] = {
        {"target_file_bytes", found.target_bytes},
        {"smallest_file_bytes", found.smallest_bytes},
        {"median_file_bytes", found.median_bytes},
        {"largest_file_bytes", found.largest_bytes},
        {"small_files", found.small_files},
        {"files_with_deletes", found.files_with_deletes},
        {"unclustered_files", found.unclustered_files},
        {"files_to_optimize", found.files_to_optimize},
    };
    json_t *health = json_object(), *advice = json_array();
    for (size_t i = 0; i < ARRAY_LEN(figures); i++)
        json_object_set_new(health, figures[i].name, json_integer(figures[i].value));
    if (found.files_to_optimize)
        json_array_append_new(advice, json_string("firn optimize"));
    add_vacuum(table, health, advice);
    json_object_set_new(health, "advice", advice);
    json_object_set_new(description, "health", health);
    return STATUS_OK;
}

static const char *size_text(const json_t *health, const char *key, char out[16])
{
    return format_bytes((uint64_t)member_number(health, key, 0), out);
}

static void print_files(const json_t *health)
{
    char smallest[16], median[16], largest[16], target[16];
    if (!member_number(health, "largest_file_bytes", 0))
        return;
    output_line("File sizes    %s to %s, median %s; the target is %s",
                size_text(health, "smallest_file_bytes", smallest),
                size_text(health, "largest_file_bytes", largest),
                size_text(health, "median_file_bytes", median),
                size_text(health, "target_file_bytes", target));
    output_line("Small files   %" PRId64, member_number(health, "small_files", 0));
}

void table_health_print(const json_t *health)
{
    if (!health)
        return;
    print_files(health);
    int64_t files = member_number(health, "files_to_optimize", 0);
    int64_t versions = member_number(health, "versions_to_expire", 0);
    char size[16];
    if (!json_array_size(json_object_get(health, "advice")))
        output_line("Upkeep        none needed");
    if (files)
        output_line("Upkeep        'firn optimize' would rewrite %" PRId64 " file%s", files,
                    plural(files));
    if (versions || member_number(health, "files_to_vacuum", 0))
        output_line("Upkeep        'firn vacuum' would expire %" PRId64 " version%s and free %s",
                    versions, plural(versions), size_text(health, "bytes_to_vacuum", size));
    if (json_object_get(health, "vacuum_error"))
        output_line("Upkeep        %s", member_text(health, "vacuum_error"));
}
