# Only the containers that mount the socket's volume can call.
listen: unix:/run/trishield/grpc.sock
sources:
  handbook: curated
  forum: untrusted
panel:
  - provider: ollama
    model: llama3.2
    base_url: http://ollama:11434
trace_url: http://127.0.0.1:16686
