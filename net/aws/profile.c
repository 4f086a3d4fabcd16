#include "net/aws/profile.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/utf8.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_REGION_LEN = 63 };

/* The newest comes first, and wins. */
struct profile_setting {
    const char *key, *value;
    bool is_from_config;
    const struct profile_setting *older;
};

/* `line` follows the bracket. In `config`, only the default profile may go without "profile". */
static bool opens_profile(struct view line, const char *name, bool is_config)
{
    struct view title;
    view_split(&line, ']', &title);
    title = view_trim(title);
    if (is_config && !view_is(title, "default") && !view_skip(&title, VIEW("profile ")))
        return false;
    return view_is(view_trim(title), name);
}

static void take_text(struct arena *arena, struct view text, bool is_config,
                      struct profile *profile)
{
    bool is_within = false;
    const char *group = NULL; /* A key without a value holds the indented lines that follow. */
    view_skip(&text, VIEW(UTF8_BOM));
    for (struct view line, key; view_split(&text, '\n', &line);) {
        struct view rest = view_trim(line);
        if (!rest.len || rest.data[0] == '#' || rest.data[0] == ';')
            continue;
        group = is_space(line.data[0]) ? group : NULL;
        if (view_skip(&rest, VIEW("["))) {
            is_within = opens_profile(rest, profile->name, is_config);
            profile->exists |= is_within;
        } else if (is_within && view_split(&rest, '=', &key) && rest.data) {
            struct profile_setting *setting = arena_new(arena, struct profile_setting, 1);
            setting->key = arena_printf(arena, "%s%s%.*s", group ? group : "", group ? "." : "",
                                        VIEW_ARG(view_trim(key)));
            setting->value = arena_string(arena, view_trim(rest));
            setting->is_from_config = is_config;
            setting->older = profile->settings;
            profile->settings = setting;
            group = group || *setting->value ? group : setting->key;
        }
    }
}

static enum status take_file(struct arena *arena, bool is_config, struct profile *profile,
                             struct error *err)
{
    const char *path =
        environment_get(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    const char *home = environment_get("HOME");
    if (!path && home)
        path = arena_printf(arena, "%s/.aws/%s", home, is_config ? "config" : "credentials");
    struct buf text = BUF_INIT;
    bool found;
    enum status status = path ? file_read(path, MAX_FILE_BYTES, &text, &found, err) : STATUS_OK;
    take_text(arena, buf_view(&text), is_config, profile);
    buf_release(&text);
    return status;
}

enum status profile_read(struct arena *arena, const char *name, struct profile *out,
                         struct error *err)
{
    name = name ? name : environment_get("AWS_DEFAULT_PROFILE");
    name = name ? name : environment_get("AWS_PROFILE");
    *out = (struct profile){.name = name ? name : "default"};
    enum status status = take_file(arena, true, out, err);
    if (status == STATUS_OK)
        status = take_file(arena, false, out, err);
    if (status != STATUS_OK || out->exists || !strcmp(out->name, "default"))
        return status;
    error_set(err, "there is no AWS profile '%s'", out->name);
    error_hint(err, "add it to ~/.aws/config, or correct AWS_PROFILE");
    return STATUS_USAGE;
}

static const struct profile_setting *find_setting(const struct profile *profile, const char *key)
{
    const struct profile_setting *setting = profile->settings;
    while (setting && strcasecmp(setting->key, key) != 0)
        setting = setting->older;
    return setting;
}

const char *profile_get(const struct profile *profile, const char *key)
{
    const struct profile_setting *setting = find_setting(profile, key);
    return setting && *setting->value ? setting->value : NULL;
}

bool profile_is_from_config(const struct profile *profile, const char *key)
{
    const struct profile_setting *setting = find_setting(profile, key);
    return setting && setting->is_from_config;
}

static const char *first_of(const char *variable, const char *other_variable,
                            const struct profile *profile, const char *key)
{
    const char *value = environment_get(variable);
    value = value ? value : environment_get(other_variable);
    return value ? value : profile_get(profile, key);
}

const char *profile_region(const struct profile *profile)
{
    return first_of("AWS_REGION", "AWS_DEFAULT_REGION", profile, "region");
}

const char *profile_endpoint(const struct profile *profile, const char *variable)
{
    return first_of(variable, "AWS_ENDPOINT_URL", profile, "endpoint_url");
}

bool is_aws_region(struct view text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.data[i]) && text.data[i] != '-' && text.data[i] != '_')
            return false;
    return text.len && text.len <= MAX_REGION_LEN;
}

const char *aws_host(struct arena *arena, const char *service, const char *region)
{
    bool is_in_china = view_starts(view_of(region), VIEW("cn-"));
    return arena_printf(arena, "%s.%s.amazonaws.com%s", service, region, is_in_china ? ".cn" : "");
}
