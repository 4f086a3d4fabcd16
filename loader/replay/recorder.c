#include "loader/replay/recorder.h"

#include "base/json_members.h"
#include "base/uuid.h"

static json_t *id_of_last(const json_t *records, size_t count)
{
    return count ? json_object_get(json_array_get(records, count - 1), "id") : NULL;
}

void recorder_start(struct recorder *recorder, const json_t *records)
{
    json_decref(recorder->last_id);
    recorder->seen = json_array_size(records);
    recorder->last_id = json_incref(id_of_last(records, recorder->seen));
}

enum status recorder_check(const struct recorder *recorder, const struct planned_batch *batch,
                           struct error *err)
{
    for (size_t i = 0; i < batch->task_count; i++)
        if (spans_overlap(&recorder->taken, batch->tasks[i].span))
            return fail(err, STATUS_CONFLICT, "another replay has loaded the same interval");
    return STATUS_OK;
}

static enum status take_in(struct recorder *recorder, const json_t *record, struct error *err)
{
    size_t i;
    const json_t *item;
    if (member_number(record, "version", 0) != LEDGER_VERSION)
        return fail(err, STATUS_CONFLICT, "another version of Firn has written to the ledger");
    json_array_foreach (json_object_get(record, "intervals"), i, item)
        spans_add(&recorder->taken, record_span(item));
    json_array_foreach (json_object_get(record, "files"), i, item) {
        const char *name = member_text(item, "name");
        struct known_file *file = map_get(&recorder->ledger->files, view_of(name));
        if (!file)
            continue;
        /* A file that is being written can differ between two indexings with the same etag. */
        if (file->listed && !json_equal(item, file->file_index))
            return fail(err, STATUS_CONFLICT, "another replay has seen '%s' change", name);
        json_decref(file->unrecorded);
        file->unrecorded = NULL;
    }
    return STATUS_OK;
}

static json_t *record_of_task(const struct request *request, const struct task *task)
{
    return json_pack("{sI sI si sb sb sb sI sI sO sO}", "from", (json_int_t)task->span.from, "to",
                     (json_int_t)task->span.to, "unit", (int)request->unit, "finished",
                     !task->is_partial, "whole", task->is_whole, "by_path",
                     request->paths->count > 0, "rows", (json_int_t)task_rows(task), "failed",
                     (json_int_t)task->failed, "missing_schemas", task->missing_schemas, "files",
                     task->files);
}

enum status recorder_record(void *context, const json_t *records, json_t **out, struct error *err)
{
    struct recorder *recorder = context;
    if (recorder->seen && !json_equal(id_of_last(records, recorder->seen), recorder->last_id))
        return fail(err, STATUS_CONFLICT, "its ledger was rolled back or lost");
    enum status status = STATUS_OK;
    for (size_t i = recorder->seen; i < json_array_size(records) && status == STATUS_OK; i++)
        status = take_in(recorder, json_array_get(records, i), err);
    if (status == STATUS_OK)
        status = recorder_check(recorder, recorder->batch, err);
    if (status != STATUS_OK)
        return status;
    recorder_start(recorder, records);

    json_t *files = json_array(), *intervals = json_array();
    const struct known_file *file;
    for (size_t cursor = 0;
         !recorder->has_recorded_files && (file = map_next(&recorder->ledger->files, &cursor));)
        if (file->unrecorded)
            json_array_append(files, file->unrecorded);
    for (size_t i = 0; i < recorder->batch->task_count; i++)
        json_array_append_new(intervals,
                              record_of_task(recorder->request, &recorder->batch->tasks[i]));
    if (!recorder->pending_id)
        recorder->pending_id = json_string(uuid_random().text);
    *out = xcheck(json_pack("{si sO ss ss so so}", "version", LEDGER_VERSION, "id",
                            recorder->pending_id, "archive", recorder->archive, "time_column",
                            recorder->time_column, "files", files, "intervals", intervals));
    return STATUS_OK;
}

void recorder_landed(struct recorder *recorder)
{
    json_decref(recorder->last_id);
    recorder->last_id = recorder->pending_id;
    recorder->pending_id = NULL;
    recorder->seen++;
    recorder->has_recorded_files = true;
}

void recorder_release(struct recorder *recorder)
{
    json_decref(recorder->last_id);
    json_decref(recorder->pending_id);
    vec_release(&recorder->taken);
}
