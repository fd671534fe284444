listen: 127.0.0.1:50051
health_listen: 127.0.0.1:9464
data: /var/lib/trishield
sources:
  handbook: curated
  wiki: standard
  upload: untrusted
# Every user of the host can reach loopback, so calls need a key. Put APP_KEY=... in /etc/trishield/env.
credentials:
  - name: app
    key_env: APP_KEY
    roles: [read, write]
    sources: ["*"]
    assert_authors: true
