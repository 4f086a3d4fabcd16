#include "base/output.h"
#include "base/utf8.h"
#include "loader/cli/command.h"
#include "loader/config/kafka_properties.h"
#include "loader/config/units.h"

#define MASK "********"

static const char *const type_names[] = {
    [SETTING_TEXT] = "text",         [SETTING_BOOLEAN] = "boolean", [SETTING_INTEGER] = "integer",
    [SETTING_DURATION] = "duration", [SETTING_SIZE] = "size",       [SETTING_CRITERIA] = "schemas",
    [SETTING_MAP] = "map",
};

/* Takes the bytes, which need not be UTF-8. */
static json_t *json_of_buf(struct buf *text)
{
    struct buf repaired = BUF_INIT;
    utf8_add_repaired(&repaired, buf_view(text));
    json_t *json = xcheck(json_string(buf_string(&repaired)));
    buf_release(&repaired);
    buf_release(text);
    return json;
}

/* As in scheme://user:password@host or scheme://token@host, or in the signature of a URL's query.
 */
static bool may_hold_password(const char *url)
{
    const char *host = strstr(url, "://");
    return host && strpbrk(host, "@?");
}

static json_t *describe_text(const char *text, bool secret)
{
    if (!text)
        return json_null();
    struct buf shown = BUF_INIT;
    buf_add_string(&shown, secret || may_hold_password(text) ? MASK : text);
    return json_of_buf(&shown);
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
static json_t *describe_value(const struct setting *setting, const struct settings *settings)
{
    const void *member = (const char *)settings + setting->offset;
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

static json_t *describe(const struct setting *setting, const struct settings *settings)
{
    json_t *choices = json_array();
    struct view rest = setting->choices ? view_of(setting->choices) : VIEW_NONE;
    for (struct view choice; view_split(&rest, '|', &choice);)
        json_array_append_new(choices, json_stringn(choice.data, choice.len));
    return xcheck(json_pack("{s:o, s:s, s:o, s:s?, s:b, s:s}", "value",
                            describe_value(setting, settings), "type", type_names[setting->type],
                            "choices", choices, "default", setting->preset, "has_effect", true,
                            "help", setting->help));
}

/* The whole output is itself a settings file. */
static void print_setting(const struct setting *setting, const struct settings *settings)
{
    json_t *value = describe_value(setting, settings);
    char *text = xcheck(json_dumps(value, JSON_ENCODE_ANY));
    output_line("# %s", setting->help);
    output_line("%s = %s", setting->key, text);
    free(text);
    json_decref(value);
}

static enum status run(const struct options *options, struct error *err)
{
    (void)err;
    const struct settings *settings = &options->settings;
    if (!option_value(options, OPTION_JSON)) {
        for (size_t i = 0; i < setting_count; i++) {
            if (i)
                putchar('\n');
            print_setting(&setting_table[i], settings);
        }
        return STATUS_OK;
    }
    json_t *all = json_object();
    for (size_t i = 0; i < setting_count; i++)
        json_object_set_new(all, setting_table[i].key, describe(&setting_table[i], settings));
    output_json(all);
    json_decref(all);
    return STATUS_OK;
}

const struct command settings_command = {
    .name = "settings",
    .summary = "Check the settings, and show the value and meaning of each",
    .details = "Secrets are masked, and Kafka properties are shown as librdkafka gets them.\n"
               "Nothing is contacted or changed.",
    .example = "firn settings --config firn.hocon --set windowing=10s",
    .options = (const enum option[]){OPTION_CONFIG, OPTION_SET, OPTION_JSON, OPTION_END},
    .run = run,
};
