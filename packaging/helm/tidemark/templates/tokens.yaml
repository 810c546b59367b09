{{- if not .Values.tokens.existingSecret }}
{{- if not .Values.collector.enabled }}
{{- fail "a collector elsewhere has its own write token: set tokens.existingSecret" }}
{{- end }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "tidemark.tokens" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "tidemark.tokens" . }}
  labels: {{- include "tidemark.labels" (list . "collector") | nindent 4 }}
data:
  {{- range list "write" "read" "admin" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
