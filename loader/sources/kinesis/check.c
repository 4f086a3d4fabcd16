/* `firn check` for Kinesis. */
#include "loader/sources/kinesis/fetch.h"
#include "loader/sources/kinesis/lease_table.h"
#include "loader/sources/kinesis/source.h"
#include "loader/sources/kinesis/start.h"

/* Asks for the oldest record, because only a record shows whether the stream's key may be used. */
static void check_reading(const struct kinesis_input *input, const struct kinesis_stream *stream,
                          struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct shard_fetch fetch = {
        .client = &input->client, .shard = vec_last(stream)->number, .limit = 1};
    enum status status = shard_fetch_run(&fetch, &err);
    /* Kinesis checks the permission before it throttles. */
    checklist_add(list, fetch.call.is_throttled ? STATUS_OK : status, &err,
                  "read records of stream '%s'", input->client.stream);
    shard_fetch_release(&fetch);
}

void kinesis_check_access(const struct kinesis_input *input, struct checklist *list)
{
    const struct kinesis_client *client = &input->client;
    struct error err = ERROR_INIT;
    struct kinesis_stream stream = {0};
    bool is_described = checklist_add(list, kinesis_describe(client, &stream, &err), &err,
                                      "describe stream '%s'", client->stream);
    bool is_listed = checklist_add(list, kinesis_list_shards(client, &stream, &err), &err,
                                   "list the shards of stream '%s'", client->stream);
    if (is_listed)
        check_reading(input, &stream, list);
    if (input->lease_table)
        lease_table_check(input, list);
    if (is_described && is_listed && input->table) {
        json_t *checkpoint = NULL;
        checklist_add(list, kinesis_survey(input, true, &stream, &checkpoint, &err), &err,
                      "find where to start in stream '%s'", client->stream);
        json_decref(checkpoint);
    }
    vec_release(&stream);
}
