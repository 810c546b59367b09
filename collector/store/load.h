/* load.h: fills a new store from its file. */
#pragma once

#include "collector/store/state/state.h"

enum tm_status store_load(struct store *store, struct tm_error *err);
