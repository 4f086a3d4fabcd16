#include "base/output.h"

#include "base/alloc.h"
#include "base/utf8.h"

#include <stdarg.h>

void output_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

void output_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);

    struct buf line = BUF_INIT;
    utf8_add_printable(&line, view_of(text));
    puts(buf_string(&line));
    buf_release(&line);
    free(text);
}

json_t *json_repaired(const char *text)
{
    struct buf valid = BUF_INIT;
    utf8_add_repaired(&valid, view_of(text));
    json_t *string = json_string(buf_string(&valid));
    buf_release(&valid);
    return string;
}
