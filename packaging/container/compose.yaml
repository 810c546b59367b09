# A collector, and a reporter for this machine. docs/containers.md says how to start them.
name: tidemark

x-common: &common
  image: tidemark:0.1.0
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]

services:
  collector:
    <<: *common
    build:
      context: ../..
      dockerfile: packaging/container/Containerfile
    hostname: tidemark
    command:
      - tidemark-collector
      - --listen=0.0.0.0:8433
      - --db=/data/tidemark.db
      - --write-token-file=/run/secrets/write
      - --read-token-file=/run/secrets/read
      - --admin-token-file=/run/secrets/admin
    ports: ["${TIDEMARK_PUBLISH:-127.0.0.1:8433}:8433"]
    secrets: [write, read, admin]
    volumes: ["collector:/data"]
    tmpfs: [/tmp]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 1g
    stop_grace_period: 1m

  reporter:
    <<: *common
    pull_policy: never
    command:
      - tidemark-reporter
      - --collector=http://collector:8433
      - --token-file=/run/secrets/write
      - --spool=/spool
      - --cgroup-root=/host/sys/fs/cgroup
      - --host-root=/host
    depends_on: [collector]
    # The host's processes, their cgroups by their real paths, and the host's name.
    pid: host
    cgroup: host
    uts: host
    # Only root keeps an added capability. These two read other users' files in /proc.
    user: "0:0"
    cap_add: [SYS_PTRACE, DAC_READ_SEARCH]
    # The default profiles of AppArmor and SELinux hide the processes outside the container.
    security_opt: ["no-new-privileges:true", "apparmor:unconfined", "label:disable"]
    secrets: [write]
    volumes:
      - spool:/spool
      - /sys/fs/cgroup:/host/sys/fs/cgroup:ro
      - /etc/machine-id:/host/etc/machine-id:ro
      - /var/lib/docker/containers:/host/var/lib/docker/containers:ro
      - /etc/passwd:/etc/passwd:ro
    mem_limit: 128m
    # It is needed most when memory runs out.
    oom_score_adj: -500

secrets:
  write: {file: tokens/write}
  read: {file: tokens/read}
  admin: {file: tokens/admin}

volumes:
  collector:
  spool:
