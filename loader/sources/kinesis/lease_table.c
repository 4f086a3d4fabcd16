#include "loader/sources/kinesis/lease_table.h"

#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "base/stop.h"

#define NOT_FOUND "ResourceNotFoundException"
#define CONDITION_FAILED "ConditionalCheckFailedException"
#define CREATION_POLL (250 * MICROS_PER_MILLI)
#define LONGEST_CREATION MICROS_PER_MINUTE

const struct aws_api dynamodb_api = {"dynamodb", "DynamoDB_20120810", "1.0",
                                     "AWS_ENDPOINT_URL_DYNAMODB"};

const char *dynamodb_text(const json_t *item, const char *name)
{
    return member_text(json_object_get(item, name), "S");
}

int64_t dynamodb_number(const json_t *item, const char *name, int64_t otherwise)
{
    return member_number(json_object_get(item, name), "N", otherwise);
}

enum status dynamodb_read_items(struct aws_service *service, struct aws_call *call, json_t *request,
                                json_t **out, struct error *err)
{
    json_t *items = json_array(), *reply;
    enum status status = STATUS_OK;
    json_object_set_new(request, "ConsistentRead", json_true());
    for (bool more = true; more && status == STATUS_OK; json_decref(reply)) {
        status = aws_call_patiently(service, call, json_incref(request), &reply, err);
        if (status == STATUS_OK && json_array_extend(items, json_object_get(reply, "Items")))
            status = fail(err, STATUS_RETRY, "the reply to %s has no list of items", call->action);
        json_t *last = json_object_get(reply, "LastEvaluatedKey");
        more = json_object_size(last) > 0;
        if (more)
            json_object_set(request, "ExclusiveStartKey", last);
    }
    *out = status == STATUS_OK ? json_incref(items) : NULL;
    json_decref(items);
    json_decref(request);
    return status;
}

static json_t *group_key(const struct kinesis_input *input, enum lease_group group)
{
    char *key = xasprintf("%s %s %s", group == GROUP_LEASES ? "leases" : "checkpoint",
                          input->client.stream, input->table_key ? input->table_key : "-");
    json_t *value = json_pack("{s:o}", "S", json_repaired(key));
    free(key);
    return value;
}

static json_t *row_key(const struct kinesis_input *input, enum lease_group group, const char *id)
{
    return json_pack("{s:o, s:{s:s}}", "group", group_key(input, group), "id", "S", id);
}

static json_t *number_value(int64_t number)
{
    return json_pack("{s:o}", "N", json_sprintf("%" PRId64, number));
}

static enum status explain(const struct kinesis_input *input, const struct aws_call *call,
                           const char *action, enum status status, struct error *err)
{
    if (status != STATUS_OK)
        error_prefix(err, "cannot %s the DynamoDB table '%s'", action, input->lease_table);
    if (aws_failed_with(call, "ValidationException"))
        error_hint(err, "'input.leaseTable' must name a table of Firn's own, not a KCL's");
    return status;
}

enum status lease_table_read_rows(const json_t *items, json_t **out, struct error *err)
{
    json_t *rows = json_object();
    const json_t *item;
    size_t i;
    json_array_foreach (items, i, item) {
        const char *id = dynamodb_text(item, "id");
        json_int_t counter = dynamodb_number(item, "counter", -1);
        json_t *body = json_loads(dynamodb_text(item, "body"), 0, NULL);
        if (!body || counter < 0 || counter == INT64_MAX) {
            json_decref(body);
            json_decref(rows);
            error_set(err, "its row '%.200s' is malformed", id);
            error_hint(err, "restore the row from a backup, or delete it");
            return STATUS_SETUP;
        }
        json_object_set_new(rows, id, json_pack("{s:I, s:o}", "counter", counter, "body", body));
    }
    *out = rows;
    return STATUS_OK;
}

static enum status query(const struct kinesis_input *input, enum lease_group group,
                         struct aws_call *call, json_t **out, struct error *err)
{
    json_t *items,
        *request = json_pack("{s:s, s:s, s:{s:s}, s:{s:o}}", "TableName", input->lease_table,
                             "KeyConditionExpression", "#g = :g", "ExpressionAttributeNames", "#g",
                             "group", "ExpressionAttributeValues", ":g", group_key(input, group));
    *call = (struct aws_call){.action = "Query"};
    enum status status = dynamodb_read_items(input->dynamodb, call, request, &items, err);
    if (status == STATUS_OK || aws_failed_with(call, NOT_FOUND))
        status = lease_table_read_rows(items, out, err);
    json_decref(items);
    return explain(input, call, "read", status, err);
}

enum status lease_table_read(const struct kinesis_input *input, enum lease_group group,
                             json_t **out, struct error *err)
{
    struct aws_call call;
    return query(input, group, &call, out, err);
}

