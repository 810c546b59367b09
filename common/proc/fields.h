/* fields.h: the kernel's files of "Name: 123 kB" or "name 123" lines, such as meminfo, vmstat and status. No I/O. */
#pragma once

#include "common/base/slice.h"

/* Stands for a figure that is not there, or could not be read. It is never reported as zero. */
#define PROC_ABSENT UINT64_MAX

/* Sets values[i] to the number after names[i], in bytes if "kB" follows it, or to PROC_ABSENT. */
void proc_parse_fields(struct tm_slice text, const char *const *names, size_t count, uint64_t *values);
uint64_t proc_parse_field(struct tm_slice text, const char *name);

/* A file that holds one number. PROC_ABSENT for anything else, such as "max". */
uint64_t proc_parse_number(struct tm_slice text);

/* Whether `word` is one of `words`, which have a space between them. */
bool proc_words_have(const char *words, struct tm_slice word);

/* Absent if either is, or on overflow. */
static inline uint64_t proc_add(uint64_t a, uint64_t b)
{
    return b > PROC_ABSENT - a ? PROC_ABSENT : a + b;
}

static inline uint64_t proc_multiply(uint64_t value, uint64_t factor)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(value, factor, &product) ? PROC_ABSENT : product;
}

/* Absent if either is, and never under zero: the kernel does not read its counters at one instant. */
static inline uint64_t proc_subtract(uint64_t a, uint64_t b)
{
    return a == PROC_ABSENT || b == PROC_ABSENT ? PROC_ABSENT : a - TM_MIN(a, b);
}

static inline uint64_t proc_or_zero(uint64_t value)
{
    return value == PROC_ABSENT ? 0 : value;
}
