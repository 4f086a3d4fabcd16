#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"

#include <inttypes.h>

static void print_history(const json_t *history)
{
    const json_t *commits = json_object_get(history, "commits"), *commit;
    if (!json_array_size(commits)) {
        output_line("The table has no commits yet.");
        return;
    }
    output_line("%-19s  %-24s  %-9s  %10s  %5s  %s", "ID", "TIME", "OPERATION", "ROWS", "FILES",
                "OFFSETS");
    struct buf offsets = BUF_INIT;
    size_t i;
    json_array_foreach (commits, i, commit) {
        offsets.len = 0;
        buf_add_offsets(&offsets, json_object_get(commit, "offsets"));
        output_line("%-19s  %-24s  %-9s  %10" PRId64 "  %5" PRId64 "  %s",
                    member_text(commit, "id"), member_text(commit, "time"),
                    member_text(commit, "operation"), member_number(commit, "added_rows", 0),
                    member_number(commit, "added_files", 0),
                    offsets.len ? buf_string(&offsets) : "-");
    }
    buf_release(&offsets);
}

static enum status fetch(struct warehouse *warehouse, json_t **out, struct error *err)
{
    return warehouse->ops->history(warehouse, out, err);
}

static enum status run(const struct options *options, struct error *err)
{
    return inspect_table(options, fetch, print_history, err);
}

const struct command history_command = {
    .name = "history",
    .summary = "List a table's commits",
    .details = "Commits are listed oldest first, with the rows and files that each added.\n"
               "'firn scan --as-of' takes their ids and times.",
    .example = "firn history --table lake/events",
    .options = inspect_options,
    .run = run,
};
