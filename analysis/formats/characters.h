/* characters.h: a test that the readers share. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}
