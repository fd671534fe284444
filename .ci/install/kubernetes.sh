#!/usr/bin/env bash
# What validates deploy/: a Kubernetes API server with its etcd, kubectl, Compose and systemd-analyze.
set -euo pipefail
install="$(dirname "$0")/../conda-install"
"$install" kubernetes "kube-apiserver kubectl etcd" kubernetes-server=1.34 kubernetes-client=1.34 etcd
"$install" compose docker-compose docker-compose=5
command -v systemd-analyze > /dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends systemd; }
