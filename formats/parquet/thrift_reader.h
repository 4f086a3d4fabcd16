/* Reading Thrift's compact protocol from bytes that may be corrupt.
 *
 * Errors stick: after the first, `failed` is set, every value is zero and every loop ends.
 *
 *     for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
 *         if (member.id == 1)
 *             size = thrift_read_integer(reader, member.type);
 *         else
 *             thrift_skip(reader, member.type);
 */
#ifndef FORMATS_PARQUET_THRIFT_READER_H
#define FORMATS_PARQUET_THRIFT_READER_H
#include "base/varint.h"
#include "formats/parquet/format.h"

struct thrift_reader {
    struct view rest;
    bool failed;
};

struct thrift_member {
    int16_t id;
    enum thrift_type type; /* For a boolean, the type is also the value. */
};

/* Returns `condition`, and fails the reader if it is false. */
bool thrift_require(struct thrift_reader *reader, bool condition);
/* Moves to a struct's next member; false at its end. */
bool thrift_next_member(struct thrift_reader *reader, struct thrift_member *member);

/* Each fails unless `type`, which the member declared, is the type that the function reads. */
int64_t thrift_read_integer(struct thrift_reader *reader, enum thrift_type type);
/* An i32 that is not negative. */
int32_t thrift_read_count(struct thrift_reader *reader, enum thrift_type type);
struct view thrift_read_binary(struct thrift_reader *reader, enum thrift_type type);
/* The length of a list of structs, which is at most the number of bytes left. */
size_t thrift_read_structs(struct thrift_reader *reader, enum thrift_type type);
void thrift_skip(struct thrift_reader *reader, enum thrift_type type);
#endif
