#include "reporter/delivery/record.h"

#include <endian.h>
#include <libdeflate.h>

#define MAGIC "TMSP"

enum { VERSION = 2 };

struct frame {
    char magic[4];
    uint32_t version, length, crc;
};

struct record_header record_header_for(struct record_clock clock, struct tm_slice body)
{
    const uint64_t numbers[] = {htole64((uint64_t)clock.unchecked_base_ms), htole64(clock.boot)};
    uint32_t crc = libdeflate_crc32(0, numbers, sizeof numbers);
    struct frame frame = {MAGIC, htole32(VERSION), htole32((uint32_t)(sizeof numbers + body.len)),
                          htole32(body.len ? libdeflate_crc32(crc, body.ptr, body.len) : crc)};
    struct record_header header;
    memcpy(header.bytes, &frame, sizeof frame);
    memcpy(header.bytes + sizeof frame, numbers, sizeof numbers);
    return header;
}

static bool take_bytes(struct tm_slice *rest, void *out, size_t count)
{
    if (rest->len < count)
        return false;
    memcpy(out, tm_slice_take(rest, count).ptr, count);
    return true;
}

enum tm_status record_open(struct tm_slice file, struct record_clock *clock, struct tm_slice *body,
                           struct tm_error *err)
{
    struct frame frame;
    if (!take_bytes(&file, &frame, sizeof frame) || memcmp(frame.magic, MAGIC, sizeof frame.magic) != 0)
        return tm_fail(err, TM_CORRUPT, "it has no header");
    if (le32toh(frame.version) != VERSION)
        return tm_fail(err, TM_UNSUPPORTED, "it is not in version %d of the format", VERSION);
    uint64_t numbers[2] = {0};
    if (le32toh(frame.length) != file.len || le32toh(frame.crc) != libdeflate_crc32(0, file.ptr, file.len) ||
        !take_bytes(&file, numbers, sizeof numbers))
        return tm_fail(err, TM_CORRUPT, "it is cut short or damaged");
    *clock = (struct record_clock){(int64_t)le64toh(numbers[0]), le64toh(numbers[1])};
    *body = file;
    return TM_OK;
}
