/* Why a table has each of its recovery columns. The table's own types usually tell. With the
 * registries, the plan of a repair also tells whether the values can leave. */
#include "base/log.h"
#include "base/output.h"
#include "loader/cli/status/report.h"
#include "loader/config/setup.h"
#include "schemas/repair/plan.h"

static void set_text(json_t *entry, const char *key, struct buf *text)
{
    if (text->len)
        json_object_set_new(entry, key, json_repaired(buf_string(text)));
    buf_release(text);
}

static void explain_by_table(const struct field *columns, json_t *entry)
{
    const struct field *column = field_child(columns, member_text(entry, "column"));
    struct column_name name;
    column_name_parse(member_text(entry, "column"), &name);
    json_object_update_new(entry, json_pack("{so sn sn sn sn}", "version",
                                            json_sprintf(VERSION_FORMAT, VERSION_ARG(name.version)),
                                            "schema", "cause", "repairable", "obstacle"));
    struct arena arena = ARENA_INIT;
    struct field_clash clash;
    struct buf cause = BUF_INIT;
    const struct field *main_column = field_child(columns, arena_string(&arena, name.family));
    if (column && main_column && !field_merge(&arena, main_column, column, &clash))
        buf_add_clash(&cause, &clash);
    set_text(entry, "cause", &cause);
    arena_release(&arena);
}

static enum status explain_by_schema(const struct repair_rules *rules, struct repair_plan *plan,
                                     json_t *entry, struct error *err)
{
    struct column_name name;
    struct schema_keys keys = {0};
    struct placement placement = {0};
    struct buf schema = BUF_INIT, cause = BUF_INIT;
    column_name_parse(member_text(entry, "column"), &name);
    enum status status = column_find_keys(rules->resolver, &name, &keys, err);
    if (status == STATUS_OK && keys.count == 1) {
        buf_printf(&schema, KEY_FORMAT, KEY_ARG(keys.items));
        status = placement_find(plan->families, rules->columns, keys.items, name.role, &plan->arena,
                                &placement, err);
    }
    if (status == STATUS_OK && placement.kind == PLACEMENT_RECOVERY)
        buf_add_breakage(&cause, &placement);
    set_text(entry, "schema", &schema);
    set_text(entry, "cause", &cause);
    vec_release(&keys);
    return status == STATUS_BAD_EVENT ? STATUS_OK : status; /* The plan has the same reason. */
}

static void note_outlook(const struct repair_plan *plan, json_t *entry)
{
    json_object_set_new(entry, "repairable", json_true());
    VEC_EACH (skipped, &plan->skipped)
        if (!strcmp(skipped->name, member_text(entry, "column")))
            json_object_update_new(entry, json_pack("{sb so}", "repairable", false, "obstacle",
                                                    json_repaired(skipped->reason)));
}

static enum status explain_by_registries(const struct repair_rules *rules,
                                         const struct field *columns, json_t *entries,
                                         struct error *err)
{
    struct repair_plan plan = {0};
    enum status status = repair_plan_make(&plan, rules, columns, err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(entries); i++) {
        note_outlook(&plan, json_array_get(entries, i));
        status = explain_by_schema(rules, &plan, json_array_get(entries, i), err);
    }
    repair_plan_release(&plan);
    return status;
}

enum status status_explain_recovery(const struct options *options, const struct warehouse *table,
                                    const struct field *columns, json_t *entries, struct error *err)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        explain_by_table(columns, json_array_get(entries, i));
    if (!json_array_size(entries) || !has_registry(options))
        return STATUS_OK;

    struct column_rules column_rules = options->settings.columns;
    column_rules.mapping = table->limits.mapping;
    struct repair_rules rules = {.columns = &column_rules, .dialect = &table->limits.dialect};
    enum status status =
        setup_resolver(options, options->settings.transient_retry, &rules.resolver, err);
    struct error fault = ERROR_INIT;
    if (status == STATUS_OK &&
        explain_by_registries(&rules, columns, entries, &fault) != STATUS_OK) {
        error_prefix(&fault, "cannot tell whether the recovery columns can be repaired");
        log_failure(LOG_WARNING, &fault);
    }
    resolver_free(rules.resolver);
    return status;
}
