{{- $runner := list . "runner" }}
{{- $env := deepCopy .Values.runner.env }}
{{- if not (hasKey $env "HARNESS_JOB_DISK") }}
{{- $_ := set $env "HARNESS_JOB_DISK" (include "harness.jobDisk" .Values.runner) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "harness.metadata" $runner | nindent 2 }}
spec:
  {{- if not .Values.runner.autoscaling.enabled }}
  replicas: {{ .Values.runner.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "harness.selector" $runner | nindent 6 }}
  template:
    metadata:
      {{- include "harness.podMetadata" $runner | nindent 6 }}
    spec:
      {{- include "harness.pod" $runner | nindent 6 }}
      hostUsers: {{ .Values.runner.hostUsers }}
      {{- with .Values.runner.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      terminationGracePeriodSeconds: {{ int .Values.runner.drainSeconds }}
      containers:
        - {{- include "harness.container" $runner | nindent 10 }}
          args: [runner]
          env:
            - name: HARNESS_SERVER_URL
              value: http://{{ include "harness.name" (list . "server") }}:8080
            - name: HARNESS_RUNNER_SLOTS
              value: {{ .Values.runner.slots | quote }}
            - name: HARNESS_RUNNER_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.server.secret | quote }}, key: HARNESS_RUNNER_TOKEN}
            {{- include "harness.env" $env | nindent 12 }}
