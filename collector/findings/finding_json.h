/* finding_json.h: findings and their groups as the API and webhooks show them. No I/O. */
#pragma once

#include "collector/findings/groups.h"
#include "common/text/json.h"

/* Appends the summary, what is to come while it is open, and where its growth comes from if that is known. */
void finding_write_summary(const struct finding *finding, struct tm_buffer *out);
/* The same for a group's speaker. Another member's answer to `why` stands in for its own. */
void group_write_summary(const struct finding_group *group, struct tm_buffer *out);

/* These write an object's members, without its braces. */

/* What a list of related findings shows. */
void finding_write_brief_json(const struct finding *finding, struct tm_json *json);
/* `cause` is the group of this finding alone. */
void finding_write_json(const struct finding_group *cause, struct tm_json *json);
void group_write_json(const struct finding_group *group, struct tm_json *json);
/* host_count, and the first `most` hosts. */
void group_write_hosts(const struct finding_group *group, size_t most, struct tm_json *json);
