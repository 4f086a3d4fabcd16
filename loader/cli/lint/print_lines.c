/* Findings as lines: for people, and as the workflow commands of GitHub Actions. */
#include "base/output.h"
#include "base/utf8.h"
#include "loader/cli/lint/verdict.h"

/* Of a long line, this many bytes are shown before the place, and this many characters after. */
enum { EXCERPT_BEFORE = 80, EXCERPT_AFTER = 100 };

static void add_code(struct buf *out, struct view code)
{
    for (struct view piece; view_split(&code, '\t', &piece);) {
        utf8_add_printable(out, piece);
        buf_add_string(out, code.data ? "    " : "");
    }
}

static void print_excerpt(const struct located *at)
{
    struct view text = at->finding->file->doc.text;
    size_t offset = at->finding->offset;
    size_t start = MAX(at->line_offset, offset - MIN(offset, (size_t)EXCERPT_BEFORE));
    while (start < offset && (text.data[start] & 0xC0) == 0x80)
        start++;
    struct view near = utf8_head(view_after(text, offset), EXCERPT_AFTER), after = near;
    view_split(&near, '\n', &after);
    bool cut = !near.data && offset + after.len < text.len;
    after.len -= after.len && after.data[after.len - 1] == '\r';

    struct buf line = BUF_INIT;
    buf_add_string(&line, start > at->line_offset ? "..." : "");
    add_code(&line, (struct view){text.data + start, offset - start});
    int indent = (int)utf8_length(buf_view(&line));
    add_code(&line, after);
    printf("%5zu | %s%s\n      | %*s^\n", at->position.line, buf_string(&line), cut ? "..." : "",
           indent, "");
    buf_release(&line);
}

static void print_changes(const struct changes *changes)
{
    if (!changes)
        return;
    output_line(changes->count ? "The table would get:" : "The table would not change.");
    VEC_EACH (change, changes)
        output_line("  %s %s: %s",
                    change->is_recovery ? "recovery column"
                    : change->is_column ? "column"
                                        : "field",
                    change->path, change->type);
}

void verdict_print_text(const struct lint_verdict *verdict)
{
    VEC_EACH (at, &verdict->findings) {
        const struct finding *finding = at->finding;
        output_line("%s:%zu:%zu: %s: %s [%s]", finding->file->path, at->position.line,
                    at->position.column, severity_names[finding->severity], finding->message,
                    check_table[finding->check].name);
        print_excerpt(at);
        if (finding->hint)
            output_line("      = %s", finding->hint);
    }
    print_changes(verdict->changes);
}

/* Line breaks are among the `specials`, so no text can start a command of its own. */
static void add_escaped(struct buf *out, const char *text, const char *specials)
{
    for (; *text; text++)
        if (strchr(specials, *text))
            buf_printf(out, "%%%02X", *text);
        else
            buf_add_char(out, *text);
}

void verdict_print_github(const struct lint_verdict *verdict)
{
    static const char *const commands[] = {"notice", "warning", "error"};
    struct buf line = BUF_INIT;
    VEC_EACH (at, &verdict->findings) {
        const struct finding *finding = at->finding;
        line.len = 0;
        buf_printf(&line, "::%s file=", commands[finding->severity]);
        add_escaped(&line, finding->file->path, "%\r\n:,");
        buf_printf(&line, ",line=%zu,col=%zu,title=%s::", at->position.line, at->position.column,
                   check_table[finding->check].name);
        add_escaped(&line, finding->message, "%\r\n");
        if (finding->hint) {
            buf_add_string(&line, "%0A");
            add_escaped(&line, finding->hint, "%\r\n");
        }
        output_line("%s", buf_string(&line));
    }
    buf_release(&line);
    print_changes(verdict->changes);
}
