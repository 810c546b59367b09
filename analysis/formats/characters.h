/* characters.h: the tests that the readers share. */
#pragma once

#include "common/base/slice.h"

static inline bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

/* Plain, no-break, narrow or thin. */
static inline bool take_space(struct tm_slice *rest)
{
    return tm_slice_take_prefix(rest, " ") || tm_slice_take_prefix(rest, "\xc2\xa0") ||
           tm_slice_take_prefix(rest, "\xe2\x80\xaf") || tm_slice_take_prefix(rest, "\xe2\x80\x89");
}
