#include "loader/cli/command.h"
#include "loader/maintenance/background.h"
#include "loader/pipeline/report.h"
#include "loader/stream/stream.h"

/* If the table cannot be reached yet, a stream keeps retrying, as it does in any later outage. If a
 * signal stops it meanwhile, the job stays closed. */
static enum status open_job(struct job *job, const struct options *options,
                            struct supervisor *supervisor, struct error *err)
{
    while (!is_stopping()) {
        job->streaming = true;
        enum status status = job_open(job, options, supervisor_retry_policy(supervisor), err);
        if (status == STATUS_OK)
            status = monitor_table(supervisor->monitor, job->config.warehouse, supervisor->gives_up,
                                   err);
        if (status == STATUS_OK || !supervisor_back_off(supervisor, status, err))
            return status;
        job_close(job);
    }
    return STATUS_OK;
}

static enum status run(const struct options *options, struct error *err)
{
    bool dry_run = option_value(options, OPTION_DRY_RUN);
    bool until_caught_up = dry_run || option_value(options, OPTION_UNTIL_CAUGHT_UP);
    const struct settings *settings = &options->settings;
    struct source_request request = {options, dry_run, until_caught_up};
    struct supervisor supervisor = {settings, .gives_up = until_caught_up};
    struct job job = {0};
    struct source *source;
    outlive_hangups();
    catch_stop_signals();

    enum status status = source_open(&request, &source, err);
    if (status != STATUS_OK)
        return status;
    if (!dry_run)
        status = monitor_start(&settings->monitoring, &supervisor.monitor, err);
    if (status == STATUS_OK)
        status = open_job(&job, options, &supervisor, err);
    if (status == STATUS_OK && job.pipeline) {
        if (!until_caught_up)
            maintenance_start(&job, options);
        status = stream_run(source, until_caught_up, &job, &supervisor, err);
    }
    source->ops->close(source);
    maintenance_stop();
    if (status == STATUS_OK && job.pipeline)
        report_result(&job);
    if (status == STATUS_OK && until_caught_up && !is_stopping()) {
        status = report_verdict(&job, err);
        maintenance_after(&job, options);
    }
    job_close(&job);
    monitor_stop(supervisor.monitor);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Consume Kafka, Pub/Sub or Kinesis into a table",
    .details = "Delivery is exactly once: the position and the rows are one commit, every minute\n"
               "or as 'windowing' says. Start any number of instances: they share the work.\n"
               "SIGTERM commits what has been read, and exits with 0. A dry run reads up to\n"
               "the present end of the stream. Repeat --topic to read several.\n"
               "BigQuery gets rows as 'batching' says, at least once. From Kafka, the setting\n"
               "'output.good.exactlyOnce' makes that exactly once.",
    .example = "firn run --brokers kafka:9092 --topic enriched --table lake/events --iglu central",
    .options = (const enum option[]){STREAM_OPTIONS, OPTION_END},
    .run = run,
};
