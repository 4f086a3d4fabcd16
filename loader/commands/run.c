#include "loader/commands/command.h"
#include "loader/maintenance.h"
#include "loader/report.h"
#include "loader/setup.h"
#include "loader/stream/stream.h"

static enum status read_start(const struct options *options, struct stream_config *config,
                              struct error *err)
{
    const char *start = option_value(options, OPTION_START);
    struct landmark *landmark = &config->start.landmark;
    const char *reset = kafka_property(&config->input.settings, "auto.offset.reset");
    config->start.from_group = kafka_property(&config->input.settings, "group.id") != NULL;
    if (reset && !landmark_parse(reset, &config->start.reset))
        config->start.reset.kind = LANDMARK_NONE;
    if (start && !landmark_parse(start, landmark))
        return fail(err, STATUS_USAGE,
                    "--start is '%s', but must be earliest, latest or a time such as "
                    "2026-01-01T05:00",
                    start);
    return STATUS_OK;
}

/* A stream outwaits a table that cannot be reached yet, as it does any later outage. If it is
 * stopped meanwhile, the job stays closed. */
static enum status open_job(struct job *job, const struct options *options,
                            struct supervisor *supervisor, struct error *err)
{
    while (!is_stopping()) {
        job->streaming = true;
        enum status status = job_open(job, options, supervisor_retry_policy(supervisor), err);
        if (status == STATUS_OK || !supervisor_endure(supervisor, status, err))
            return status;
        job_close(job);
    }
    return STATUS_OK;
}

static enum status run(const struct options *options, struct error *err)
{
    bool dry_run = option_value(options, OPTION_DRY_RUN);
    struct stream_config config = {
        .start.dry_run = dry_run,
        .until_caught_up = dry_run || option_value(options, OPTION_UNTIL_CAUGHT_UP),
    };
    struct supervisor supervisor = {&options->settings, .gives_up = config.until_caught_up};
    struct job job = {0};
    catch_stop_signals();

    enum status status = setup_input(options, &config.input, err);
    if (status == STATUS_OK)
        status = read_start(options, &config, err);
    if (status == STATUS_OK && !dry_run)
        status = monitor_start(&options->settings.monitoring, &supervisor.monitor, err);
    if (status == STATUS_OK)
        status = open_job(&job, options, &supervisor, err);
    if (status == STATUS_OK && job.pipeline) {
        if (!config.until_caught_up)
            maintenance_start(&job, options);
        status = stream_run(&config, &job, &supervisor, err);
        maintenance_stop();
    }
    if (status == STATUS_OK && job.pipeline)
        report_result(&job);
    if (status == STATUS_OK && config.until_caught_up && !is_stopping()) {
        status = report_verdict(&job, err);
        maintenance_after(&job, options);
    }
    job_close(&job);
    monitor_stop(supervisor.monitor);
    vec_release(&config.input.topics);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Consume Kafka topics into a table",
    .details = "Delivery is exactly once: offsets and rows are one commit, every minute or as\n"
               "'windowing' says. Start any number of instances: they share the partitions.\n"
               "SIGTERM commits what has been read, and exits with 0. A dry run reads up to\n"
               "the present end of the topics. Repeat --topic to read several.\n"
               "BigQuery gets rows as 'batching' says, and the consumer group keeps its offsets.\n"
               "Delivery is then at least once, unless 'output.good.exactlyOnce' is set.",
    .example = "firn run --brokers kafka:9092 --topic enriched --table lake/events --iglu central",
    .options = (const enum option[]){OPTION_BROKERS, OPTION_TOPIC, OPTION_START,
                                     OPTION_UNTIL_CAUGHT_UP, JOB_OPTIONS, OPTION_END},
    .run = run,
};
