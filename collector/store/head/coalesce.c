#include "collector/store/head/coalesce.h"

#include <math.h>

bool coalesce_add(struct coalesce_window *window, struct tm_sample sample)
{
    struct tm_sample all[COALESCE_KEEPS + 1];
    size_t place = 0;
    while (place < window->count && window->kept[place].time_ms < sample.time_ms)
        place++;
    if (place < window->count && window->kept[place].time_ms == sample.time_ms)
        return false;
    size_t count = window->count + 1;
    for (size_t i = 0; i < count; i++)
        all[i] = i == place ? sample : window->kept[i - (i > place)];

    size_t lowest = count;
    size_t highest = count;
    for (size_t i = 0; i < count; i++) {
        if (isnan(all[i].value))
            continue;
        if (lowest == count || all[i].value < all[lowest].value)
            lowest = i;
        if (highest == count || all[i].value > all[highest].value)
            highest = i;
    }
    window->count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == lowest || i == highest || i == count - 1)
            window->kept[window->count++] = all[i];
    return true;
}