static enum status create_table(const struct kinesis_input *input, struct error *err)
{
    /* clang-format off */
    json_t *request = json_pack(
        "{s:s, s:s, s:[{s:s, s:s}, {s:s, s:s}], s:[{s:s, s:s}, {s:s, s:s}]}",
        "TableName", input->lease_table,
        "BillingMode", "PAY_PER_REQUEST",
        "KeySchema",
            "AttributeName", "group", "KeyType", "HASH",
            "AttributeName", "id", "KeyType", "RANGE",
        "AttributeDefinitions",
            "AttributeName", "group", "AttributeType", "S",
            "AttributeName", "id", "AttributeType", "S");
    /* clang-format on */
    struct aws_call call = {.action = "CreateTable"};
    enum status status = aws_call_patiently(input->dynamodb, &call, request, NULL, err);
    if (status == STATUS_OK)
        log_info("created the DynamoDB table '%s'", input->lease_table);
    /* Another instance was first. */
    return aws_failed_with(&call, "ResourceInUseException") ? STATUS_OK : status;
}

/* A new table is not found until DynamoDB has finished making it. */
static enum status put_item(const struct kinesis_input *input, struct aws_call *call,
                            json_t *request, struct error *err)
{
    enum status status = aws_call_patiently(input->dynamodb, call, json_incref(request), NULL, err);
    if (!aws_failed_with(call, NOT_FOUND))
        return status;
    status = create_table(input, err);
    if (status != STATUS_OK)
        return status;
    int64_t deadline = clock_monotonic() + LONGEST_CREATION;
    do
        status = aws_call_patiently(input->dynamodb, call, json_incref(request), NULL, err);
    while (aws_failed_with(call, NOT_FOUND) && clock_monotonic() < deadline &&
           sleep_unless_stopped(CREATION_POLL));
    return aws_failed_with(call, NOT_FOUND) ? STATUS_RETRY : status;
}

static void require_counter(json_t *request, int64_t counter)
{
    json_object_update_new(request, json_pack("{s:s, s:{s:s}}", "ConditionExpression",
                                              counter ? "#c = :c" : "attribute_not_exists(#c)",
                                              "ExpressionAttributeNames", "#c", "counter"));
    if (counter)
        json_object_set_new(request, "ExpressionAttributeValues",
                            json_pack("{s:o}", ":c", number_value(counter)));
}

enum status lease_table_write(const struct kinesis_input *input, enum lease_group group,
                              const char *id, int64_t counter, const json_t *body,
                              struct error *err)
{
    char *text = json_text(body);
    json_t *item = row_key(input, group, id);
    json_object_update_new(
        item, json_pack("{s:o, s:{s:s}}", "counter", number_value(counter), "body", "S", text));
    json_t *request = json_pack("{s:s, s:o}", "TableName", input->lease_table, "Item", item);
    if (group == GROUP_CHECKPOINT)
        require_counter(request, counter - 1);
    struct aws_call call = {.action = "PutItem"};
    enum status status = put_item(input, &call, request, err);
    json_decref(request);
    free(text);
    return explain(input, &call, "write to",
                   aws_failed_with(&call, CONDITION_FAILED) ? STATUS_CONFLICT : status, err);
}

enum status lease_table_delete(const struct kinesis_input *input, const char *id, struct error *err)
{
    struct aws_call call = {.action = "DeleteItem"};
    json_t *request = json_pack("{s:s, s:o}", "TableName", input->lease_table, "Key",
                                row_key(input, GROUP_LEASES, id));
    enum status status = aws_call_json(input->dynamodb, &call, request, NULL, err);
    return explain(input, &call, "delete from", status, err);
}

/* Tries a write whose condition no row meets, so nothing changes. DynamoDB checks the permission
 * before the condition. */
static void check_write(const struct kinesis_input *input, const char *action, const char *member,
                        struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct aws_call call = {.action = action};
    json_t *request = json_pack("{s:s, s:o}", "TableName", input->lease_table, member,
                                row_key(input, GROUP_LEASES, "check"));
    require_counter(request, -1);
    enum status status = aws_call_patiently(input->dynamodb, &call, request, NULL, &err);
    checklist_add(list, aws_failed_with(&call, CONDITION_FAILED) ? STATUS_OK : status, &err,
                  "call %s on the DynamoDB table '%s'", action, input->lease_table);
}

void lease_table_check(const struct kinesis_input *input, struct checklist *list)
{
    struct error err = ERROR_INIT;
    struct aws_call call;
    json_t *rows = NULL;
    enum status status = query(input, GROUP_LEASES, &call, &rows, &err);
    json_decref(rows);
    if (status != STATUS_OK && input->table && checkpoint_is_in_table(input)) {
        struct error cause = err;
        error_hint(&err, "%s%sfor a single instance, set 'input.leaseTable' to none", cause.hint,
                   *cause.hint ? "; or, " : "");
    }
    if (!checklist_add(list, status, &err, "read the DynamoDB table '%s'", input->lease_table))
        return;
    if (aws_failed_with(&call, NOT_FOUND)) {
        checklist_add_untried(list,
                              "it does not exist yet; allow dynamodb:CreateTable, dynamodb:PutItem "
                              "and dynamodb:DeleteItem on it",
                              "create the DynamoDB table '%s'", input->lease_table);
        return;
    }
    check_write(input, "PutItem", "Item", list);
    check_write(input, "DeleteItem", "Key", list);
}
