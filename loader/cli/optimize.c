#include "base/stop.h"
#include "loader/cli/command.h"
#include "loader/config/units.h"
#include "loader/maintenance/common.h"

struct order {
    struct optimize_request request;
    size_t threads;
};

static enum status read_size(const struct options *options, enum option option, int64_t *out,
                             struct error *err)
{
    const char *text = option_value(options, option);
    if (!text || (parse_size(view_of(text), out) && *out >= 1000))
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "%s is '%s', but must be a size of 1kB or more, such as 256MB",
                option_name(option), text);
}

static enum status read_strategy(const struct options *options, struct optimize_request *request,
                                 struct error *err)
{
    /* In the order of enum arrangement. */
    static const char *const names[] = {"binpack", "sort", "zorder", NULL};
    int choice = -1;
    enum status status = option_choice(options, OPTION_ARRANGEMENT, names, &choice, err);
    if (status != STATUS_OK)
        return status;
    request->arrangement =
        choice < 0 ? ARRANGE_AS_TABLE : (enum arrangement)(ARRANGE_BINPACK + choice);
    bool orders = request->arrangement >= ARRANGE_SORT;
    if (orders && !request->by)
        return fail(err, STATUS_USAGE, "--strategy %s needs its columns: --by A,B", names[choice]);
    if (!orders && request->by)
        return fail(err, STATUS_USAGE, "--by needs --strategy sort or --strategy zorder");
    return STATUS_OK;
}

static enum status check_alone(const struct options *options, enum option option,
                               const enum option *others, struct error *err)
{
    for (; option_value(options, option) && *others; others++)
        if (option_value(options, *others))
            return fail(err, STATUS_USAGE, "%s does not go with %s", option_name(option),
                        option_name(*others));
    return STATUS_OK;
}

#define DATA_OPTIONS                                                                               \
    OPTION_ARRANGEMENT, OPTION_BY, OPTION_CLUSTER_BY, OPTION_WHERE, OPTION_ALL,                    \
        OPTION_TARGET_SIZE, OPTION_MAX_GROUP_SIZE

static enum status read_request(const struct options *options, struct optimize_request *request,
                                struct error *err)
{
    *request = (struct optimize_request){
        .by = option_value(options, OPTION_BY),
        .where = option_value(options, OPTION_WHERE),
        .all = option_value(options, OPTION_ALL),
        .dry_run = option_value(options, OPTION_DRY_RUN),
    };
    enum status status =
        check_alone(options, OPTION_MANIFESTS, (enum option[]){DATA_OPTIONS, OPTION_END}, err);
    if (status == STATUS_OK)
        status = check_alone(options, OPTION_CLUSTER_BY,
                             (enum option[]){OPTION_ARRANGEMENT, OPTION_END}, err);
    if (status == STATUS_OK)
        status = read_strategy(options, request, err);
    if (status == STATUS_OK)
        status = read_size(options, OPTION_TARGET_SIZE, &request->file_bytes, err);
    if (status == STATUS_OK)
        status = read_size(options, OPTION_MAX_GROUP_SIZE, &request->group_bytes, err);
    return status;
}

static void report(const struct options *options, const struct warehouse *table,
                   const struct optimize_result *result)
{
    json_t *json = json_pack("{ss sI sI}", "strategy", result->strategy, "rows",
                             (json_int_t)result->rows, "commits", (json_int_t)result->commits);
    report_add_files(json, "removed", result->removed);
    report_add_files(json, "added", result->added);
    struct buf text = BUF_INIT;
    if (result->removed.files) {
        buf_add_string(&text, result->commits ? "Rewrote " : "Would rewrite ");
        buf_add_optimized(&text, result);
    } else {
        buf_add_string(&text, "No file needs rewriting");
    }
    maintenance_report(options, table, json, &text);
}

static enum status rewrite_files(const struct options *options, struct warehouse *table,
                                 void *context, struct error *err)
{
    const struct order *order = context;
    struct progress progress = progress_start();
    struct maintenance_resources resources = maintenance_resources_of(options, &progress);
    resources.threads = order->threads;
    struct optimize_result result = {0};
    catch_stop_signals();
    enum status status =
        table->maintenance->optimize(table, &order->request, &resources, &result, err);
    progress_end();
    if (status == STATUS_OK || result.commits)
        report(options, table, &result);
    if (status != STATUS_OK && status != STATUS_USAGE && !*err->hint)
        error_hint(err, "the table's rows are unchanged, and it is safe to optimize again");
    return status;
}

static enum status rewrite_manifests(const struct options *options, struct warehouse *table,
                                     void *order, struct error *err)
{
    bool dry_run = ((const struct order *)order)->request.dry_run;
    enum status status = table->maintenance->rewrite_manifests(table, dry_run, err);
    if (status != STATUS_OK)
        return status;
    struct buf text = BUF_INIT;
    buf_printf(&text, "%s the manifests", dry_run ? "Would rewrite" : "Rewrote");
    maintenance_report(options, table,
                       json_pack("{ss si}", "strategy", "manifests", "commits", !dry_run), &text);
    return STATUS_OK;
}

static enum status optimize(const struct options *options, struct error *err)
{
    struct order order;
    enum status status = read_request(options, &order.request, err);
    if (status == STATUS_OK)
        status = option_threads(options, &order.threads, err);
    maintenance_task *task =
        option_value(options, OPTION_MANIFESTS) ? rewrite_manifests : rewrite_files;
    return status == STATUS_OK ? maintenance_run(options, task, &order, err) : status;
}

const struct command optimize_command = {
    .name = "optimize",
    .summary = "Merge a table's small files, or put its rows in order",
    .details = "The rows stay the same, and other writers can go on. With no strategy, a table\n"
               "that is clustered has its new files clustered, and any other has its small\n"
               "files merged. The old files stay until 'firn vacuum' deletes them.",
    .example = "firn optimize --table lake/events --strategy zorder --by user_id,event_name",
    .options = (const enum option[]){DATA_OPTIONS, OPTION_MANIFESTS, OPTION_THREADS,
                                     MAINTENANCE_OPTIONS, OPTION_END},
    .run = optimize,
};
