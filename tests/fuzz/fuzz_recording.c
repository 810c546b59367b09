/* Every format of recording, and the assessment of whatever it holds. */
#include "analysis/assessment.h"
#include "analysis/formats/formats.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording_set set = {0};
    struct assessment *ranked = NULL;
    struct tm_error err;
    if (formats_read((struct tm_slice){(const char *)data, size}, &(struct format_options){0}, &set, &err) == TM_OK &&
        assessment_rank(&set, (struct assessment_options){0}, &ranked, &err) == TM_OK && !isfinite(ranked[0].rate))
        abort();
    free(ranked);
    recording_set_free(&set);
    return 0;
}
