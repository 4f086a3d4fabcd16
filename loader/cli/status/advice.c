/* What to run next. Each suggested command repeats the options that `firn status` was given. */
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/cli/status/figures.h"
#include "loader/cli/status/report.h"
#include "loader/config/setup.h"
#include "loader/replay/span.h"
#include "loader/sources/source.h"

#include <ctype.h>

struct adviser {
    const struct options *options;
    json_t *next;
};

static void add_word(struct buf *line, const char *word)
{
    size_t plain = 0;
    while (isalnum((unsigned char)word[plain]) ||
           (word[plain] && strchr("%+,-./:=@_", word[plain])))
        plain++;
    if (plain && !word[plain]) {
        buf_printf(line, " %s", word);
        return;
    }
    buf_add_string(line, " '");
    for (; *word; word++)
        *word == '\'' ? buf_add_string(line, "'\\''") : buf_add_char(line, *word);
    buf_add_char(line, '\'');
}

/* As "$ERASURE_KEY" for erasure.key: the shell's variable stands for a value that is not shown. */
static void add_variable(struct buf *line, struct view name)
{
    buf_add_string(line, "\"$");
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.data[i];
        buf_add_char(line, isalnum(c) ? (char)toupper(c) : '_');
    }
    buf_add_char(line, '"');
}

static bool is_secret_setting(const struct settings *settings, const char *key)
{
    VEC_EACH (each, &settings->groups)
        for (size_t i = 0; i < each->group->count; i++)
            if (each->group->items[i].secret && key_within(key, each->group->items[i].key))
                return true;
    return property_is_secret(key);
}

static void add_option(struct buf *line, const struct options *options, enum option option,
                       const char *value)
{
    buf_printf(line, " %s", option_name(option));
    char *key = option == OPTION_SET ? xasprintf("%.*s", (int)strcspn(value, "="), value) : NULL;
    if (key && (is_secret_setting(&options->settings, key) || may_hold_password(value))) {
        add_word(line, key);
        buf_add_char(line, '=');
        add_variable(line, view_of(key));
    } else if (may_hold_password(value)) {
        buf_add_char(line, ' ');
        add_variable(line, view_of(option_name(option) + strlen("--")));
    } else {
        add_word(line, value);
    }
    free(key);
}

static bool takes(const struct command *command, enum option option)
{
    const enum option *each = command->options;
    while (*each && *each != (option == OPTION_CATALOG ? OPTION_TABLE : option))
        each++;
    return *each;
}

/* `own` has the words that follow the command's name, each after a space. */
static void advise(const struct adviser *adviser, const char *why, const struct command *command,
                   const char *own, bool needs_schemas)
{
    static const enum option passed_on[] = {
        OPTION_TABLE,   OPTION_CATALOG, OPTION_BRANCH,       OPTION_BAD,
        OPTION_BROKERS, OPTION_TOPIC,   OPTION_SUBSCRIPTION, OPTION_STREAM,
        OPTION_CONFIG,  OPTION_SET,     OPTION_IGLU,         OPTION_IGLU_CONFIG};
    const struct options *options = adviser->options;
    if (setup_branch(options) && !takes(command, OPTION_BRANCH))
        return; /* It would work on main. */
    struct buf line = BUF_INIT;
    buf_printf(&line, "firn %s%s", command->name, own);
    for (size_t i = 0; i < ARRAY_LEN(passed_on); i++) {
        enum option option = passed_on[i];
        bool is_registry = option == OPTION_IGLU || option == OPTION_IGLU_CONFIG;
        VEC_EACH (value, &options->given[option])
            if (takes(command, option) && (needs_schemas || !is_registry))
                add_option(&line, options, option, *value);
    }
    if (needs_schemas && !has_registry(options))
        buf_add_string(&line, UNNAMED_REGISTRY);
    json_array_append_new(adviser->next, json_pack("{ss so}", "why", why, "command",
                                                   json_repaired(buf_string(&line))));
    buf_release(&line);
}

