#include "loader/sources/files/foreign.h"

#include "base/decompress.h"
#include "base/utf8.h"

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
const char *foreign_format(struct view start)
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

bool is_binary(struct view start)
{
    struct census census = {0};
    for (struct view rest = start, line; view_split(&rest, '\n', &line);)
        count_line(&census, line);
    return !census.has_event && census.has_impossible &&
           census.controls * MIN_BYTES_PER_CONTROL > start.len;
}
