{{- if .Values.collector.enabled }}
{{- $name := printf "%s-collector" (include "tidemark.name" .) }}
{{- $labels := include "tidemark.labels" (list . "collector") }}
{{- $tls := .Values.tls.existingSecret }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ .Values.collector.service.type }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: api, port: 8433, targetPort: api}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  # One file has one writer. Reporters spool while it restarts.
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "tidemark.pod" (list . .Values.collector) | nindent 6 }}
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          {{- include "tidemark.image" . | nindent 10 }}
          command: [tidemark-collector]
          args:
            - --listen=0.0.0.0:8433
            - --db=/data/tidemark.db
            - --write-token-file=/tokens/write
            - --read-token-file=/tokens/read
            - --admin-token-file=/tokens/admin
            {{- if $tls }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- range .Values.collector.args }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.collector.env }}
          ports:
            - {name: api, containerPort: 8433}
          {{- $probe := dict "path" "/-/healthy" "port" "api" "scheme" (empty $tls | ternary "HTTP" "HTTPS") | toJson }}
          # Half an hour, for the migration of a large file.
          startupProbe: {httpGet: {{ $probe }}, periodSeconds: 2, failureThreshold: 900}
          livenessProbe: {httpGet: {{ $probe }}, timeoutSeconds: 5, failureThreshold: 6}
          # Not /-/ready, which fails on a full disk: the pages must stay in reach to say so.
          readinessProbe: {httpGet: {{ $probe }}, timeoutSeconds: 5}
          resources: {{ toJson .Values.collector.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: tokens, mountPath: /tokens, readOnly: true}
            {{- if $tls }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: tokens
          secret: {secretName: {{ include "tidemark.tokens" . | quote }}, defaultMode: 0440}
        {{- if $tls }}
        - name: tls
          secret: {secretName: {{ quote $tls }}, defaultMode: 0440}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.collector.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.collector.storage.size }}}
{{- end }}
