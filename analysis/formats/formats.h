/* formats.h: reads a recording in whichever format it is. No I/O.
 *
 * To add a format: write NAME.c with a `const struct format`, and list it in formats.c. */
#pragma once

#include "analysis/formats/format.h"

/* The first format whose signature the text bears, stray lines aside. A plain table has none, and takes what is left.
 */
const struct format *formats_recognise(struct tm_slice text, const struct format_options *options);
/* Whether one tool writes it, so that its signature leaves no doubt. */
bool formats_is_specific(const struct format *format);

/* Fills an empty set with at least one recording, none of them empty. The caller frees it either way. */
enum tm_status formats_read(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                            struct tm_error *err);
