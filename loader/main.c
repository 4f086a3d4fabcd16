#include "base/log.h"
#include "base/stop.h"
#include "base/version.h"
#include "loader/cli/command.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static const struct command *const commands[] = {
    &load_command,    &run_command,      &replay_command,   &intervals_command, &publish_command,
    &infer_command,   &lint_command,     &columns_command,  &status_command,    &describe_command,
    &history_command, &scan_command,     &view_command,     &optimize_command,  &vacuum_command,
    &analyze_command, &rollback_command, &delete_command,   &erase_command,     &failed_command,
    &repair_command,  &offsets_command,  &settings_command, &check_command,     &health_command,
};

static void print_overview(FILE *to)
{
    fputs("Firn loads self-describing events into a table, and evolves its columns.\n\n"
          "Usage: firn COMMAND [OPTION...]\n\nCommands:\n",
          to);
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        fprintf(to, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(to, "\nExample:\n  %s\n\n'firn COMMAND --help' lists a command's options.\n",
            load_command.example);
}

static void print_help(const struct command *command)
{
    printf("%s.\n\nUsage: firn %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", command->summary,
           command->name, command->arguments ? " " : "",
           command->arguments ? command->arguments : "", command->details);
    options_print_help(command->options, stdout);
    printf("\nExample:\n  %s\n", command->example);
}

static enum status check_arguments(const struct command *command, const struct strings *arguments,
                                   struct error *err)
{
    if (command->arguments && !arguments->count)
        return fail(err, STATUS_USAGE, "'firn %s' needs %s", command->name, command->arguments);
    if (!command->arguments && arguments->count)
        return fail(err, STATUS_USAGE, "'firn %s' takes options only, but got '%s'", command->name,
                    arguments->items[0]);
    return STATUS_OK;
}

/* `options` may be only partly read. */
static enum log_format log_format_for(const struct command *command, const struct options *options)
{
    const char *name = option_value(options, OPTION_LOG_FORMAT);
    if (!name)
        name = options->settings.monitoring.log_format;
    if (name && !strcmp(name, "json"))
        return LOG_JSON;
    return command == &run_command && !isatty(STDERR_FILENO) ? LOG_TIMED : LOG_PLAIN;
}

static enum status flush_output(struct error *err)
{
    enum status status = STATUS_OK;
    if (fflush(stdout) != 0)
        status = fail_errno(err, "cannot write to standard output");
    else if (ferror(stdout)) /* An earlier write failed, and its errno is gone. */
        status = fail(err, STATUS_FATAL, "cannot write to standard output");
    clearerr(stdout);
    return status;
}

/* Every command that can change a table takes --dry-run. */
static bool changes_table(const struct command *command, const struct options *options)
{
    const enum option *option = command->options;
    while (*option != OPTION_END && *option != OPTION_DRY_RUN)
        option++;
    return *option == OPTION_DRY_RUN && !command->changes_nothing &&
           !option_value(options, OPTION_DRY_RUN) &&
           (command != &offsets_command || option_value(options, OPTION_RESET));
}

/* The exit code of a command that changes a table tells whether it did, because a scheduler repeats
 * a command that fails. So a result or a message that cannot be printed must not fail it. */
static enum status run_change(const struct command *command, const struct options *options,
                              struct error *err)
{
    signal(SIGPIPE, SIG_IGN);
    enum status status = command->run(options, err);
    struct error unprinted = ERROR_INIT;
    if (flush_output(&unprinted) != STATUS_OK && status == STATUS_OK)
        log_warning("%s; 'firn %s' did its work all the same", unprinted.text, command->name);
    return status;
}

static enum status execute(const struct command *command, char **argv, struct error *err)
{
    struct options options = {0};
    log_hold();
    enum status status = options_parse(&options, command->options, argv, err);
    log_use_format(log_format_for(command, &options));
    if (status != STATUS_OK)
        goto out;
    if (option_value(&options, OPTION_HELP)) {
        print_help(command);
        goto out;
    }
    status = check_arguments(command, &options.arguments, err);
    if (status == STATUS_OK)
        status = changes_table(command, &options) ? run_change(command, &options, err)
                                                  : command->run(&options, err);
out:
    if (status == STATUS_USAGE && !err->hint[0])
        error_hint(err, "see 'firn %s --help'", command->name);
    options_release(&options);
    return status;
}

/* `argv` starts at the command's name. */
static enum status dispatch(char **argv, struct error *err)
{
    bool help = !strcmp(*argv, "help") || !strcmp(*argv, "--help") || !strcmp(*argv, "-h");
    if (help && !*++argv) {
        print_overview(stdout);
        return STATUS_OK;
    }
    if (!strcmp(*argv, "--version") || !strcmp(*argv, "version")) {
        puts("firn " FIRN_VERSION);
        return STATUS_OK;
    }
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        if (!strcmp(*argv, commands[i]->name))
            return execute(commands[i], help ? (char *[]){"--help", NULL} : argv + 1, err);
    error_set(err, "there is no command '%s'", *argv);
    error_hint(err, "'firn --help' lists the commands");
    return STATUS_USAGE;
}

/* If descriptor 0, 1 or 2 were left closed, the next file would get its number, and messages would
 * be written into that file. Each is opened in the wrong direction, so using it still fails. The
 * device is /dev/full because `--bad /dev/stdout` opens it anew, and must fail too. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/full", fd ? O_RDONLY : O_WRONLY) != fd)
            _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    stop_init();
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size becomes an ordinary write error. */

    struct error err = ERROR_INIT;
    enum status status = dispatch(argv + 1, &err);
    if (status == STATUS_OK)
        status = flush_output(&err);
    fflush(stdout); /* A result comes before the error that follows it. */
    if (status == STATUS_OK)
        return EXIT_SUCCESS;
    log_failure(LOG_ERROR, &err);
    return status == STATUS_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
