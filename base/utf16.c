#include "base/utf16.h"

#include "base/log.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

enum { UNIT_BYTES = 2 };

enum charset charset_of_bom(struct view text)
{
    if (view_starts(text, VIEW("\xFF\xFE")))
        return CHARSET_UTF16_LE;
    return view_starts(text, VIEW("\xFE\xFF")) ? CHARSET_UTF16_BE : CHARSET_UTF8;
}

size_t buf_add_utf16(struct buf *out, struct view text, enum charset charset, bool last,
                     const char *replacement)
{
    iconv_t converter = iconv_open("UTF-8", charset == CHARSET_UTF16_LE ? "UTF-16LE" : "UTF-16BE");
    if ((intptr_t)converter == -1) {
        log_failure(LOG_ERROR,
                    &(struct error){"the C library cannot convert from UTF-16",
                                    "install its gconv modules, or save the file as UTF-8"});
        _Exit(EXIT_FAILURE);
    }
    char *from = (char *)text.data;
    size_t left = text.len;
    while (left) {
        size_t room = 2 * left;
        char *to = buf_reserve(out, room);
        bool is_cut = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EINVAL;
        out->len = (size_t)(to - out->data);
        if (!left || (is_cut && !last))
            break;
        size_t broken = MIN(left, UNIT_BYTES);
        buf_add_string(out, replacement);
        from += broken;
        left -= broken;
    }
    iconv_close(converter);
    return text.len - left;
}
