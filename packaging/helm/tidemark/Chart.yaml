apiVersion: v2
name: tidemark
description: Finds memory leaks in a cluster, with a reporter on each node and one collector
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
