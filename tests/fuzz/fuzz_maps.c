/* pmap and smaps. */
#include "cli/import_convert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice text = {(const char *)data, size};
    struct maps maps = {0};
    struct tm_buffer out = {0};
    struct tm_error err;
    (void)maps_recognises(text);
    if (maps_read(text, &maps, &err) == TM_OK)
        convert_maps(&maps, TM_SLICE(""), 0, &out);
    tm_buffer_free(&out);
    maps_free(&maps);
    return 0;
}
