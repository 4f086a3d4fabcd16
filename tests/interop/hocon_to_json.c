/* Prints a line for each file: its JSON, or "error: " and why Firn refuses it. */
#include "formats/hocon/hocon.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct buf json = BUF_INIT;
        struct error err = ERROR_INIT;
        if (hocon_file_to_json(argv[i], &json, &err) == STATUS_OK)
            puts(buf_string(&json));
        else
            printf("error: %.*s\n", (int)strcspn(err.text, "\n"), err.text);
        buf_release(&json);
    }
    return 0;
}