static void advise_on_delay(const struct adviser *adviser, const json_t *report)
{
    const struct options *options = adviser->options;
    const json_t *lag = json_object_get(report, "lag");
    if (!json_object_get(lag, "error") && !is_exceeded(report, OPTION_MAX_AGE) &&
        !is_exceeded(report, OPTION_MAX_LAG))
        return;
    bool needs_settings = !source_is_named(options) && !option_value(options, OPTION_CONFIG);
    if (json_is_null(lag))
        advise(adviser, "See what wrote to the table last", &history_command, "", false);
    else
        advise(adviser, "Try what the loader needs: its stream, registries and table",
               &check_command, needs_settings ? UNNAMED_SETTINGS : "", true);
}

static void advise_on_recovery(const struct adviser *adviser, const json_t *columns)
{
    bool has_movable = false, has_stuck = false, has_empty = false, is_unsure = false;
    const json_t *column;
    size_t i;
    json_array_foreach (columns, i, column) {
        const json_t *repairable = json_object_get(column, "repairable");
        bool has_rows = member_figure(column, "rows").most;
        has_movable |= has_rows && json_is_true(repairable);
        has_stuck |= has_rows && json_is_false(repairable);
        is_unsure |= has_rows && json_is_null(repairable);
        has_empty |= !has_rows && !json_is_false(repairable);
    }
    if (has_movable)
        advise(adviser, "Move the recovered values to their main columns", &repair_command,
               " --cast", true);
    else if (has_stuck || is_unsure)
        advise(adviser,
               "Once a version with the old type \"$supersedes\" the broken one, move its values",
               &repair_command, " --cast", true);
    else if (has_empty && !setup_branch(adviser->options))
        advise(adviser, "Drop the recovery columns that are empty", &repair_command,
               " --drop-empty", true);
}

static void advise_on_failed(const struct adviser *adviser, const json_t *failed)
{
    if (!member_figure(failed, "pending").most || json_object_get(failed, "error"))
        return;
    advise(adviser, "See a failed event of each cause", &failed_command, " --show 1", false);
    advise(adviser, "Once the cause is fixed, load the failed events", &failed_command, " --retry",
           true);
}

/* One replay from the first gap to the last skips the intervals that lie finished between them. It
 * is a dry run, since a ledger does not record the replay's other options. */
static void advise_on_replay(const struct adviser *adviser, const json_t *replay)
{
    struct spans missing = spans_from_json(json_object_get(replay, "missing"));
    if (!missing.count)
        return;
    struct span range = {missing.items[0].from, vec_last(&missing)->to};
    bool has_whole_days = range.from % HOURS_PER_DAY == 0 && range.to % HOURS_PER_DAY == 0;
    struct buf own = BUF_INIT;
    add_word(&own, member_text(replay, "archive"));
    buf_add_string(&own, " --dry-run --from ");
    buf_add_hour(&own, range.from, !has_whole_days);
    buf_add_string(&own, " --to ");
    buf_add_hour(&own, range.to, !has_whole_days);
    buf_add_string(&own, has_whole_days ? "" : " --interval hour");
    if (strcmp(member_text(replay, "time_column"), "collector_tstamp") != 0)
        add_option(&own, adviser->options, OPTION_TIME_COLUMN, member_text(replay, "time_column"));
    advise(adviser, "See what would fill the gaps; without --dry-run, fill them", &replay_command,
           buf_string(&own), true);
    buf_release(&own);
    vec_release(&missing);
}

void status_advise(const struct options *options, json_t *report)
{
    struct adviser adviser = {options, json_array()};
    advise_on_delay(&adviser, report);
    advise_on_failed(&adviser, json_object_get(report, "failed"));
    advise_on_recovery(&adviser, json_object_get(report, "recovery_columns"));
    const json_t *replays = json_object_get(report, "replays");
    for (size_t i = 0; i < json_array_size(replays); i++)
        advise_on_replay(&adviser, json_array_get(replays, i));
    if (json_is_true(json_object_get(report, "near_column_limit")))
        advise(&adviser, "Choose schemas for the setting skipSchemas to leave out", &status_command,
               " --all", false);
    json_object_set_new(report, "next", adviser.next);
}
