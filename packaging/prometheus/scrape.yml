# Makes Prometheus keep the newest value of every series in a Tidemark collector, open findings among them.
# Add this job to prometheus.yml, or name this file under scrape_config_files.
scrape_configs:
  - job_name: tidemark
    scrape_interval: 30s
    # Relayed series keep their own job and instance labels.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:8433"]

    # To take only some series:
    # params:
    #   match[]: ['{__name__=~"tidemark_(host|collector)_.*"}']

    # For a collector with TLS and a read token:
    # scheme: https
    # authorization:
    #   credentials_file: /etc/prometheus/tidemark-read.token
