/* Massif's and ms_print's output, and the search for call sites that grow. */
#include "analysis/formats/massif.h"
#include "cli/analysis.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording recording = {0};
    struct analysis analysis;
    struct tm_error err;
    if (massif_read((struct tm_slice){(const char *)data, size}, &recording, &err) == TM_OK)
        (void)analysis_make(&recording, (struct trend_options){0}, 0, &analysis, &err);
    recording_free(&recording);
    return 0;
}
