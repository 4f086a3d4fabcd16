#include "schemas/types/layout.h"

#include "base/log.h"
#include "model/limits.h"
#include "schemas/types/mapping.h"
#include "schemas/types/names.h"

void layout_init(struct layout *layout, const struct field *columns,
                 const struct table_limits *limits, bool respect_nullability)
{
    *layout = (struct layout){.limits = limits, .respect_nullability = respect_nullability};
    layout->root = field_with_handles(&layout->arena, field_copy(&layout->arena, columns),
                                      &layout->last_handle);
    layout->leaf_count = field_leaf_count(columns);
}

void layout_release(struct layout *layout)
{
    arena_release(&layout->arena);
}

const struct field *layout_add_undeclared(struct layout *layout)
{
    static const struct field json = {
        UNDECLARED_COLUMN, "The values that no field takes, with their paths.", .type = TYPE_JSON};
    struct arena *arena = &layout->arena;
    const struct field *column = field_child(layout->root, json.name);
    if (column)
        return column->type == TYPE_JSON || column->type == TYPE_STRING ? column : NULL;
    column = dialect_declare(&layout->limits->dialect, arena, &json, NULL, false);
    column = field_with_handles(arena, column, &layout->last_handle);
    layout->root = field_with_child(arena, layout->root, column);
    layout->leaf_count++;
    return column;
}

/* One attempt to fit a placement. What it builds is kept only if it is adopted. */
struct attempt {
    struct layout *layout;
    struct arena scratch;
    const struct field *old;    /* The layout's column, or NULL. */
    const struct field *column; /* What it would become. */
    struct field_clash clash;
};

static bool fits(struct attempt *attempt, const struct field *shape, const char *name)
{
    const struct layout *layout = attempt->layout;
    attempt->old = field_child(layout->root, name);
    struct field *wanted = dialect_declare(&layout->limits->dialect, &attempt->scratch, shape,
                                           attempt->old, layout->respect_nullability);
    attempt->column = attempt->old
                          ? field_merge(&attempt->scratch, attempt->old, wanted, &attempt->clash)
                          : wanted;
    return attempt->column != NULL;
}

/* As `fits`, for the shapes of `fit`. Renames those of their additions that stand in the way. */
static bool fits_shapes(struct attempt *attempt, struct fit *fit)
{
    struct arena *arena = &attempt->layout->arena;
    const struct dialect *dialect = &attempt->layout->limits->dialect;
    if (fits(attempt, fit->merged, fit->merged->name))
        return true;
    const struct field *merged = additions_set_apart(arena, dialect, fit->merged, attempt->old);
    const struct field *own = additions_set_apart(arena, dialect, fit->own, attempt->old);
    fit->merged = dialect_adapt(dialect, arena, merged);
    fit->own = dialect_adapt(dialect, arena, own);
    if (fits(attempt, fit->merged, merged->name))
        return true;
    fit->merged = fit->own; /* It may be only an inherited field that clashes. */
    return fits(attempt, fit->own, merged->name);
}

/* Prefers a column that Snowplow's loader made for this version. */
static bool fits_recovery(struct attempt *attempt, const struct placement *placement)
{
    const struct field *root = attempt->layout->root, *shape = placement->recovery;
    for (size_t i = 0; i < root->child_count; i++) {
        const char *name = root->children[i]->name;
        if (view_starts(view_of(name), view_of(placement->foreign_recovery_prefix)) &&
            fits(attempt, shape, name))
            return true;
    }
    return fits(attempt, shape, shape->name);
}

static enum status ask_table(struct attempt *attempt, struct error *err)
{
    const struct table_limits *limits = attempt->layout->limits;
    if (!limits->admit)
        return STATUS_OK;
    const struct field *root =
        field_with_child(&attempt->scratch, attempt->layout->root, attempt->column);
    enum status status = limits->admit(limits->context, root, err);
    if (status == STATUS_BAD_EVENT)
        error_prefix(err, "there is no room for column '%s'", attempt->column->name);
    return status;
}

static enum status adopt(struct attempt *attempt, const struct field **stored, struct error *err)
{
    struct layout *layout = attempt->layout;
    *stored = attempt->old;
    if (attempt->column == attempt->old)
        return STATUS_OK;

