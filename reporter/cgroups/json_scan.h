/* json_scan.h: steps over JSON to one value, and decodes nothing. The reporter wants two plain names from a
 * container's records, for which a JSON library would cost every host its pages. No I/O; slices point into the text. */
#pragma once

#include "common/base/slice.h"

/* The text of the value of an object's own member. Empty if there is none, or `object` is not one. */
struct tm_slice json_scan_member(struct tm_slice object, const char *key);

/* Takes the next element of an array. Start with the array's whole text. */
bool json_scan_element(struct tm_slice *array, struct tm_slice *element);

/* What stands between a string's quotes, escapes and all. Empty for any other value. */
struct tm_slice json_scan_string(struct tm_slice value);
