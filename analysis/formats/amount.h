/* amount.h: numbers as they stand in tables: "1234", "1,234.5", "1.234,5", "1 234", "1.2E+09", "12.5 MB". */
#pragma once

#include "common/base/slice.h"

enum decimal_mark { DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA };

struct amount {
    struct tm_slice number;
    struct tm_slice unit;   /* the letters after it */
    enum decimal_mark mark; /* what its spelling proves, if anything */
    char doubtful;          /* the '.' or ',' of "1,234", which reads two ways; else 0 */
};

/* False unless the whole text is a number, with at most a unit after it. */
bool amount_parse(struct tm_slice text, struct amount *out);
/* `mark` settles a doubtful amount. False past the range of a double. */
bool amount_value(struct amount amount, enum decimal_mark mark, double *out);
/* Whether this is a usual way to say that there is no value: nothing, "-", "n/a", "NaN", "#DIV/0!"... */
bool amount_is_missing(struct tm_slice text);

/* Bytes in one "kB", "MiB", "megabytes"..., or 0. */
double amount_size_unit(struct tm_slice word);
/* Milliseconds in one "s", "min", "hours"..., or 0. */
double amount_time_unit(struct tm_slice word);
