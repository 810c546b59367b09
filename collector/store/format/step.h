/* step.h: a value as a short step from the one before, exact to the bit. The journal and the head both use it.
 * Unlike a chunk, it needs no look ahead: each step names its own unit.
 *
 *     8192 to 20480: STEP_PAGES, 3     7 to 5: STEP_ONES, -2     0.5 to 0.75: STEP_HUNDREDTHS, 25 */
#pragma once

#include <endian.h>
#include <math.h>

#include "common/base/varint.h"
#include "common/prom/sample.h"

enum step_kind { STEP_SAME, STEP_PAGES, STEP_ONES, STEP_HUNDREDTHS, STEP_BITS, STEP_KINDS };

enum { STEP_PAGE = 4096, STEP_MAX_BYTES = TM_VARINT_MAX_BYTES };

static inline bool step_in_range(double value)
{
    return fabs(value) < 0x1p50;
}

/* The nearest whole number; 0 for what is out of range, so that any value can be stepped from. */
static inline int64_t step_round(double value)
{
    return step_in_range(value) ? (int64_t)(value + copysign(0.5, value)) : 0;
}

/* Writes the step at *out, which needs room for STEP_MAX_BYTES, and moves that on. The caller stores the kind. */
static inline __attribute__((always_inline)) enum step_kind step_put(char **out, double before, double value)
{
    uint64_t bits = tm_bits_of(value);
    if (bits == tm_bits_of(before))
        return STEP_SAME;
    int64_t whole = step_in_range(value) ? (int64_t)value : 0;
    if (tm_bits_of((double)whole) == bits) {
        int64_t step = whole - step_round(before);
        bool pages = step % STEP_PAGE == 0;
        *out = tm_varint_put_erratic(*out, tm_zigzag(pages ? step / STEP_PAGE : step));
        return pages ? STEP_PAGES : STEP_ONES;
    }
    int64_t hundredths = step_round(value * 100);
    if (tm_bits_of((double)hundredths / 100) == bits) {
        *out = tm_varint_put_erratic(*out, tm_zigzag(hundredths - step_round(before * 100)));
        return STEP_HUNDREDTHS;
    }
    bits = htole64(bits);
    memcpy(*out, &bits, sizeof bits);
    *out += sizeof bits;
    return STEP_BITS;
}

/* Steps *value on. False when the input is cut short or the kind unknown. */
static inline bool step_take(struct tm_slice *rest, unsigned kind, double *value)
{
    if (kind == STEP_SAME)
        return true;
    uint64_t code = 0;
    if (kind == STEP_BITS && rest->len >= sizeof code) {
        memcpy(&code, tm_slice_take(rest, sizeof code).ptr, sizeof code);
        *value = tm_from_bits(le64toh(code));
        return true;
    }
    if (kind >= STEP_BITS || !tm_slice_take_erratic_varint(rest, &code))
        return false;
    uint64_t step = (uint64_t)tm_unzigzag(code);
    if (kind == STEP_HUNDREDTHS)
        *value = (double)(int64_t)((uint64_t)step_round(*value * 100) + step) / 100;
    else
        *value = (double)(int64_t)((uint64_t)step_round(*value) + (kind == STEP_PAGES ? step * STEP_PAGE : step));
    return true;
}
