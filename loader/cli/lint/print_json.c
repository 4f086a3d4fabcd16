/* Findings as JSON: in Firn's own shape, and as SARIF 2.1.0. */
#include "base/output.h"
#include "base/utf8.h"
#include "base/version.h"
#include "loader/cli/lint/verdict.h"

#include <ctype.h>

/* A path need not be UTF-8. */
static json_t *text_to_json(struct view text)
{
    struct buf repaired = BUF_INIT;
    utf8_add_repaired(&repaired, text);
    json_t *string = json_stringn(buf_string(&repaired), repaired.len);
    buf_release(&repaired);
    return string;
}

static json_t *finding_to_json(const struct located *at)
{
    const struct finding *finding = at->finding;
    const struct schema_file *file = finding->file;
    return xcheck(json_pack(
        "{so sI sI ss ss so? so so so?}", "file", text_to_json(view_of(file->path)), "line",
        (json_int_t)at->position.line, "column", (json_int_t)at->position.column, "severity",
        severity_names[finding->severity], "check", check_table[finding->check].name, "schema",
        file->has_key ? json_sprintf(KEY_FORMAT, KEY_ARG(&file->key)) : NULL, "pointer",
        text_to_json(finding->pointer), "message", text_to_json(view_of(finding->message)), "hint",
        finding->hint ? text_to_json(view_of(finding->hint)) : NULL));
}

static json_t *changes_to_json(const struct changes *changes)
{
    json_t *list = json_array();
    VEC_EACH (change, changes)
        json_array_append_new(list, json_pack("{ss ss sb sb}", "path", change->path, "type",
                                              change->type, "column", change->is_column, "recovery",
                                              change->is_recovery));
    return list;
}

void verdict_print_json(const struct lint_verdict *verdict)
{
    json_t *findings = json_array();
    VEC_EACH (at, &verdict->findings)
        json_array_append_new(findings, finding_to_json(at));
    json_t *result = xcheck(
        json_pack("{sI sI sI sI so so*}", "schemas", (json_int_t)verdict->schemas, "errors",
                  (json_int_t)verdict->counts[SEVERITY_ERROR], "warnings",
                  (json_int_t)verdict->counts[SEVERITY_WARNING], "notes",
                  (json_int_t)verdict->counts[SEVERITY_NOTE], "findings", findings, "table_changes",
                  verdict->changes ? changes_to_json(verdict->changes) : NULL));
    output_json(result);
    json_decref(result);
}

static void add_uri(struct buf *out, const char *path)
{
    bool is_url = strstr(path, "://");
    buf_add_string(out, path[0] == '/' ? "file://" : "");
    for (; *path; path++)
        if (is_url || isalnum((unsigned char)*path) || strchr("/-._~", *path))
            buf_add_char(out, *path);
        else
            buf_printf(out, "%%%02X", (unsigned char)*path);
}

/* In SARIF's messages, braces make a placeholder and "[text](target)" a link. */
static void add_plain_message(struct buf *out, const char *text)
{
    for (bool has_link = strstr(text, "]("); *text; text++) {
        if (*text == '{' || *text == '}')
            buf_add_char(out, *text);
        else if (has_link && strchr("[]\\", *text))
            buf_add_char(out, '\\');
        buf_add_char(out, *text);
    }
}

static json_t *sarif_result(const struct located *at)
{
    const struct finding *finding = at->finding;
    struct buf uri = BUF_INIT, message = BUF_INIT;
    add_uri(&uri, finding->file->path);
    add_plain_message(&message, finding->message);
    if (finding->hint) {
        buf_add_string(&message, "; ");
        add_plain_message(&message, finding->hint);
    }
    json_t *place = json_pack(
        "{s{so} s{sI sI}}", "artifactLocation", "uri", text_to_json(buf_view(&uri)), "region",
        "startLine", (json_int_t)at->position.line, "startColumn", (json_int_t)at->position.column);
    json_t *result = xcheck(json_pack(
        "{ss si ss s{so} s[{so}]}", "ruleId", check_table[finding->check].name, "ruleIndex",
        (int)finding->check, "level", severity_names[finding->severity], "message", "text",
        text_to_json(buf_view(&message)), "locations", "physicalLocation", place));
    buf_release(&uri);
    buf_release(&message);
    return result;
}

static json_t *sarif_tool(void)
{
    json_t *rules = json_array();
    for (const struct check_info *check = check_table; check < check_table + CHECK_COUNT; check++)
        json_array_append_new(rules,
                              json_pack("{ss s{ss} s{ss}}", "id", check->name, "shortDescription",
                                        "text", check->summary, "defaultConfiguration", "level",
                                        severity_names[check->severity]));
    return json_pack("{s{ss ss so}}", "driver", "name", "firn", "version", FIRN_VERSION, "rules",
                     rules);
}

void verdict_print_sarif(const struct lint_verdict *verdict)
{
    json_t *results = json_array();
    VEC_EACH (at, &verdict->findings)
        json_array_append_new(results, sarif_result(at));
    json_t *run = xcheck(json_pack("{so ss so}", "tool", sarif_tool(), "columnKind",
                                   "unicodeCodePoints", "results", results));
    if (verdict->changes)
        json_object_set_new(run, "properties",
                            json_pack("{so}", "table_changes", changes_to_json(verdict->changes)));
    json_t *log =
        xcheck(json_pack("{ss ss s[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                         "version", "2.1.0", "runs", run));
    output_json(log);
    json_decref(log);
}
