/* messages.h: the JSON that webhooks and Alertmanager get. docs/notifications.md shows it. No I/O.
 * page_url is what precedes a finding's id in a link, or NULL. */
#pragma once

#include "collector/findings/groups.h"

enum channel { CHANNEL_WEBHOOK, CHANNEL_ALERTMANAGER, CHANNELS };

/* event is "opened", "escalated" or "resolved". */
void message_webhook(const struct finding_group *group, const char *event, const char *page_url, struct tm_buffer *out);

/* An object: the alert's identity. */
void message_alert_labels(const struct finding_group *group, struct tm_buffer *out);
/* An object, with the labels from above. */
void message_alert(const struct finding_group *group, const char *labels, const char *page_url, struct tm_buffer *out);
/* The same alert, ended. */
void message_alert_end(const char *alert, int64_t end_ms, struct tm_buffer *out);
