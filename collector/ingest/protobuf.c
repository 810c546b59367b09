#include "collector/ingest/protobuf.h"

static bool take_fixed(struct tm_slice *rest, size_t size, struct tm_slice *out)
{
    *out = tm_slice_take(rest, size);
    return out->len == size;
}

bool protobuf_take_any(struct tm_slice *rest, struct protobuf_field *field)
{
    if (!tm_slice_take_varint(rest, &field->tag) || field->tag >> 3 == 0)
        return false;
    switch (field->tag & 7) {
    case PROTOBUF_VARINT:
        return tm_slice_take_varint(rest, &field->number);
    case PROTOBUF_FIXED64:
        return take_fixed(rest, 8, &field->bytes);
    case PROTOBUF_BYTES:
        return tm_slice_take_sized(rest, &field->bytes);
    case PROTOBUF_FIXED32:
        return take_fixed(rest, 4, &field->bytes);
    default:
        return false;
    }
}

size_t protobuf_field_size(size_t length)
{
    char digits[TM_VARINT_MAX_BYTES];
    return 1 + (size_t)(tm_varint_put(digits, length) - digits) + length;
}

void protobuf_begin(struct tm_buffer *out, unsigned tag, size_t length)
{
    tm_buffer_add_varint(out, tag);
    tm_buffer_add_varint(out, length);
}

void protobuf_add(struct tm_buffer *out, unsigned tag, struct tm_slice bytes)
{
    tm_buffer_add_varint(out, tag);
    tm_buffer_add_sized(out, bytes);
}
