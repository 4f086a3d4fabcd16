/* Three layers, each reading from the one before: stored bytes, plain bytes, text. A layer that a
 * file does not need passes the caller's buffer on, so that plain UTF-8 is never copied. */
#include "loader/sources/files/decoding.h"

#include "base/alloc.h"
#include "base/decompress.h"
#include "base/utf16.h"
#include "base/utf8.h"
#include "base/view.h"

/* One in nine bytes of compressed data is a control character. */
enum { MIN_BYTES_PER_CONTROL = 32 };

/* Hadoop's codecs write no magic number. Their blocks begin with two big-endian lengths, plain and
 * compressed, which by default are at most about 256 kB. */
static bool is_hadoop_block(struct view start)
{
    const unsigned char *at = (const unsigned char *)start.data;
    return start.len > 8 && !at[0] && at[1] <= 8 && (at[1] | at[2] | at[3]) && !at[4] && at[5] <= 8;
}

/* No TSV line begins like one of these. */
/* The name of a format that is easily given by mistake, such as "bzip2 data"; or NULL. */
static const char *foreign_format(struct view start)
{
    const struct {
        const char *name;
        size_t offset;
        struct view magic;
    } formats[] = {
        {"a Parquet file", 0, VIEW("PAR1\x15")},
        {"an Avro file", 0, VIEW("Obj\x01")},
        {"a Hadoop sequence file", 0, VIEW("SEQ\x06")},
        {"a PDF file", 0, VIEW("%PDF-1.")},
        {"a zip archive", 0, VIEW("PK\x03\x04")},
        {"a tar archive", 257, VIEW("ustar\0")},
        {"a tar archive", 257, VIEW("ustar  \0")},
        {"bzip2 data", 4, VIEW("1AY&SY")},
        {"xz data", 0, VIEW("\3757zXZ\0")},
        {"LZ4 data", 0, VIEW("\x04\x22\x4D\x18")},
        {"LZO data", 0, VIEW("\x89LZO\0")},
        {"Snappy data", 0, VIEW("\xFF\x06\0\0sNaPpY")},
        {"Snappy data", 0, VIEW("\x82SNAPPY\0")},
        {"UTF-32 text", 0, VIEW("\xFF\xFE\0\0")},
        {"UTF-32 text", 0, VIEW("\0\0\xFE\xFF")},
    };
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        if (view_starts(view_after(start, MIN(formats[i].offset, start.len)), formats[i].magic))
            return formats[i].name;
    if (is_hadoop_block(start))
        return "compressed with Hadoop's Snappy, LZ4 or LZO";
    return compression_of(start) == COMPRESSION_NONE ? NULL : "compressed twice";
}

struct census {
    size_t controls;
    bool has_impossible; /* A NUL or invalid UTF-8. */
    bool has_event;
};

/* A line is taken for an event if it begins like a JSON object, or with three clean fields. */
static void count_line(struct census *census, struct view line)
{
    struct view text = view_trim(line);
    view_skip(&text, VIEW(UTF8_BOM));
    view_skip(&text, VIEW("["));
    census->has_event |= view_starts(text, VIEW("{\""));
    size_t tabs = 0;
    for (bool is_clean = true; line.len;) {
        int32_t code;
        line = view_after(line, utf8_decode(line, &code));
        bool is_control = code >= 0 && code < ' ' && code != '\t' && code != '\r';
        census->controls += is_control;
        census->has_impossible |= code <= 0;
        is_clean &= code > 0 && !is_control;
        tabs += is_clean && code == '\t';
    }
    census->has_event |= tabs >= 3;
}

/* Whether the start of a file, which should be UTF-8, is plainly binary data. Control characters
 * and invalid bytes within events do not make it so. */
static bool is_binary(struct view start)
{
    struct census census = {0};
    for (struct view rest = start, line; view_split(&rest, '\n', &line);)
        count_line(&census, line);
    return !census.has_event && census.has_impossible &&
           census.controls * MIN_BYTES_PER_CONTROL > start.len;
}

enum { SAMPLE_BYTES = 4096, CHARSET_SAMPLE_BYTES = 512, BLOCK_BYTES = 64 * 1024 };
#define NEVER_IN_UTF8 "\xFF"

struct decoding {
    stored_reader *read;
    void *context;
    bool at_end; /* A terminal would wait for more if it were asked again. */

    struct decompressor *decompressor; /* Or NULL. */
    struct buf stored;
    struct view unread; /* Of `stored`. */

    enum charset charset;
    struct buf plain; /* Read ahead, and not yet handed on as text. */
};

static enum status read_stored(struct decoding *decoding, struct buf *out, size_t wanted,
                               struct error *err)
{
    if (decoding->at_end)
        return STATUS_OK;
    size_t before = out->len;
    enum status status = decoding->read(decoding->context, out, wanted, err);
    decoding->at_end = out->len - before < wanted;
    return status;
}

static enum status read_plain(struct decoding *decoding, struct buf *out, size_t wanted,
                              struct error *err)
{
    struct decompressor *decompressor = decoding->decompressor;
    if (!decompressor)
        return read_stored(decoding, out, wanted, err);

