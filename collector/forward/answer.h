/* answer.h: what a receiver of remote write means by its reply. No I/O.
 *
 * The specification says only that 4xx is final and 5xx is not. Receivers differ in what they keep of a request that
 * they refuse, and some use the wrong status, so their words count too. */
#pragma once

#include "common/net/fetch.h"

enum answer {
    ANSWER_ACCEPTED,
    ANSWER_KEPT_PART, /* it stored all that it ever will of the request */
    ANSWER_KEPT_NONE, /* it dropped the whole request, for its size or for some of its samples */
    ANSWER_REFUSED,   /* one of those two, or the address is wrong */
    ANSWER_CHOKED,    /* a server error, for which the samples may or may not be to blame */
    ANSWER_LATER,     /* any request would have failed */
};

/* Describes any answer but the first in *cause. */
enum answer answer_of(const struct tm_fetch_reply *reply, struct tm_error *cause);
