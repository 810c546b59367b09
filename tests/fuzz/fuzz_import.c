/* ClassAds and Prometheus text on their way to a collector. */
#include "cli/import_convert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice text = {(const char *)data, size}, labels = TM_SLICE("\4host\1a");
    struct tm_buffer out = {0};
    struct tm_error err;
    if (convert_recognises_promtext(text))
        (void)convert_promtext(text, labels, 0, &out, &err);
    else if (convert_recognises_classads(text))
        (void)convert_classads(text, labels, 0, &out, &err);
    tm_buffer_free(&out);
    return 0;
}
