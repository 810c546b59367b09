/* label_filter.h: packed labels, cut down by a list of names. */
#pragma once

#include "common/prom/labels.h"

enum labels_choice { LABELS_ONLY, LABELS_WITHOUT };

/* `names` is separated by commas, with optional blanks. */
bool label_names_include(const char *names, struct tm_slice name);
/* Appends the labels that are left. */
void labels_filter(struct tm_slice labels, enum labels_choice choice, const char *names, struct tm_buffer *packed);
/* Whether `labels` has each of the `wanted` ones, with its value. */
bool labels_include(struct tm_slice labels, struct tm_slice wanted);
