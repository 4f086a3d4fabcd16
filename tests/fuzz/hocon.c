/* Whatever the HOCON reader accepts is JSON when it is written out. */
#include "formats/hocon/hocon.h"
#include "base/json_doc.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memmem(data, size, "include", strlen("include")))
        return 0; /* It would read this machine's files. */
    struct arena arena = ARENA_INIT;
    struct hocon_reader reader = {.arena = &arena};
    const struct hocon_value *value;
    struct buf json = BUF_INIT;
    struct error err;
    struct doc doc;
    if (hocon_read_value(&reader, (struct view){(const char *)data, size}, "input", &value, &err) ==
            STATUS_OK &&
        value) {
        buf_add_hocon_json(&json, value);
        REQUIRE(doc_parse(&arena, buf_view(&json), &doc, &err) == STATUS_OK ||
                json.len > DOC_MAX_BYTES || strstr(err.text, "nested"));
    }
    buf_release(&json);
    arena_release(&arena);
    return 0;
}
