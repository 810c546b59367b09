/* upkeep.h: the store's own thread, which seals, merges, expires and gives space back. It alone changes the list of
 * segments. It encodes by itself, and hands the writer thread only short slices, so pushes never wait for long. */
#pragma once

#include "collector/store/state/state.h"

enum tm_status upkeep_start(struct store *store, struct tm_error *err);
/* Ends the thread; then, if `finish`, seals what is left and shrinks the file. Accepts a store without one. */
void upkeep_stop(struct store *store, bool finish);
/* As store_maintain. */
enum tm_status upkeep_run_round(struct upkeep *upkeep, bool always_seal, struct tm_error *err);
