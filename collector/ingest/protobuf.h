/* protobuf.h: the wire format of protocol buffers, as far as remote write needs it. */
#pragma once

#include "common/base/varint.h"

enum protobuf_wire { PROTOBUF_VARINT = 0, PROTOBUF_FIXED64 = 1, PROTOBUF_BYTES = 2, PROTOBUF_FIXED32 = 5 };

#define PROTOBUF_TAG(number, wire) ((number) << 3 | (wire))

struct protobuf_field {
    uint64_t tag;
    uint64_t number;       /* of a varint */
    struct tm_slice bytes; /* of the other kinds */
};

bool protobuf_take_any(struct tm_slice *rest, struct protobuf_field *field);

/* Takes the next field. False if it is malformed or cut short. */
static inline bool protobuf_take(struct tm_slice *rest, struct protobuf_field *field)
{
    /* Nearly every field is a short message, with one byte each for its tag and its length. */
    const unsigned char *head = (const unsigned char *)rest->ptr;
    if (rest->len >= 2 && (head[0] & 0x87) == PROTOBUF_BYTES && head[0] >= 8 && head[1] < 0x80 &&
        head[1] <= rest->len - 2) {
        size_t length = head[1];
        *field = (struct protobuf_field){.tag = head[0], .bytes = {rest->ptr + 2, length}};
        *rest = (struct tm_slice){rest->ptr + 2 + length, rest->len - 2 - length};
        return true;
    }
    /* Copies, so that the caller's variables can stay in registers. */
    struct tm_slice after = *rest;
    struct protobuf_field taken = {0};
    bool well_formed = protobuf_take_any(&after, &taken);
    *rest = after;
    *field = taken;
    return well_formed;
}

/* How many bytes a PROTOBUF_BYTES field with a one-byte tag takes. */
size_t protobuf_field_size(size_t length);
/* The tag and length of such a field. The caller adds its content. */
void protobuf_begin(struct tm_buffer *out, unsigned tag, size_t length);
void protobuf_add(struct tm_buffer *out, unsigned tag, struct tm_slice bytes);
