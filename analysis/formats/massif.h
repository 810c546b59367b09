/* massif.h: the output of Valgrind's massif, what ms_print makes of it, whole or in part, and heaptrack's export. */
#pragma once

#include "analysis/formats/format.h"

extern const struct format massif_format;
