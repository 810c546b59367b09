#include "reporter/delivery/record.h"

#include <endian.h>
#include <libdeflate.h>

enum { VERSION = 1, MAGIC_BYTES = 4, MAGIC_AND_VERSION_BYTES = 8 };

struct record_header record_header_for(struct tm_slice body)
{
    struct record_header header = {"TMSP"};
    const uint32_t numbers[] = {htole32(VERSION), htole32((uint32_t)body.len),
                                htole32(libdeflate_crc32(0, body.ptr, body.len))};
    memcpy(header.bytes + MAGIC_BYTES, numbers, sizeof numbers);
    return header;
}

enum tm_status record_open(struct tm_slice file, struct tm_slice *body, struct tm_error *err)
{
    struct tm_slice found = tm_slice_take(&file, sizeof(struct record_header));
    struct record_header expected = record_header_for(file);
    if (found.len < sizeof expected || memcmp(found.ptr, expected.bytes, MAGIC_BYTES) != 0)
        return tm_fail(err, TM_CORRUPT, "it has no header");
    if (memcmp(found.ptr, expected.bytes, MAGIC_AND_VERSION_BYTES) != 0)
        return tm_fail(err, TM_UNSUPPORTED, "it is not in version %d of the format", VERSION);
    if (memcmp(found.ptr, expected.bytes, sizeof expected) != 0)
        return tm_fail(err, TM_CORRUPT, "it is cut short or damaged");
    *body = file;
    return TM_OK;
}
