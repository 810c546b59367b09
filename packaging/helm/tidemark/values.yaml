image:
  # Required: where you have pushed the image that packaging/container/Containerfile builds.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

tokens:
  # A Secret with the keys write, read and admin. Without one, the chart makes random tokens and keeps them through
  # upgrades. Give one if your tool only renders the chart, as Argo CD does: it would make new tokens each time.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes it, for the name of the collector's Service.
  # Without one, traffic within the cluster is plain HTTP.
  existingSecret: ""

collector:
  # Turn it off to report to a collector elsewhere. Then set reporter.collector and tokens.existingSecret.
  enabled: true
  # Further flags, such as --retention=30d or --alertmanager=http://alertmanager:9093.
  args: []
  # Each flag is also a variable, such as TIDEMARK_NOTIFY. Use this for one that comes from a Secret.
  env: []
  storage:
    size: 10Gi
    # It must be a block device: SQLite is not safe on a network file system.
    className: ""
  service:
    type: ClusterIP
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []

reporter:
  # Turn it off to find leaks in another engine's history alone, with --engine among collector.args.
  enabled: true
  # The default is this release's collector.
  collector: ""
  # Further flags, such as --label=cluster=east.
  args: []
  env: []
  # On each node, so that waiting samples outlive the pod. The default is /var/lib/tidemark-reporter-NAMESPACE-RELEASE.
  spoolPath: ""
  # Folders of the node that name its containers, mounted read-only. For image tags as versions, add your runtime's:
  #   containerd  /run/containerd/io.containerd.runtime.v2.task
  #   k3s         /run/k3s/containerd/io.containerd.runtime.v2.task
  #   CRI-O       /run/containers/storage/overlay-containers
  hostFolders:
    - /var/log/containers
    - /var/log/pods
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  # It is needed most when a node runs out of memory, so it is evicted last.
  priorityClassName: system-node-critical
  nodeSelector: {}
  tolerations:
    - operator: Exists
