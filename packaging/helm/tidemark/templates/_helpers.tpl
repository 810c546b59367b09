{{/* Short enough for a StatefulSet, whose pods get a label of its name and a hash. */}}
{{- define "tidemark.name" -}}
{{- contains "tidemark" .Release.Name | ternary .Release.Name (printf "%s-tidemark" .Release.Name) | trunc 42 | trimSuffix "-" -}}
{{- end }}

{{- define "tidemark.tokens" -}}
{{- .Values.tokens.existingSecret | default (printf "%s-tokens" (include "tidemark.name" .)) -}}
{{- end }}

{{/* Takes the context and a component. */}}
{{- define "tidemark.labels" -}}
app.kubernetes.io/name: tidemark
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* What both kinds of pod share. Takes the context and the component's values. */}}
{{- define "tidemark.pod" -}}
automountServiceAccountToken: false
{{- /* Tidemark reads its flags from TIDEMARK_* variables, which is what the links of our own Service would be. */}}
enableServiceLinks: false
imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
nodeSelector: {{ merge (deepCopy (last .).nodeSelector) (dict "kubernetes.io/os" "linux") | toJson }}
tolerations: {{ toJson (last .).tolerations }}
{{- end }}

{{- define "tidemark.image" -}}
{{- $repository := required "set image.repository to where you have pushed the image" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}
