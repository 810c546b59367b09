/* owners.h: turns a tally of classes into suspects.
 *
 * Most bytes lie in strings, arrays and containers, whose names help nobody. So their growth is credited to the
 * program's own classes that multiply alongside: 400 new Session a second, with 400 byte[] of 512 bytes, give one
 * suspect, Session. A common class that multiplies far faster than all of those stands for itself. */
#pragma once

#include "why/answer/answer.h"
#include "why/process/tally.h"

/* Returns the bytes a second of the classes that grow. If the tally counted only objects that are alive, a class
 * that grows steadily is confirmed. It takes at least two censuses. */
double owners_accuse(const struct tally *tally, bool counted_live_objects, struct why_answer *answer);
