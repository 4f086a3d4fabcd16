#include "base/utf8.h"
#include "loader/sources/files/files.h"
#include "tests/unit/compress.h"
#include "tests/unit/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <uchar.h>
#include <unistd.h>
#include <utime.h>

static void write_file(const char *path, struct view bytes)
{
    FILE *file = fopen(path, "w");
    CHECK(file, "%s", path);
    assert_int_equal(fwrite(bytes.data, 1, bytes.len, file), bytes.len);
    assert_int_equal(fclose(file), 0);
}

/* Appends each event and a newline. */
static enum status drain(struct files *files, struct buf *out, struct error *err)
{
    struct chunk chunk = {0};
    enum status status;
    do {
        status = files_read(files, &chunk, err);
        VEC_EACH (event, &chunk.events) {
            buf_add(out, chunk.bytes.data + event->start, event->len);
            buf_add_char(out, '\n');
        }
    } while (chunk.events.count);
    chunk_release(&chunk);
    return status;
}

static enum status read_input(const char *input, struct buf *out, struct error *err)
{
    struct files *files;
    enum status status = files_open(&input, 1, 1000, (struct retry_policy){0}, &files, err);
    if (status == STATUS_OK)
        status = drain(files, out, err);
    files_close(files);
    return status;
}

static void add_utf16(struct buf *out, const char16_t *text, bool big_endian)
{
    for (; *text; text++) {
        buf_add_char(out, (char)(big_endian ? *text >> 8 : *text));
        buf_add_char(out, (char)(big_endian ? *text : *text >> 8));
    }
}

TEST(every_encoding_and_compression_gives_the_same_events)
{
    enum { UTF8, LITTLE, BIG, CHARSETS, LINES = 20000 };
    for (int form = 0; form < CHARSETS * 2 * 3; form++) {
        int charset = form % CHARSETS, has_bom = form / CHARSETS % 2;
        enum compression compression = form / CHARSETS / 2;
        struct buf want = BUF_INIT, text = BUF_INIT, stored = BUF_INIT, got = BUF_INIT;
        struct error err = ERROR_INIT;
        if (charset == UTF8)
            buf_add_string(&text, has_bom ? UTF8_BOM : "");
        else
            add_utf16(&text, has_bom ? u"\uFEFF" : u"", charset == BIG);
        /* Its odd length puts the surrogate pair across a boundary sooner or later. */
        for (int i = 0; i < LINES; i++) {
            buf_add_string(&want, "café\t€ 😀!!\n");
            if (charset == UTF8)
                buf_add_string(&text, "café\t€ 😀!!\r\n");
            else
                add_utf16(&text, u"café\t€ 😀!!\r\n", charset == BIG);
        }
        if (compression != COMPRESSION_NONE) {
            add_compressed(&stored, compression, view_head(buf_view(&text), 1));
            add_compressed(&stored, compression, view_after(buf_view(&text), 1));
        }
        write_file("events", buf_view(stored.len ? &stored : &text));
        CHECK_OK(read_input("events", &got, &err), &err);
        CHECK(view_equal(buf_view(&got), buf_view(&want)), "form %d", form);
        buf_release(&want);
        buf_release(&text);
        buf_release(&stored);
        buf_release(&got);
    }
}

TEST(broken_utf16_becomes_one_invalid_byte_each)
{
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    write_file("events", VIEW("\xFF\xFEx\0\0\xD8y\0\0\xDCz\0\0\xD8!"));
    CHECK_OK(read_input("events", &got, &err), &err);
    CHECK_BUF(&got, "x\xFFy\xFFz\xFF\xFF\n");
}

TEST(other_formats_and_cut_files_are_named)
{
    const struct {
        struct view bytes;
        const char *says;
    } cases[] = {
        {VIEW("PAR1\x15\x04"), "it is a Parquet file"},
        {VIEW("PK\3\4\x14"), "it is a zip archive"},
        {VIEW("BZh91AY&SY"), "it is bzip2 data"},
        {VIEW("\3757zXZ\0\0"), "it is xz data"},
        {VIEW("\xFF\xFE\0\0{\0\0\0"), "it is UTF-32 text"},
        {VIEW("\x1F\x8B\x08"), "the gzip data is cut short"},
        {VIEW("\x28\xB5\x2F\xFD"), "the zstd data is cut short"},
    };
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        write_file("other", cases[i].bytes);
        assert_int_equal(read_input("other", &got, &err), STATUS_FATAL);
        CHECK_CONTAINS(err.text, "cannot read 'other'");
        CHECK_CONTAINS(err.text, cases[i].says);
    }
    write_file("other", VIEW("PAR1\tweb"));
    CHECK_OK(read_input("other", &got, &err), &err);
    CHECK_BUF(&got, "PAR1\tweb\n");
}

