/* The archive's bin/firn. It starts the program through the dynamic loader that lies in lib/firn,
 * so that the program runs on the bundled C library, however old the system's is. The loader is
 * told where the libraries are by its arguments: child processes would inherit LD_LIBRARY_PATH.
 * This file is linked statically, with: gcc -static -o firn launcher.c */
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    /* Unlike /proc/self/exe, this name is there in a root without /proc. */
    const char *name = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    char self[PATH_MAX];
    if (!realpath(name, self))
        err(EXIT_FAILURE, "cannot find '%s'", name);
    const char *prefix = dirname(dirname(self));

    /* The loader is the file named firn, because ps and top name the process after it. */
    char loader[2 * PATH_MAX];
    char program[2 * PATH_MAX];
    snprintf(loader, sizeof loader, "%s/lib/firn/firn", prefix);
    snprintf(program, sizeof program, "%s/lib/firn/program", prefix);

    char *first[] = {argv[0], "--library-path", "$ORIGIN", "--preload", "relocate.so", program};
    char **words = calloc(1, sizeof first + (size_t)argc * sizeof *argv);
    if (words) {
        memcpy(words, first, sizeof first);
        memcpy(words + sizeof first / sizeof *first, argv + 1, (size_t)(argc - 1) * sizeof *argv);
        execv(loader, words);
    }
    err(EXIT_FAILURE, "cannot run '%s' (keep bin/ and lib/ together, and link to bin/firn)",
        loader);
}
