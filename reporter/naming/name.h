/* name.h: text from a process, made fit for a label. */
#pragma once

#include "common/base/slice.h"

/* Room for any file name. */
struct name {
    char text[256];
};

/* Bytes that are not UTF-8 become U+FFFD here and not when they are written, so that two names that would be written
 * alike are one name. Cuts between characters what does not fit. */
struct name name_of(struct tm_slice bytes);
