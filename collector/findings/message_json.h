/* message_json.h: the JSON that webhooks and Alertmanager get. docs/notifications.md shows it. No I/O. */
#pragma once

#include "collector/findings/groups.h"

/* What is the same in all of a collector's messages. */
struct audience {
    const char *collector; /* its name */
    const char *page_url;  /* what precedes a finding's id in a link; NULL leaves links out */
    const char *group_by;  /* --alert-group-by; may be NULL */
};

void message_webhook(const struct finding_group *group, const char *event, int64_t now_ms,
                     const struct audience *audience, struct tm_buffer *out);

/* An object: the alert's identity. */
void message_alert_labels(const struct finding_group *group, const struct audience *audience, struct tm_buffer *out);
/* An object, with the labels from above. */
void message_alert(const struct finding_group *group, const char *labels, const struct audience *audience,
                   struct tm_buffer *out);
/* The same alert, ended. */
void message_alert_end(const char *alert, int64_t end_ms, struct tm_buffer *out);
