/* The description of a subcommand, for main(). */
#ifndef LOADER_CLI_COMMAND_H
#define LOADER_CLI_COMMAND_H
#include "loader/config/options.h"

struct command {
    const char *name;
    const char *arguments; /* As in "INPUT...": one or more are required. NULL if it takes none. */
    const char *summary;   /* One line. */
    const char *details;   /* Lines of at most 80 characters. */
    const char *example;
    bool changes_nothing; /* Although it takes --dry-run, with the other options of `firn run`. */
    const enum option *options; /* Up to OPTION_END. All take --log-format and --help too. */
    /* Main prints `err`, and exits with 2 on STATUS_USAGE and 1 on any other failure. */
    enum status (*run)(const struct options *options, struct error *err);
};

extern const struct command load_command, run_command, columns_command, lint_command,
    describe_command, history_command, scan_command, settings_command, health_command,
    offsets_command, view_command;
extern const struct command check_command, infer_command, status_command;
extern const struct command replay_command, intervals_command, publish_command;
extern const struct command optimize_command, vacuum_command, rollback_command;
extern const struct command analyze_command;
extern const struct command failed_command, repair_command;
extern const struct command delete_command, erase_command;
#endif
