/* group_match.h: the selector with which a row of findings is muted. For a leak of `app` on two hosts:
 *
 *     as shown      {kind="leak",host=~"db1|db2",program="app",user="svc"}
 *     everywhere    {kind="leak",program="app",user="svc"} */
#pragma once

#include "collector/findings/groups.h"

enum match_reach {
    MATCH_AS_SHOWN,   /* the row's kinds on the row's hosts */
    MATCH_EVERYWHERE, /* on any host, and for a cause any kind of its family */
};

void group_write_match(const struct finding_group *group, enum match_reach reach, struct tm_buffer *out);
