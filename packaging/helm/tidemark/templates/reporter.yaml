{{- if .Values.reporter.enabled }}
{{- $labels := include "tidemark.labels" (list . "reporter") }}
{{- $tls := .Values.tls.existingSecret }}
{{- $collector := .Values.reporter.collector }}
{{- if and .Values.collector.enabled (not $collector) }}
{{- $collector = printf "%s://%s-collector:8433" (empty $tls | ternary "http" "https") (include "tidemark.name" .) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "tidemark.name" . }}-reporter
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "tidemark.pod" (list . .Values.reporter) | nindent 6 }}
      priorityClassName: {{ quote .Values.reporter.priorityClassName }}
      # Only a privileged pod gets the node's cgroup namespace too. The mount of /sys/fs/cgroup does instead.
      hostPID: true
      securityContext:
        # Only root keeps an added capability.
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
        # The default profiles of AppArmor and SELinux hide the processes outside the container.
        appArmorProfile: {type: Unconfined}
        seLinuxOptions: {type: spc_t}
      containers:
        - name: reporter
          {{- include "tidemark.image" . | nindent 10 }}
          command: [tidemark-reporter]
          args:
            - {{ printf "--collector=%s" (required "set reporter.collector to the collector's address" $collector) | quote }}
            - --host=$(NODE_NAME)
            - --token-file=/tokens/write
            - --spool=/spool
            - --cgroup-root=/host/sys/fs/cgroup
            - --host-root=/host
            {{- if $tls }}
            - --ca-file=/tls/ca.crt
            {{- end }}
            {{- range .Values.reporter.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- range .Values.reporter.env }}
            - {{ toJson . }}
            {{- end }}
          # It has no port to probe. The collector opens host_silent for a reporter that stops.
          resources: {{ toJson .Values.reporter.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # To read other users' files in /proc.
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_READ_SEARCH]}
          volumeMounts:
            - {name: spool, mountPath: /spool}
            - {name: token, mountPath: /tokens, readOnly: true}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: machine-id, mountPath: /host/etc/machine-id, readOnly: true}
            {{- range $number, $path := .Values.reporter.hostFolders }}
            - {name: host-{{ $number }}, mountPath: {{ printf "/host%s" $path | quote }}, readOnly: true}
            {{- end }}
            {{- if $tls }}
            - {name: authority, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - name: spool
          hostPath:
            path: {{ .Values.reporter.spoolPath | default (printf "/var/lib/tidemark-reporter-%s-%s" .Release.Namespace .Release.Name) | quote }}
            type: DirectoryOrCreate
        - name: token
          secret:
            secretName: {{ include "tidemark.tokens" . | quote }}
            defaultMode: 0400
            items: [{key: write, path: write}]
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: machine-id, hostPath: {path: /etc/machine-id, type: File}}
        {{- range $number, $path := .Values.reporter.hostFolders }}
        - {name: host-{{ $number }}, hostPath: {path: {{ quote $path }}}}
        {{- end }}
        {{- if $tls }}
        - name: authority
          secret:
            secretName: {{ quote $tls }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
{{- /* Outside kube-system, GKE admits a system priority class only where a quota names it. */}}
{{- if and (contains "-gke" .Capabilities.KubeVersion.Version) (hasPrefix "system-" .Values.reporter.priorityClassName) }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "tidemark.name" . }}-reporter
  labels: {{- $labels | nindent 4 }}
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.reporter.priorityClassName }}]}
{{- end }}
{{- end }}
