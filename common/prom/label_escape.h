/* label_escape.h: any label name in the letters that a URL's path allows, as Prometheus does it: c.d is U__c_2e_d.
 * After the "U__", two underscores stand for one, and a character's number is hexadecimal between two. */
#pragma once

#include "common/base/buffer.h"

/* Both append. A name that needs no escaping stays as it is, and so does a text that is not a well-escaped name. */
void label_name_escape(struct tm_slice name, struct tm_buffer *out);
void label_name_unescape(struct tm_slice text, struct tm_buffer *out);
