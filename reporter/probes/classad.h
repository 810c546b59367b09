/* classad.h: HTCondor's ClassAds as `condor_status -long` prints them: lines of "Name = value", with a blank line
 * between ads. No I/O; slices point into the text. */
#pragma once

#include "common/base/slice.h"

struct classad_attribute {
    struct tm_slice name;
    struct tm_slice value; /* as written; a string loses its quotes and keeps its escapes */
};

/* Takes the lines of the next ad. False when none is left. */
bool classad_take(struct tm_slice *rest, struct tm_slice *ad);
/* Takes an ad's next attribute, passing over lines that are none. False at its end. */
bool classad_take_attribute(struct tm_slice *ad, struct classad_attribute *out);

/* Names match in any letter case, as in HTCondor. Empty when absent. */
struct tm_slice classad_get(struct tm_slice ad, const char *name);
/* False when absent, or not a number. */
bool classad_get_number(struct tm_slice ad, const char *name, double *out);
