#include "base/log.h"
#include "loader/cli/command.h"
#include "loader/maintenance/background.h"
#include "loader/pipeline/progress.h"
#include "loader/pipeline/report.h"
#include "loader/sources/files/files.h"

/* Each conflict settles the type of a column for good, so there cannot be many. */
enum { MAX_READINGS = 5 };

struct reading {
    struct files *files;
    struct progress progress; /* Only worker 0 uses it. */
};

struct file_producer {
    struct producer base;
    struct reading *reading;
    size_t index;
};

static enum status read_events(struct producer *producer, size_t worker, struct chunk *chunk,
                               bool *is_last, struct error *err)
{
    const struct file_producer *file = (struct file_producer *)producer;
    struct reading *reading = file->reading;
    enum status status = files_read_one(reading->files, file->index, chunk, is_last, err);
    if (!worker)
        progress_show_files(&reading->progress, reading->files);
    if (status != STATUS_CONFLICT)
        return status;
    /* Reading the changed file again would load it without the events that it has lost. */
    error_append(err, ", so nothing was committed");
    return STATUS_FATAL;
}

static void free_producer(struct producer *producer)
{
    free(producer);
}

static enum status submit_file(struct job *job, struct reading *reading, size_t index,
                               struct error *err)
{
    static const struct producer_ops ops = {.read = read_events, .free = free_producer};
    struct file_producer *file = xmalloc(sizeof *file);
    *file = (struct file_producer){{&ops}, reading, index};
    return pipeline_submit_producer(job->pipeline, &file->base, err);
}

static enum status load_once(struct job *job, struct files *files, struct error *err)
{
    struct reading reading = {.files = files, .progress = progress_start()};
    size_t count;
    const struct listed_file *listed = files_listed(files, &count);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        /* A pipe is read alone: what it gives is gone if an earlier file then stops the load, and
         * the program that fills it may still be adding to a later file. */
        if (listed[i].is_stream || (i && listed[i - 1].is_stream))
            status = pipeline_drain(job->pipeline, err);
        if (status == STATUS_OK)
            status = submit_file(job, &reading, i, err);
        progress_show_files(&reading.progress, files);
    }
    if (status == STATUS_OK)
        status = pipeline_drain(job->pipeline, err);
    if (status == STATUS_OK)
        status = pipeline_commit(job->pipeline, &(struct commit){.operation = "load"}, &job->result,
                                 err);
    progress_end();
    return status;
}

static enum status load_all(struct job *job, struct files *files, struct error *err)
{
    files_identify_load(files, job->config.warehouse->load_serial);
    for (int readings = 1;; readings++) {
        enum status status = load_once(job, files, err);
        if (status != STATUS_CONFLICT || readings == MAX_READINGS)
            return status;
        pipeline_abort(job->pipeline);
        if (!files_rewind(files)) {
            error_hint(err, "nothing was committed, and a pipe cannot be read twice; load the same "
                            "events again");
            return status;
        }
        log_warning("%s; reading the input again", err->text);
    }
}

static enum status load(const struct options *options, struct error *err)
{
    const struct settings *settings = &options->settings;
    struct files *files = NULL;
    struct job job = {0};
    enum status status =
        files_open(options->arguments.items, options->arguments.count,
                   (size_t)settings->max_event_bytes, settings->transient_retry, &files, err);
    if (status == STATUS_OK)
        status = job_open(&job, options, settings->transient_retry, err);
    if (status == STATUS_OK)
        status = load_all(&job, files, err);
    if (status == STATUS_OK) {
        if (!stats_events(&job.result.stats))
            log_warning("the input has no events");
        report_warnings(&job, &job.result.stats);
        if (job.result.stats.reloaded)
            log_hint("'firn load' appends failed events even if the table already has their rows; "
                     "'firn failed --retry' loads each exactly once");
        report_result(&job);
        status = report_verdict(&job, err);
    }
    if (status == STATUS_OK)
        maintenance_after(&job, options);
    job_close(&job);
    files_close(files);
    return status;
}

const struct command load_command = {
    .name = "load",
    .arguments = "INPUT...",
    .summary = "Append files of events to a table, in one commit",
    .details = "An INPUT is a file or a folder, on disk or in a bucket, or - for standard\n"
               "input; plain, gzip or zstd. It holds enriched TSV, enriched JSON,\n"
               "self-describing JSON, or failed events. The table is created if it is absent,\n"
               "and gets the columns that the events need. Events that cannot be loaded are\n"
               "kept, by default in the table's _failed folder; 'firn failed' retries them.",
    .example = "firn load events/ --table lake/events --iglu schemas/",
    .options = (const enum option[]){JOB_OPTIONS, OPTION_BRANCH, OPTION_END},
    .run = load,
};
