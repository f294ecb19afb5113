# No image is published. Build both from deploy/Dockerfile, push them, and give their full names.
imagePullSecrets: []

server:
  image: ""
  # The name of a Secret whose keys become variables. It needs HARNESS_DATABASE_URL (PostgreSQL),
  # HARNESS_ADMIN_TOKEN, HARNESS_RUNNER_TOKEN and the forge's credentials.
  secret: harness-server
  # Settings that are not secret, such as HARNESS_REPOS.
  env: {}
  replicas: 2
  # The most that one pod's mirrors may take.
  diskLimit: 20Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

runner:
  image: ""
  # The name of a Secret with the model keys, such as ANTHROPIC_API_KEY.
  secret: harness-runner
  env: {}
  # Jobs at once in each pod.
  slots: 2
  # Without autoscaling.
  replicas: 1
  # How long a pod that is told to stop may take to finish its jobs.
  drainSeconds: 3900
  # The most that one pod's mirrors, caches and jobs may take. Kubernetes evicts a pod that takes more.
  # A runner cannot see it, so its slots share 60% of it, unless env has HARNESS_JOB_DISK.
  diskLimit: 50Gi
  # The runner divides the memory limit among its jobs.
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 8Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  runtimeClassName: ""
  # bubblewrap must make namespaces and mount a /proc of its own. Kubernetes
  # unmasks /proc only in a pod that has a user namespace.
  hostUsers: false
  securityContext:
    procMount: Unmasked
    seccompProfile: {type: Unconfined}
    appArmorProfile: {type: Unconfined}
  # Needs KEDA, and a Prometheus that scrapes the servers.
  autoscaling:
    enabled: false
    prometheusURL: ""
    minReplicas: 0
    maxReplicas: 10
    # How long a runner that is not needed stays, with its warm caches.
    cooldownSeconds: 600

ingress:
  # With a host, the chart makes an Ingress and sets HARNESS_PUBLIC_URL to https://HOST.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  labels: {}
