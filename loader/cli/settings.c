#include "base/json_members.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/config/units.h"
#include "loader/stream/stream.h"

#define MASK "********"

static const char *const setting_type_names[] = {
    [SETTING_TEXT] = "text",         [SETTING_BOOLEAN] = "boolean", [SETTING_INTEGER] = "integer",
    [SETTING_DURATION] = "duration", [SETTING_SIZE] = "size",       [SETTING_CRITERIA] = "schemas",
    [SETTING_MAP] = "map",
};

/* Releases `text`, which need not be UTF-8. */
static json_t *json_of_buf(struct buf *text)
{
    json_t *json = json_repaired(buf_string(text));
    buf_release(text);
    return json;
}

static json_t *describe_text(const char *text, bool secret)
{
    if (!text)
        return json_null();
    return json_repaired(secret || may_hold_password(text) ? MASK : text);
}

static json_t *describe_duration(int64_t micros)
{
    struct buf text = BUF_INIT;
    buf_add_duration(&text, micros);
    return json_of_buf(&text);
}

static json_t *describe_criteria(const struct criteria *criteria)
{
    json_t *list = json_array();
    for (size_t i = 0; i < criteria->count; i++) {
        const struct schema_key *key = &criteria->items[i].pattern;
        const int32_t parts[] = {VERSION_ARG(key->version)};
        struct buf text = BUF_INIT;
        buf_printf(&text, "iglu:%s/%s/%s", key->vendor, key->name, key->format);
        for (size_t part = 0; part < ARRAY_LEN(parts); part++) {
            buf_add_char(&text, part ? '-' : '/');
            if (parts[part] == VERSION_ANY)
                buf_add_char(&text, '*');
            else
                buf_printf(&text, "%d", parts[part]);
        }
        json_array_append_new(list, json_of_buf(&text));
    }
    return list;
}

static json_t *describe_map(const struct pairs *pairs, bool secret)
{
    json_t *map = json_object();
    for (const struct pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        json_t *name = describe_text(pair->key, false);
        json_object_set_new(map, json_string_value(name),
                            describe_text(pair->value, secret || property_is_secret(pair->key)));
        json_decref(name);
    }
    return map;
}

/* In a form that a settings file could hold. */
static json_t *describe_value(const struct setting *setting, const void *values)
{
    const void *member = (const char *)values + setting->offset;
    if (setting->may_be_off && !*(const int64_t *)member)
        return json_string("off");
    switch (setting->type) {
    case SETTING_TEXT:
        return describe_text(*(const char *const *)member, setting->secret);
    case SETTING_BOOLEAN:
        return json_boolean(*(const bool *)member);
    case SETTING_DURATION:
        return describe_duration(*(const int64_t *)member);
    case SETTING_CRITERIA:
        return describe_criteria(member);
    case SETTING_MAP:
        return describe_map(member, setting->secret);
    default:
        return json_integer(*(const int64_t *)member);
    }
}

static json_t *describe(const struct setting *setting, const void *values)
{
    json_t *choices = json_array();
    struct view rest = setting->choices ? view_of(setting->choices) : VIEW_NONE;
    for (struct view choice; view_split(&rest, '|', &choice);)
        json_array_append_new(choices, json_stringn(choice.data, choice.len));
    return xcheck(json_pack("{s:o, s:s, s:o, s:s?, s:b, s:s}", "value",
                            describe_value(setting, values), "type",
                            setting_type_names[setting->type], "choices", choices, "default",
                            setting->preset, "has_effect", true, "help", setting->help));
}

/* A key that several groups declare is shown as the group that is in use has it. */
static json_t *describe_all(const struct setting_values *groups)
{
    json_t *all = json_object();
    VEC_EACH (entry, groups) {
        const struct setting_group *group = entry->group;
        bool is_in_use = setting_group_is_named(groups, group);
        for (const struct setting *at = group->items; at < group->items + group->count; at++)
            if (is_in_use || !json_object_get(all, at->key))
                json_object_set_new(all, at->key, describe(at, entry->values));
    }
    return all;
}

/* The whole output is itself a settings file. */
static void print_settings(json_t *all)
{
    const char *key, *separator = "";
    json_t *about;
    json_object_foreach (all, key, about) {
        char *text = xcheck(json_dumps(json_object_get(about, "value"), JSON_ENCODE_ANY));
        fputs(separator, stdout);
        output_line("# %s", member_text(about, "help"));
        output_line("%s = %s", key, text);
        separator = "\n";
        free(text);
    }
}

static enum status run(const struct options *options, struct error *err)
{
    enum status status = stream_validate(options, err);
    if (status != STATUS_OK)
        return status;
    json_t *all = describe_all(&options->settings.groups);
    if (option_value(options, OPTION_JSON))
        output_json(all);
    else
        print_settings(all);
    json_decref(all);
    return STATUS_OK;
}

const struct command settings_command = {
    .name = "settings",
    .summary = "Check the settings, and show the value and meaning of each",
    .details = "It takes the options of 'firn run', and refuses what that would refuse before it\n"
               "connects. Nothing is contacted or changed: 'firn check' tries the connections.\n"
               "Secrets are masked, and Kafka properties are shown as librdkafka gets them.",
    .example = "firn settings --config firn.hocon --set windowing=10s",
    .options = (const enum option[]){STREAM_OPTIONS, OPTION_END},
    .changes_nothing = true,
    .run = run,
};
