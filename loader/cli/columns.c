#include "base/log.h"
#include "base/output.h"
#include "iglu/schema_file.h"
#include "iglu/versions.h"
#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "schemas/types/layout.h"
#include "transform/atomic.h"
#include "warehouse/driver.h"

#include <unistd.h>

static const char *const role_names[] = {[ROLE_EVENT] = "event", [ROLE_ENTITY] = "entity"};

struct explainer {
    struct resolver *resolver;
    struct families *families;
    const struct column_rules *rules;
    json_t *schemas;      /* NULL without --json. */
    struct layout *table; /* With --dialect: a new table, that gets the columns. */
    size_t explained;
    size_t failures;
    struct error failure; /* The last; main prints it. */
};

static void add_reason(struct buf *out, const struct placement *placement,
                       const struct schema_key *key)
{
    if (placement->kind == PLACEMENT_SKIPPED)
        buf_add_string(out, "it matches skipSchemas");
    else if (!placement->column)
        buf_add_string(out, "its schema can hold nothing");
    else if (placement->kind == PLACEMENT_LEGACY)
        buf_add_string(out, "legacy mode gives each version its own column");
    else if (placement->kind == PLACEMENT_RECOVERY)
        buf_add_breakage(out, placement);
    else
        buf_printf(out, "it fits the column that the versions %d-*-* share", key->version.model);
}

static void print_placement(const struct placement *placement, enum role role)
{
    if (!placement->column) {
        output_line("  %-7s no column", role_names[role]);
        return;
    }
    struct buf type = BUF_INIT;
    buf_add_type(&type, placement->column);
    output_line("  %-7s %s", role_names[role], placement->column->name);
    output_line("  %-7s   %s", "", buf_string(&type));
    buf_release(&type);
}

static void print_schema(const struct schema_key *key, const struct placement placements[2])
{
    const struct placement *event = &placements[ROLE_EVENT], *entity = &placements[ROLE_ENTITY];
    struct buf why = BUF_INIT, why_entity = BUF_INIT, ways_out = BUF_INIT;
    add_reason(&why, event, key);
    add_reason(&why_entity, entity, key);
    buf_add_ways_out(&ways_out, key);

    output_line(KEY_FORMAT, KEY_ARG(key));
    print_placement(event, ROLE_EVENT);
    print_placement(entity, ROLE_ENTITY);
    if (view_equal(buf_view(&why), buf_view(&why_entity)))
        output_line("  why     %s", buf_string(&why));
    else
        output_line("  why     as an event, %s; as an entity, %s", buf_string(&why),
                    buf_string(&why_entity));
    if (event->superseded)
        output_line("  note    superseded by " VERSION_FORMAT
                    ": data that fits that version is loaded as that version",
                    VERSION_ARG(event->superseded_by));
    else if (event->kind == PLACEMENT_RECOVERY || entity->kind == PLACEMENT_RECOVERY)
        output_line("  hint    %s", buf_string(&ways_out));
    buf_release(&why);
    buf_release(&why_entity);
    buf_release(&ways_out);
}

/* Leaves `text` empty. */
static json_t *take_text(struct buf *text)
{
    json_t *string = json_string(buf_string(text));
    buf_release(text);
    return string;
}

static json_t *type_to_json(const struct field *field)
{
    struct buf type = BUF_INIT;
    buf_add_type_name(&type, field);
    return take_text(&type);
}

static json_t *version_to_json(struct version version)
{
    return json_sprintf(VERSION_FORMAT, VERSION_ARG(version));
}

static json_t *field_to_json(const struct field *field)
{
    json_t *out = xcheck(json_pack("{ss so sb}", "name", field->name, "type", type_to_json(field),
                                   "nullable", !field->required));
    if (field->key_count) {
        json_t *keys = json_array();
        for (size_t i = 0; i < field->key_count; i++)
            json_array_append_new(keys, json_stringn(field->keys[i].data, field->keys[i].len));
        json_object_set_new(out, "keys", keys);
    }
    if (field->is_addition)
        json_object_set_new(out, "addition", json_true());
    if (field->type == TYPE_LIST) {
        json_object_set_new(out, "element", field_to_json(field->children[0]));
    } else if (field->type == TYPE_MAP) {
        json_object_set_new(out, "value", field_to_json(field->children[1]));
    } else if (field->type == TYPE_STRUCT) {
        json_t *fields = json_array();
        for (size_t i = 0; i < field->child_count; i++)
            json_array_append_new(fields, field_to_json(field->children[i]));
        json_object_set_new(out, "fields", fields);
    }
    return out;
}

