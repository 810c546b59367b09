/* massif.h: the output of Valgrind's massif, and what ms_print makes of it, whole or in part. No I/O. */
#pragma once

#include "analysis/formats/recording.h"

bool massif_recognises(struct tm_slice text);
/* Sizes are heap, its overhead and stacks together. Fills an empty recording, which the caller frees either way. */
enum tm_status massif_read(struct tm_slice text, struct recording *out, struct tm_error *err);
