#include "storage/check.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "loader/stream/stream.h"
#include "warehouse/erasure/list.h"

static const char *const outcome_names[] = {
    [CHECK_PASSED] = "ok",
    [CHECK_FAILED] = "failed",
    [CHECK_UNTRIED] = "untried",
};

/* Without this check, a missing 'erasure.key' or permission would show only at the first event. */
static void check_erasures(struct warehouse *table, struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct erasure_list erased = {0};
    enum status status = erasure_list_update(&erased, table, &err);
    if (status != STATUS_OK || erased.revision)
        checklist_add(list, status, &err, "read the list of erased people");
    erasure_list_release(&erased);
}

/* Returns the table, as a preview; or NULL. */
static struct warehouse *check_table(const struct options *options, struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct warehouse *table = NULL;
    const char *name = setup_table_name(options);
    enum status status = setup_streamed_table(options, TABLE_PREVIEW, &table, &err);
    const char *action =
        status == STATUS_OK && table->created ? "find no table yet at" : "open table";
    if (!checklist_add(list, status, &err, "%s '%s'", action, name))
        return NULL;

    bool is_in_catalog = setup_catalog(options).driver;
    if (is_in_catalog)
        checklist_add_untried(
            list, "that would take a commit; docs/catalogs.md names the permissions",
            "%s '%s' through the catalog", table->created ? "create" : "commit to", name);
    /* Only the catalog knows where a new table will be, and which credentials it will get. */
    if (table->store && !(is_in_catalog && table->created))
        store_check_table(table->store, list);
    if (table->ops->check)
        table->ops->check(table, list);
    check_erasures(table, list);
    return table;
}

static void check_sink(const struct options *options, struct warehouse *table,
                       struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct sink *sink = NULL;
    enum status status = job_open_sink(options, &sink, &err);
    if (status != STATUS_OK) {
        checklist_add(list, status, &err, "open the place for failed events");
    } else if (sink) {
        sink->ops->check(sink, list);
        sink->ops->close(sink);
    } else if (table && table->store && !(setup_catalog(options).driver && table->created)) {
        store_check_writing(table->store, FAILED_FOLDER "/", list);
    }
}

static enum status check_all(const struct options *options, struct checklist *list,
                             struct error *err)
{
    struct source *source;
    struct resolver *resolver;
    enum status status =
        source_open(&(struct source_request){options, .dry_run = true}, &source, err);
    if (status != STATUS_OK)
        return status;
    status = setup_resolver(options, options->settings.transient_retry, &resolver, err);
    struct warehouse *table = NULL;
    if (status == STATUS_OK) {
        table = check_table(options, list);
        check_sink(options, table, list);
        source->ops->check(source, table, list);
        resolver_check(resolver, list);
    }
    resolver_free(resolver);
    source->ops->close(source);
    if (table)
        table->ops->close(table);
    return status;
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_repaired(text) : json_null();
}

static void print_json(const struct checklist *list)
{
    json_t *items = json_array();
    VEC_EACH (item, list)
        json_array_append_new(
            items,
            xcheck(json_pack("{s:o, s:s, s:o, s:o}", "check", json_repaired(item->what), "outcome",
                             outcome_names[item->outcome], "cause", text_or_null(item->why.text),
                             "remedy", text_or_null(item->why.hint))));
    json_t *report = xcheck(json_pack("{s:o}", "checks", items));
    output_json(report);
    json_decref(report);
}

static void print_lines(const struct checklist *list)
{
    VEC_EACH (item, list) {
        output_line("%-8s%s", outcome_names[item->outcome], item->what);
        if (*item->why.text)
            output_line("%8s%s", "", item->why.text);
        if (*item->why.hint)
            output_line("%8shint: %s", "", item->why.hint);
    }
}

static enum status run(const struct options *options, struct error *err)
{
    struct checklist list = {0};
    enum status status = setup_validate_table(options, true, err);
    if (status == STATUS_OK)
        status = stream_validate(options, err);
    if (status == STATUS_OK)
        status = check_all(options, &list, err);
    if (status == STATUS_OK)
        (option_value(options, OPTION_JSON) ? print_json : print_lines)(&list);

    size_t failures = 0;
    VEC_EACH (item, &list)
        failures += item->outcome == CHECK_FAILED;
    if (failures)
        status = fail(err, STATUS_SETUP, "%zu of %zu checks failed", failures, list.count);
    checklist_release(&list);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "Try the connections and permissions that 'firn run' needs",
    .details = "It takes the options of 'firn run', and tries the table, the place for failed\n"
               "events, the stream and the registries. It loads no event and changes nothing.\n"
               "What cannot be tried without a change is listed as untried. It exits with 1 if\n"
               "a check fails.",
    .example = "firn check --config firn.hocon --iglu-config resolver.json",
    .options = (const enum option[]){STREAM_OPTIONS, OPTION_END},
    .changes_nothing = true,
    .run = run,
};