    for (size_t goal = out->len + wanted;;) {
        enum status status =
            decompressor_run(decompressor, &decoding->unread, out, goal - out->len, err);
        if (status == STATUS_OK && out->len < goal && decoding->at_end)
            status = decompressor_finish(decompressor, err);
        if (status != STATUS_OK)
            error_hint(err, "replace the file with a whole copy, or leave it out");
        if (status != STATUS_OK || out->len == goal || decoding->at_end)
            return status;

        decoding->stored.len = 0;
        status = read_stored(decoding, &decoding->stored, BLOCK_BYTES, err);
        decoding->unread = buf_view(&decoding->stored);
        if (status != STATUS_OK)
            return status;
    }
}

/* Unless these are the `last` bytes, it leaves those that may be part of a character. */
static void convert_utf16(struct decoding *decoding, bool last, struct buf *out)
{
    struct buf *plain = &decoding->plain;
    size_t done = buf_add_utf16(out, buf_view(plain), decoding->charset, last, NEVER_IN_UTF8);
    plain->len -= done;
    if (plain->len)
        memmove(plain->data, plain->data + done, plain->len);
}

enum status decoding_read(struct decoding *decoding, struct buf *out, size_t wanted,
                          struct error *err)
{
    struct buf *plain = &decoding->plain;
    size_t goal = out->len + wanted;
    if (decoding->charset == CHARSET_UTF8) {
        buf_add_view(out, buf_view(plain));
        plain->len = 0;
        return read_plain(decoding, out, goal - MIN(goal, out->len), err);
    }
    for (bool last = false; out->len < goal && !last;) {
        size_t full = plain->len + BLOCK_BYTES;
        enum status status = read_plain(decoding, plain, BLOCK_BYTES, err);
        if (status != STATUS_OK)
            return status;
        last = plain->len < full;
        convert_utf16(decoding, last, out);
    }
    return STATUS_OK;
}

static enum charset charset_of(struct view sample)
{
    enum charset marked = charset_of_bom(sample);
    if (marked != CHARSET_UTF8)
        return marked;
    /* Much of any event is ASCII, which UTF-16 pairs with a zero. */
    size_t little = 0, big = 0;
    for (size_t i = 0; i + 1 < sample.len; i += 2) {
        little += sample.data[i] && !sample.data[i + 1];
        big += !sample.data[i] && sample.data[i + 1];
    }
    if (MAX(little, big) <= sample.len / 16 + MIN(little, big))
        return CHARSET_UTF8;
    return little > big ? CHARSET_UTF16_LE : CHARSET_UTF16_BE;
}

/* Binary data with many zeros can pass for UTF-16, so it is judged after the conversion. */
static bool starts_as_binary(const struct decoding *decoding)
{
    if (decoding->charset == CHARSET_UTF8)
        return is_binary(buf_view(&decoding->plain));
    struct buf text = BUF_INIT;
    buf_add_utf16(&text, buf_view(&decoding->plain), decoding->charset, false, NEVER_IN_UTF8);
    bool binary = is_binary(buf_view(&text));
    buf_release(&text);
    return binary;
}

static enum status detect_format(struct decoding *decoding, struct error *err)
{
    enum status status = read_stored(decoding, &decoding->plain, SAMPLE_BYTES, err);
    enum compression compression = compression_of(buf_view(&decoding->plain));
    if (status == STATUS_OK && compression != COMPRESSION_NONE) {
        decoding->decompressor = decompressor_new(compression);
        decoding->stored = decoding->plain;
        decoding->unread = buf_view(&decoding->stored);
        decoding->plain = BUF_INIT;
        status = read_plain(decoding, &decoding->plain, SAMPLE_BYTES, err);
    }
    if (status != STATUS_OK)
        return status;

    decoding->charset = charset_of(view_head(buf_view(&decoding->plain), CHARSET_SAMPLE_BYTES));
    const char *foreign = foreign_format(buf_view(&decoding->plain));
    if (!foreign && starts_as_binary(decoding))
        foreign = "binary data, not text";
    if (!foreign)
        return STATUS_OK;
    error_set(err, "it is %s", foreign);
    error_hint(err, "events are TSV or JSON, plain or in gzip or zstd: unpack or convert the file, "
                    "or leave it out");
    return STATUS_FATAL;
}

enum status decoding_open(stored_reader *read, void *context, struct decoding **out,
                          struct error *err)
{
    *out = xcalloc(1, sizeof **out);
    (*out)->read = read;
    (*out)->context = context;
    enum status status = detect_format(*out, err);
    if (status != STATUS_OK) {
        decoding_close(*out);
        *out = NULL;
    }
    return status;
}

size_t decoding_held_bytes(const struct decoding *decoding)
{
    return decoding->stored.capacity + decoding->plain.capacity +
           (decoding->decompressor ? decompressor_held_bytes(decoding->decompressor) : 0);
}

void decoding_close(struct decoding *decoding)
{
    if (!decoding)
        return;
    decompressor_free(decoding->decompressor);
    buf_release(&decoding->stored);
    buf_release(&decoding->plain);
    free(decoding);
}