TEST(patterns_keep_a_listing_out_of_other_folders)
{
    assert_false(mkdir("narrow", 0700) || mkdir("narrow/a1", 0700) || mkdir("narrow/a1/x", 0700) ||
                 mkdir("narrow/b", 0700) || mkdir("narrow/c", 0700));
    assert_false(symlink("nowhere", "narrow/c/broken") || symlink("nowhere", "narrow/b/broken"));
    static const char *const paths[] = {"narrow/a1/x/f", "narrow/a2", "narrow/b/1.gz",
                                        "narrow/b/1.txt"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        write_file(paths[i], VIEW(""));

    struct listing listing = {0};
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    const char *patterns[] = {"a[0-9]", "b/*.gz", "a2*", "a2/below"};
    CHECK_OK(listing_add_matching(&listing, "narrow", patterns, ARRAY_LEN(patterns), &err), &err);
    VEC_EACH (file, &listing)
        buf_printf(&got, "%s ", file->name);
    CHECK_BUF(&got, "a1/x/f a2 b/1.gz ");
    listing_release(&listing);
}

TEST(folders_are_read_in_order_and_once)
{
    assert_false(mkdir("top", 0700) || mkdir("top/b", 0700) || mkdir("top/_failed", 0700));
    assert_false(symlink("..", "top/b/up") || symlink("b", "top/link"));
    static const char *const paths[] = {"top/c", "top/b/x", "top/a", "top/.a.crc", "top/_failed/x"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        write_file(paths[i], view_of(paths[i]));
    write_file("top/empty", VIEW(""));

    struct files *files;
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    CHECK_OK(files_open((const char *[]){"top/", "top/.a.crc"}, 2, 1000, (struct retry_policy){0},
                        &files, &err),
             &err);
    for (int pass = 0; pass < 2; pass++) {
        assert_true(files_progress(files).bytes == 0 && files_progress(files).total_bytes == 27);
        CHECK_OK(drain(files, &got, &err), &err);
        CHECK_BUF(&got, "top/a\ntop/b/x\ntop/c\ntop/.a.crc\n");
        assert_true(files_progress(files).bytes == 27 && files_progress(files).events == 4);
        assert_true(files_rewind(files));
    }
    files_close(files);

    assert_int_equal(files_open((const char *[]){"top", "gone"}, 2, 1000, (struct retry_policy){0},
                                &files, &err),
                     STATUS_SETUP);
    CHECK_CONTAINS(err.text, "'gone': No such file");
}

static void fill_with_lines(const char *path, const char *mode, char letter, int count)
{
    FILE *file = fopen(path, mode);
    CHECK(file, "%s", path);
    for (int i = 0; i < count; i++)
        fprintf(file, "%c%098d\n", letter, i);
    assert_int_equal(fclose(file), 0);
}

TEST(a_file_may_grow_while_it_is_read_but_not_change_otherwise)
{
    enum { LINES = 10000 };
    static const struct {
        const char *mode;
        int lines;
        const char *says;
    } cases[] = {
        {"a", 5, NULL},
        {"w", 0, "it was cut short"},
        {"w", LINES - 1, "it was cut short"},
        {"r+", LINES, "it was rewritten"},
        {"w", 2 * LINES, "it was rewritten"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct files *files;
        struct chunk first = {0};
        struct buf rest = BUF_INIT;
        struct error err = ERROR_INIT;
        fill_with_lines("log", "w", 'a', LINES);
        assert_false(utime("log", &(struct utimbuf){1, 1}));
        CHECK_OK(
            files_open((const char *[]){"log"}, 1, 1000, (struct retry_policy){0}, &files, &err),
            &err);
        CHECK_OK(files_read(files, &first, &err), &err);
        fill_with_lines("log", cases[i].mode, 'b', cases[i].lines);
        assert_int_equal(drain(files, &rest, &err), cases[i].says ? STATUS_CONFLICT : STATUS_OK);
        if (cases[i].says)
            CHECK_CONTAINS(err.text, cases[i].says);
        else
            assert_int_equal(first.events.count + rest.len / 100, LINES + cases[i].lines);
        files_close(files);
        chunk_release(&first);
        buf_release(&rest);
    }
}

TEST(a_second_reading_refuses_a_file_that_was_replaced)
{
    struct files *files;
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    write_file("day", VIEW("old\n"));
    CHECK_OK(files_open((const char *[]){"day"}, 1, 1000, (struct retry_policy){0}, &files, &err),
             &err);
    CHECK_OK(drain(files, &got, &err), &err);
    write_file("next", VIEW("another\n"));
    assert_false(rename("next", "day"));
    assert_true(files_rewind(files));
    assert_int_equal(drain(files, &got, &err), STATUS_CONFLICT);
    CHECK_CONTAINS(err.text, "cannot read 'day': it was replaced");
    CHECK_BUF(&got, "old\n");
    files_close(files);
}

TEST(a_pipe_is_read_once)
{
    int ends[2];
    assert_false(pipe(ends) || write(ends[1], "a\nb", 3) != 3 || close(ends[1]));
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);

    struct files *files;
    struct buf got = BUF_INIT;
    struct error err = ERROR_INIT;
    CHECK_OK(files_open((const char *[]){"-"}, 1, 1000, (struct retry_policy){0}, &files, &err),
             &err);
    CHECK_OK(drain(files, &got, &err), &err);
    CHECK_BUF(&got, "a\nb\n");
    assert_true(files_progress(files).bytes == 3 && files_progress(files).total_bytes == 0);
    assert_false(files_rewind(files));
    files_close(files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_and_compression_gives_the_same_events),
        cmocka_unit_test(broken_utf16_becomes_one_invalid_byte_each),
        cmocka_unit_test(other_formats_and_cut_files_are_named),
        cmocka_unit_test(patterns_keep_a_listing_out_of_other_folders),
        cmocka_unit_test(folders_are_read_in_order_and_once),
        cmocka_unit_test(a_file_may_grow_while_it_is_read_but_not_change_otherwise),
        cmocka_unit_test(a_second_reading_refuses_a_file_that_was_replaced),
        cmocka_unit_test(a_pipe_is_read_once),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
