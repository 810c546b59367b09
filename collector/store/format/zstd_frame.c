#include "collector/store/format/zstd_frame.h"

#include <pthread.h>

#include "common/base/varint.h"

enum { MAX_PLAIN_BYTES = 1 << 30 };

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): set once, and pthread_once takes no context. */
static pthread_key_t unpacker_key;
static bool has_unpacker_key;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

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

static void free_unpacker(void *unpacker)
{
    ZSTD_freeDCtx(unpacker);
}

static void make_unpacker_key(void)
{
    has_unpacker_key = pthread_key_create(&unpacker_key, free_unpacker) == 0;
}

/* Each thread keeps one, as making it asks the processor for its features: slow in a virtual machine. NULL without
 * memory. */
static ZSTD_DCtx *own_unpacker(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_unpacker_key);
    if (!has_unpacker_key)
        return NULL;
    ZSTD_DCtx *unpacker = pthread_getspecific(unpacker_key);
    if (!unpacker && pthread_setspecific(unpacker_key, unpacker = ZSTD_createDCtx()) != 0) {
        ZSTD_freeDCtx(unpacker);
        return NULL;
    }
    return unpacker;
}

bool zstd_frame_take(struct tm_slice *rest, struct tm_buffer *plain)
{
    tm_buffer_clear(plain);
    ZSTD_DCtx *context = own_unpacker();
    if (!context) {
        plain->failed = true;
        return false;
    }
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