    size_t leaves = layout->leaf_count + field_leaf_count(attempt->column) -
                    (attempt->old ? field_leaf_count(attempt->old) : 0);
    if (leaves > MAX_TABLE_LEAVES && leaves > layout->leaf_count)
        return fail(err, STATUS_BAD_EVENT,
                    "column '%s' would take the table past its limit of %d leaf columns; "
                    "'skipSchemas' can leave schemas out",
                    attempt->column->name, MAX_TABLE_LEAVES);
    enum status status = ask_table(attempt, err);
    if (status != STATUS_OK)
        return status;
    if (leaves >= MANY_TABLE_LEAVES && layout->leaf_count < MANY_TABLE_LEAVES)
        log_warning("the table has reached %zu leaf columns; past %d, events that need a new one "
                    "will fail",
                    leaves, MAX_TABLE_LEAVES);

    struct arena *arena = &layout->arena;
    *stored = field_with_handles(arena, field_copy(arena, attempt->column), &layout->last_handle);
    layout->root = field_with_child(arena, layout->root, *stored);
    layout->leaf_count = leaves;
    return STATUS_OK;
}

static void warn_of_recovery(const struct schema_key *key, const struct placement *placement,
                             const char *column, struct buf *why)
{
    struct error warning;
    struct buf ways = BUF_INIT;
    error_set(&warning, "events of " KEY_FORMAT " go to the new recovery column '%s', because %s",
              KEY_ARG(key), column, buf_string(why));
    if (placement->kind != PLACEMENT_RECOVERY)
        buf_add_string(&ways, "undo the edit to the schema, rename it if it shares a column name "
                              "with another, or ");
    if (placement->superseded)
        buf_printf(&ways, "send data that fits " VERSION_FORMAT ", which supersedes that version",
                   VERSION_ARG(placement->superseded_by));
    else
        buf_add_ways_out(&ways, key);
    error_hint(&warning, "%s", buf_string(&ways));
    log_failure(LOG_WARNING, &warning);
    buf_release(&ways);
}

enum status layout_fit(struct layout *layout, const struct schema_key *key,
                       const struct placement *placement, struct fit *out, struct error *err)
{
    struct attempt attempt = {.layout = layout};
    struct buf why = BUF_INIT;
    const char *name = placement->column->name;
    *out = (struct fit){.merged = placement->column, .own = placement->own};
    if (placement->kind == PLACEMENT_RECOVERY) {
        buf_add_breakage(&why, placement);
    } else if (!fits_shapes(&attempt, out)) {
        buf_add_clash(&why, &attempt.clash);
        buf_printf(&why, " in the table's column '%s'", name);
    }

    enum status status = STATUS_OK;
    if (!attempt.column) {
        *out = (struct fit){placement->recovery, placement->recovery, .recovered = true};
        if (!placement->recovery || !fits_recovery(&attempt, placement))
            status = fail(err, STATUS_BAD_EVENT, "%s, and no recovery column can take it",
                          buf_string(&why));
    }
    if (status == STATUS_OK)
        status = adopt(&attempt, &out->stored, err);
    if (status == STATUS_OK && out->recovered && !attempt.old)
        warn_of_recovery(key, placement, attempt.column->name, &why);
    buf_release(&why);
    arena_release(&attempt.scratch);
    return status;
}

bool is_recovery_column(const char *name)
{
    struct column_name parsed;
    return column_name_parse(name, &parsed) && parsed.kind == PLACEMENT_RECOVERY;
}

static bool is_idle_legacy(const char *name, struct criteria criteria, struct arena *arena)
{
    struct column_name parsed;
    if (!column_name_parse(name, &parsed) || parsed.kind != PLACEMENT_LEGACY)
        return false;
    for (size_t i = 0; i < criteria.count; i++) {
        struct schema_key key = key_sibling(&criteria.items[i].pattern, parsed.version);
        if (criterion_matches(&criteria.items[i], &key) &&
            view_is(parsed.family, family_column_name(arena, &key, parsed.role)))
            return false;
    }
    return true;
}

void layout_warn_of_idle_legacy(const struct layout *layout, const struct column_rules *rules)
{
    struct arena scratch = ARENA_INIT;
    bool any = false;
    for (size_t i = 0; !rules->legacy_mode && i < layout->root->child_count; i++) {
        const char *name = layout->root->children[i]->name;
        if (is_idle_legacy(name, rules->legacy_columns, &scratch)) {
            log_warning("the legacy column '%s' will stop filling", name);
            any = true;
        }
    }
    if (any)
        log_hint("new data goes to major-version columns; to keep filling the old ones, set "
                 "'legacyColumnMode', or list their schemas in 'legacyColumns'");
    arena_release(&scratch);
}
