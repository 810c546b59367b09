/* receiver_reply.h: what a receiver of remote write means by its reply. No I/O.
 *
 * The specification says only that 4xx is final and 5xx is not. Receivers differ in what they keep of a request that
 * they refuse, and some use the wrong status, so their words count too. */
#pragma once

#include "common/net/fetch.h"

enum reply_meaning {
    REPLY_ACCEPTED,
    REPLY_KEPT_PART, /* it stored all that it ever will of the request */
    REPLY_KEPT_NONE, /* it dropped the whole request, for its size or for some of its samples */
    REPLY_REFUSED,   /* one of those two, or the address is wrong */
    REPLY_CHOKED,    /* a server error, for which the samples may or may not be to blame */
    REPLY_LATER,     /* any request would have failed */
};

/* Describes any answer but the first in *cause. */
enum reply_meaning receiver_reply_meaning(const struct tm_fetch_reply *reply, struct tm_error *cause);
