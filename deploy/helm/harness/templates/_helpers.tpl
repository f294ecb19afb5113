{{/* Each takes a list of the root context and a component: server or runner. */}}

{{- define "harness.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "harness.selector" -}}
app.kubernetes.io/name: harness
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "harness.metadata" -}}
name: {{ include "harness.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "harness.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "harness.podMetadata" -}}
labels:
  {{- include "harness.selector" . | nindent 2 }}
annotations: {{ toJson (get (first .).Values (last .)).podAnnotations }}
{{- end }}

{{- define "harness.pod" -}}
{{- $values := get (first .).Values (last .) -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
volumes:
  - name: data
    emptyDir: {sizeLimit: {{ $values.diskLimit | quote }}}
  - name: tmp
    emptyDir: {sizeLimit: 1Gi}
{{- end }}

{{- define "harness.container" -}}
{{- $values := get (first .).Values (last .) -}}
name: {{ last . }}
image: {{ required (printf "set %s.image to the image that you built from deploy/Dockerfile" (last .)) $values.image | quote }}
resources: {{ toJson $values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  {{- with $values.securityContext }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
volumeMounts:
  - {name: data, mountPath: /var/lib/harness}
  - {name: tmp, mountPath: /tmp}
envFrom:
  - secretRef: {name: {{ $values.secret | quote }}}
{{- end }}

{{/* This takes the runner's values, and keeps the unit of diskLimit. */}}
{{- define "harness.jobDisk" -}}
{{- $limit := toJson .diskLimit | trimAll "\"" }}
{{- $number := regexFind "^[0-9.]+" $limit }}
{{- printf "%.2f%s" (divf (mulf $number 0.6) .slots) (trimPrefix $number $limit) }}
{{- end }}

{{/* This takes a map. Helm reads each number as a float, which quote would write as 5e+06. */}}
{{- define "harness.env" -}}
{{- range $name, $value := . }}
- name: {{ $name | quote }}
  value: {{ ternary (toJson $value) $value (kindIs "float64" $value) | quote }}
{{- end }}
{{- end }}
