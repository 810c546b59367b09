#include "analysis/formats/column_name.h"

#include "analysis/formats/characters.h"

#include <ctype.h>

struct tm_slice column_name_take_word(struct tm_slice *rest)
{
    while (rest->len && !isalpha((unsigned char)rest->ptr[0]) && !tm_slice_starts_with(*rest, "\xc2\xb5"))
        tm_slice_take(rest, 1);
    const unsigned char *at = (const unsigned char *)rest->ptr;
    size_t length = tm_slice_starts_with(*rest, "\xc2\xb5") ? 2 : 0;
    while (length < rest->len && isalpha(at[length]) &&
           !(length >= 2 && isupper(at[length]) && islower(at[length - 1]) && islower(at[length - 2])))
        length++;
    return tm_slice_take(rest, length);
}

bool column_name_has(struct tm_slice name, const char *words)
{
    for (struct tm_slice word; (word = column_name_take_word(&name)).len;)
        for (struct tm_slice rest = tm_slice_of(words), known; (known = tm_slice_take_word(&rest)).len;)
            if (tm_slice_equal_ignoring_case(known, word))
                return true;
    return false;
}

double column_name_unit(struct tm_slice name, double (*unit_of)(struct tm_slice word))
{
    double unit = 0;
    const char *start = name.ptr;
    for (struct tm_slice word; (word = column_name_take_word(&name)).len;) {
        /* A lone letter is a unit in "size (K)" and "time_s", but not in "t", "Plan B" or "app's". */
        bool marked = word.len > 1 || (word.ptr > start && is_one_of(word.ptr[-1], "([_/"));
        if (marked && unit_of(word) > 0)
            unit = unit_of(word);
    }
    return unit;
}

bool column_name_is(struct tm_slice name, struct tm_slice wanted)
{
    return tm_slice_equal_ignoring_case(name, wanted) ||
           tm_slice_equal_ignoring_case(tm_slice_trim(tm_slice_take_until(&name, '(')), wanted);
}
