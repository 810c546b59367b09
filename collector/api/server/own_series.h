/* own_series.h: keeps the collector's own series, which api_report() gives, in its store. */
#pragma once

#include "collector/api/server/api.h"

/* Stores one sample of each, and waits for the commit. */
enum tm_status api_store_report(const struct api *api, struct tm_error *err);
