/* Tables, and the leak analysis of whatever they hold. */
#include "analysis/formats/table.h"
#include "cli/analysis.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording recording = {0};
    struct analysis analysis;
    struct tm_error err;
    if (table_read((struct tm_slice){(const char *)data, size}, &(struct table_options){0}, &recording, &err) ==
            TM_OK &&
        analysis_make(&recording, (struct trend_options){0}, 0, &analysis, &err) == TM_OK && !isfinite(analysis.rate))
        abort();
    recording_free(&recording);
    return 0;
}
