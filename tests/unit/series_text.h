/* series_text.h: lets a test spell packed labels as name{a="b"}. */
#pragma once

#include "common/base/slice.h"

/* Both results last until the function's next call. */
struct tm_slice series_from_text(const char *text);
const char *series_to_text(struct tm_slice labels);