static json_t *breakage_to_json(const struct placement *placement, const struct schema_key *key)
{
    const struct field_clash *clash = &placement->clash;
    struct buf ways_out = BUF_INIT;
    buf_add_ways_out(&ways_out, key);
    return json_pack("{ss so so so so}", "field", clash->path, "type", type_to_json(clash->wanted),
                     "earlier_type", type_to_json(clash->had), "earlier_version",
                     version_to_json(placement->clashes_with), "hint", take_text(&ways_out));
}

static json_t *placement_to_json(const struct placement *placement, const struct schema_key *key)
{
    static const char *const kinds[] = {
        [PLACEMENT_MAIN] = "main",
        [PLACEMENT_LEGACY] = "legacy",
        [PLACEMENT_RECOVERY] = "recovery",
        [PLACEMENT_SKIPPED] = "skipped",
    };
    struct buf reason = BUF_INIT;
    add_reason(&reason, placement, key);
    bool breaking = placement->kind == PLACEMENT_RECOVERY;
    return json_pack("{ss so so? so?}", "placement", kinds[placement->kind], "reason",
                     take_text(&reason), "breaking",
                     breaking ? breakage_to_json(placement, key) : NULL, "column",
                     placement->column ? field_to_json(placement->column) : NULL);
}

static json_t *schema_to_json(const struct schema_key *key, const struct placement placements[2])
{
    const struct placement *event = &placements[ROLE_EVENT];
    return xcheck(json_pack(
        "{so so? so so}", "schema", json_sprintf(KEY_FORMAT, KEY_ARG(key)), "superseded_by",
        event->superseded ? version_to_json(event->superseded_by) : NULL, "event",
        placement_to_json(event, key), "entity", placement_to_json(&placements[ROLE_ENTITY], key)));
}

/* Adds the placement's column to the table, and replaces it by the dialect's form of it. */
static enum status declare(struct layout *table, const struct schema_key *key,
                           struct placement *placement, struct arena *arena, struct error *err)
{
    if (!placement->column)
        return STATUS_OK;
    const struct dialect *dialect = &table->limits->dialect;
    struct fit fit;
    placement_adapt(placement, dialect, arena);
    enum status status = layout_fit(table, key, placement, &fit, err);
    placement->column =
        dialect_declare(dialect, arena, placement->column, NULL, table->respect_nullability);
    return status;
}

static enum status explain(struct explainer *explainer, const struct schema_key *key,
                           struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct placement placements[ARRAY_LEN(role_names)];
    enum status status = STATUS_OK;
    for (enum role role = ROLE_EVENT; status == STATUS_OK && role <= ROLE_ENTITY; role++) {
        status = placement_find(explainer->families, explainer->rules, key, role, &arena,
                                &placements[role], err);
        if (status == STATUS_OK && placements[role].kind == PLACEMENT_ABSENT)
            status = STATUS_BAD_EVENT;
        if (status == STATUS_OK && explainer->table)
            status = declare(explainer->table, key, &placements[role], &arena, err);
    }
    if (status == STATUS_OK && explainer->schemas) {
        json_array_append_new(explainer->schemas, schema_to_json(key, placements));
    } else if (status == STATUS_OK) {
        if (explainer->explained++)
            putchar('\n');
        print_schema(key, placements);
    }
    arena_release(&arena);
    return status;
}

/* One schema that is absent or unusable does not keep the others from being explained. */
static enum status tolerate(struct explainer *explainer, enum status status,
                            const struct error *err)
{
    if (status != STATUS_BAD_EVENT)
        return status;
    if (explainer->failures++)
        log_failure(LOG_ERROR, &explainer->failure);
    explainer->failure = *err;
    return STATUS_OK;
}

static enum status find_matches(struct resolver *resolver, const struct criterion *criterion,
                                struct versions *matches, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct version wanted = criterion->pattern.version;
    struct schema_key key = key_sibling(
        &criterion->pattern,
        (struct version){MAX(wanted.model, 0), MAX(wanted.revision, 0), MAX(wanted.addition, 0)});
    const struct version *versions;
    size_t count;
    enum status status = resolver_versions(resolver, &key, &arena, &versions, &count, err);
    for (size_t i = 0; status == STATUS_OK && i < count; i++) {
        key.version = versions[i];
        if (criterion_matches(criterion, &key))
            versions_add(matches, key.version);
    }
    arena_release(&arena);
    return status;
}

static enum status explain_all(struct explainer *explainer, const char *text,
                               const struct criterion *criterion, struct error *err)
{
    if (!strchr(text, '*'))
        return tolerate(explainer, explain(explainer, &criterion->pattern, err), err);

    struct versions matches = {0};
    enum status status = find_matches(explainer->resolver, criterion, &matches, err);
    if (status == STATUS_OK && !matches.count) {
        error_set(err, "no registry has a version that matches %s", text);
        error_hint(err, "check the name, and give the registry that has it with --iglu");
        status = tolerate(explainer, STATUS_BAD_EVENT, err);
    }
    for (size_t i = 0; status == STATUS_OK && i < matches.count; i++) {
        struct schema_key key = key_sibling(&criterion->pattern, matches.items[i]);
        status = tolerate(explainer, explain(explainer, &key, err), err);
    }
    vec_release(&matches);
    return status;
}

