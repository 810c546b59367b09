#include "tests/unit/series_text.h"

#include "common/prom/promtext.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct tm_slice series_from_text(const char *text)
{
    static struct tm_buffer packed;
    tm_buffer_clear(&packed);
    assert_int_equal(promtext_labels(tm_slice_of(text), &packed, NULL), TM_OK);
    return tm_buffer_slice(&packed);
}

const char *series_to_text(struct tm_slice labels)
{
    static struct tm_buffer text;
    tm_buffer_clear(&text);
    promtext_write_series(&text, labels);
    return tm_buffer_text(&text);
}
