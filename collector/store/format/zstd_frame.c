#include "collector/store/format/zstd_frame.h"

#include "common/base/varint.h"

enum { MAX_PLAIN_BYTES = 1 << 30 };

void zstd_frame_put(ZSTD_CCtx *context, struct tm_slice plain, int level, struct tm_buffer *out)
{
    size_t bound = ZSTD_compressBound(plain.len);
    char *start = tm_buffer_reserve(out, TM_VARINT_MAX_BYTES + bound);
    if (!start)
        return;
    char *frame = start + TM_VARINT_MAX_BYTES;
    size_t length = ZSTD_compressCCtx(context, frame, bound, plain.ptr, plain.len, level);
    if (ZSTD_isError(length) || plain.len > MAX_PLAIN_BYTES) {
        out->failed = true;
        return;
    }
    char *after_length = tm_varint_put(start, length);
    memmove(after_length, frame, length);
    out->len += (size_t)(after_length - start) + length;
}

bool zstd_frame_take(ZSTD_DCtx *context, struct tm_slice *rest, struct tm_buffer *plain)
{
    tm_buffer_clear(plain);
    struct tm_slice frame;
    if (!tm_slice_take_sized(rest, &frame))
        return false;
    unsigned long long length = ZSTD_getFrameContentSize(frame.ptr, frame.len);
    if (length > MAX_PLAIN_BYTES || !tm_buffer_reserve(plain, length))
        return false;
    if (ZSTD_decompressDCtx(context, plain->data, length, frame.ptr, frame.len) != length)
        return false;
    plain->len = length;
    return true;
}
