#include "warehouse/iceberg/metadata_text.h"

#include "base/alloc.h"
#include "base/decompress.h"
#include "formats/avro/codec.h"
#include "warehouse/iceberg/folded.h"

#include <isa-l/crc.h>

enum { STEP_BYTES = 1 << 20, MAX_TEXT_BYTES = 1 << 30 };

static enum status expand(struct view stored, struct buf *out, struct error *err)
{
    struct decompressor *gzip = decompressor_new(COMPRESSION_GZIP);
    enum status status;
    size_t full;
    do {
        full = out->len + STEP_BYTES;
        status = full > MAX_TEXT_BYTES
                     ? fail(err, STATUS_FATAL, "the metadata expands past 1 GB when decompressed")
                     : decompressor_run(gzip, &stored, out, STEP_BYTES, err);
    } while (status == STATUS_OK && out->len == full);
    if (status == STATUS_OK)
        status = decompressor_finish(gzip, err);
    decompressor_free(gzip);
    return status;
}

enum status metadata_text_parse(struct view stored, json_t **out, struct error *err)
{
    struct buf plain = BUF_INIT;
    bool is_gzipped = compression_of(stored) == COMPRESSION_GZIP;
    enum status status = is_gzipped ? expand(stored, &plain, err) : STATUS_OK;
    struct view text = is_gzipped ? buf_view(&plain) : stored;
    json_error_t problem;
    /* Only jansson says where and why a text is malformed. */
    if (status == STATUS_OK && !(*out = folded_parse(text)) &&
        !(*out = json_loadb(text.data, text.len, 0, &problem)))
        status = fail(err, STATUS_FATAL, "line %d, column %d: %s", problem.line, problem.column,
                      problem.text);
    buf_release(&plain);
    return status;
}

struct printer {
    struct buf *out; /* NULL to only count. */
    size_t len;
};

static int print_piece(const char *piece, size_t len, void *context)
{
    struct printer *printer = context;
    printer->len += len;
    if (printer->out)
        buf_add(printer->out, piece, len);
    return 0;
}

static void print_value(struct printer *printer, const json_t *value)
{
    struct view text = folded_text(value);
    if (text.data) {
        print_piece(text.data, text.len, printer);
    } else if (json_array_size(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            print_piece(i ? "," : "[", 1, printer);
            print_value(printer, json_array_get(value, i));
        }
        print_piece("]", 1, printer);
    } else if (json_dump_callback(value, print_piece, printer, JSON_COMPACT | JSON_ENCODE_ANY)) {
        xcheck(NULL);
    }
}

static void print_metadata(struct printer *printer, const json_t *metadata)
{
    const char *key, *separator = "{";
    json_t *value;
    json_object_foreach ((json_t *)metadata, key, value) {
        json_t *name = json_string(key);
        print_piece(separator, 1, printer);
        print_value(printer, name);
        print_piece(":", 1, printer);
        print_value(printer, value);
        json_decref(name);
        separator = ",";
    }
    print_piece("}", 1, printer);
}

int64_t metadata_text_size(const json_t *value)
{
    struct printer counter = {0};
    (folded_text(value).data ? print_value : print_metadata)(&counter, value);
    return (int64_t)counter.len;
}

static void add_gzipped(struct buf *out, struct view plain)
{
    uint32_t trailer[] = {crc32_gzip_refl(0, (const unsigned char *)plain.data, plain.len),
                          (uint32_t)plain.len};
    buf_add_view(out, VIEW("\x1F\x8B\x08\0\0\0\0\0\0\xFF"));
    block_compress(BLOCK_DEFLATE, plain, out);
    buf_add(out, trailer, sizeof trailer);
}

void metadata_text_write(const json_t *metadata, bool gzipped, struct buf *out)
{
    struct buf plain = BUF_INIT;
    print_metadata(&(struct printer){.out = gzipped ? &plain : out}, metadata);
    if (gzipped)
        add_gzipped(out, buf_view(&plain));
    buf_release(&plain);
}
