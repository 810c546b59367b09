/* foreign.h: another exporter's series, as the model's. For the files behind fleet.h. */
#pragma once

#include "collector/fleet/dialect_rows.h"

/* One series for each subject: the question's `combine` is not applied. */
struct readings *foreign_read(struct fleet *fleet, const struct question *question, const struct dialect_rows *given);
