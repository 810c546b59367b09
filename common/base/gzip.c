#include "common/base/gzip.h"

#include <libdeflate.h>

enum {
    FASTEST_LEVEL = 1,
    MAX_DEFLATE_RATIO = 1032,
    MIN_ROOM_BYTES = 4096,
};

enum tm_status tm_gzip(struct tm_slice plain, struct tm_buffer *out, struct tm_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    if (!compressor)
        return tm_fail_memory(err);

    size_t bound = libdeflate_gzip_compress_bound(compressor, plain.len);
    char *room = tm_buffer_reserve(out, bound);
    if (room)
        out->len += libdeflate_gzip_compress(compressor, plain.ptr, plain.len, room, bound);
    libdeflate_free_compressor(compressor);
    return room ? TM_OK : tm_fail_memory(err);
}

/* The last four bytes give the last member's size. That is right for nearly every body, but it is only a claim. */
static size_t claimed_size(struct tm_slice packed)
{
    uint64_t claimed = 0;
    for (size_t i = 1; i <= 4 && i <= packed.len; i++)
        claimed = claimed << 8 | (unsigned char)packed.ptr[packed.len - i];
    return (size_t)TM_MIN(claimed, (uint64_t)packed.len * MAX_DEFLATE_RATIO);
}

/* libdeflate cannot resume, so a member that does not fit starts again with more room. */
static enum tm_status inflate_member(struct libdeflate_decompressor *decompressor, struct tm_slice *packed,
                                     size_t room_bytes, size_t max_bytes, struct tm_buffer *out)
{
    for (;; room_bytes = room_bytes > max_bytes / 4 ? max_bytes : room_bytes * 4) {
        room_bytes = TM_MIN(TM_MAX(room_bytes, (size_t)MIN_ROOM_BYTES), max_bytes);
        char *room = tm_buffer_reserve(out, room_bytes);
        if (!room)
            return TM_NO_MEMORY;

        size_t read = 0;
        size_t written = 0;
        enum libdeflate_result result =
            libdeflate_gzip_decompress_ex(decompressor, packed->ptr, packed->len, room, room_bytes, &read, &written);
        if (result == LIBDEFLATE_SUCCESS) {
            tm_slice_take(packed, read);
            out->len += written;
            return TM_OK;
        }
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE)
            return TM_INVALID;
        if (room_bytes == max_bytes)
            return TM_LIMIT;
    }
}

enum tm_status tm_gunzip(struct tm_slice packed, size_t max_bytes, struct tm_buffer *out, struct tm_error *err)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return tm_fail_memory(err);

    size_t start = out->len;
    enum tm_status status = inflate_member(decompressor, &packed, claimed_size(packed), max_bytes, out);
    /* The members of one body are mostly of a size. */
    for (size_t members = 1; status == TM_OK && packed.len; members++) {
        size_t done = out->len - start;
        status = inflate_member(decompressor, &packed, done / members * 2, max_bytes - done, out);
    }
    libdeflate_free_decompressor(decompressor);
    if (status == TM_OK)
        return TM_OK;

    out->len = start;
    if (status == TM_LIMIT)
        return tm_fail(err, TM_LIMIT, "the gzip data inflates to more than the limit of %zu bytes", max_bytes);
    if (status == TM_INVALID)
        return tm_fail(err, TM_INVALID, "the data is not gzip, or is damaged or cut short");
    return tm_fail_memory(err);
}
