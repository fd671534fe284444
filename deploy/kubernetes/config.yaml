# The API stays on the pod's loopback. Probes and Prometheus dial the pod's address, so they get a listener of their own.
listen: 127.0.0.1:50051
health_listen: 0.0.0.0:9464
# The pod asks for half a core.
workers: 1
# Within the container's limit, so that a file that needs too much is refused and the pod is not killed.
documents: {workers: 1, memory_mib: 1024}
sources:
  handbook: curated
  wiki: standard
  upload: untrusted
credentials:
  - name: app
    key_env: APP_KEY
    roles: [read, write]
    sources: ["*"]
    assert_authors: true
  - name: admin
    key_env: ADMIN_KEY
    roles: [read, admin]
    tenants: ["*"]
# The models that answer for Generate. Without this, the embedded readers do, and need more memory.
panel:
  - provider: openai
    model: your-model
    base_url: http://your-gateway:4000/v1
    api_key_env: GATEWAY_KEY