/* An argument that names a file is also added to `files`. */
static enum status parse_argument(const char *text, struct criterion *out, struct strings *files,
                                  struct error *err)
{
    char *uri = xasprintf("%s%s", view_starts(view_of(text), VIEW("iglu:")) ? "" : "iglu:", text);
    bool valid = criterion_parse(view_of(uri), out);
    free(uri);
    if (valid)
        return STATUS_OK;
    if (access(text, F_OK) == 0) {
        vec_push(files, text);
        return schema_file_key(text, &out->pattern, err);
    }
    error_set(err, "'%s' is not a schema key, nor a file that exists", text);
    error_hint(err, "write it as iglu:com.acme/ad_click/jsonschema/1-0-2, or end it in 1-*-*");
    return STATUS_USAGE;
}

static enum status start_table(const char *dialect, const struct column_rules *rules,
                               const struct table_limits *limits, struct layout *table,
                               struct error *err)
{
    if (!warehouse_driver_for(view_of(dialect))->dialect)
        return fail(err, STATUS_USAGE, "--dialect is '%s', but must be bigquery", dialect);
    struct arena arena = ARENA_INIT;
    layout_init(table,
                dialect_declare(&limits->dialect, &arena, atomic_columns(&arena), NULL, true),
                limits, rules->respect_nullability);
    arena_release(&arena);
    return STATUS_OK;
}

static enum status run(const struct options *options, struct error *err)
{
    const struct strings *arguments = &options->arguments;
    struct options as_load = *options; /* As if the files were given to --schema. */
    struct strings *files = &as_load.given[OPTION_SCHEMA];
    struct column_rules rules = options->settings.columns;
    struct explainer explainer = {.rules = &rules};
    struct criterion *criteria = xcalloc(arguments->count, sizeof *criteria);
    if (option_value(options, OPTION_JSON))
        explainer.schemas = json_array();

    const char *dialect = option_value(options, OPTION_DIALECT);
    const struct warehouse_driver *driver = warehouse_driver_for(view_of(dialect ? dialect : ""));
    struct table_limits limits = {.dialect =
                                      driver->dialect ? *driver->dialect : (struct dialect){0}};
    struct layout table = {0};
    explainer.table = dialect ? &table : NULL;

    enum status status =
        dialect ? start_table(dialect, explainer.rules, &limits, &table, err) : STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < arguments->count; i++)
        status = parse_argument(arguments->items[i], &criteria[i], files, err);
    rules.mapping = setup_new_table_mapping(&as_load);
    if (status == STATUS_OK)
        status =
            setup_resolver(&as_load, options->settings.transient_retry, &explainer.resolver, err);
    explainer.families = families_new(explainer.resolver);
    for (size_t i = 0; status == STATUS_OK && i < arguments->count; i++)
        status = explain_all(&explainer, arguments->items[i], &criteria[i], err);

    if (status == STATUS_OK && explainer.schemas) {
        json_t *result = dialect ? driver->columns_to_json(table.root)
                                 : xcheck(json_pack("{sO}", "schemas", explainer.schemas));
        output_json(result);
        json_decref(result);
    }
    if (status == STATUS_OK && explainer.failures) {
        *err = explainer.failure;
        status = STATUS_FATAL;
    }
    layout_release(&table);
    json_decref(explainer.schemas);
    families_free(explainer.families);
    resolver_free(explainer.resolver);
    vec_release(files);
    free(criteria);
    return status;
}

const struct command columns_command = {
    .name = "columns",
    .arguments = "KEY|FILE...",
    .summary = "Show the columns that schema versions get, and why",
    .details = "Gives each version's column as an event and as an entity, from the registries\n"
               "alone. For a breaking version it names the field that broke, and the remedies.\n"
               "A key that ends in 1-*-* or the like stands for every version that matches.\n"
               "--set schemaMapping=full shows the columns of that mapping, which is the default\n"
               "if a schema's file is given, as for 'firn load --schema FILE'.\n"
               "With --dialect bigquery, --json prints the schema of a whole table, for bq.",
    .example = "firn columns --iglu schemas/ 'iglu:com.acme/ad_click/jsonschema/1-*-*'",
    .options = (const enum option[]){OPTION_DIALECT, OPTION_IGLU, OPTION_IGLU_CONFIG, OPTION_CONFIG,
                                     OPTION_SET, OPTION_JSON, OPTION_END},
    .run = run,
};
