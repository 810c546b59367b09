/* table.h: memory over time from a table, as people and spreadsheets save one. It takes any text. */
#pragma once

#include "analysis/formats/format.h"

extern const struct format table_format;
