# docker compose -f deploy/compose/compose.yaml up --build
name: trishield

x-locked-down: &locked-down
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  trishield:
    <<: *locked-down
    environment:
      TRISHIELD_CONFIG: /etc/trishield/config.yaml
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4317
    volumes:
      - ./config.yaml:/etc/trishield/config.yaml:ro
      - data:/var/lib/trishield
      - socket:/run/trishield
    stop_grace_period: 35s
    depends_on:
      jaeger: {condition: service_started}
      pull-model: {condition: service_completed_successfully}

  # Stands for your service. It borrows the sidecar's image for Python and the client.
  example:
    <<: *locked-down
    entrypoint: [python, /app/service.py]
    environment:
      TRISHIELD_SERVER: unix:/run/trishield/grpc.sock
      HOST: 0.0.0.0
      PORT: "8080"
      OTEL_SERVICE_NAME: example
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4317
    volumes:
      - ./service.py:/app/service.py:ro
      - socket:/run/trishield
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {disable: true}
    depends_on:
      trishield: {condition: service_healthy}

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports: ["127.0.0.1:16686:16686"]

  ollama:
    image: ollama/ollama:0.24.0
    environment:
      OLLAMA_NO_CLOUD: "1"
    volumes: [ollama:/root/.ollama]
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s
      retries: 12

  pull-model:
    image: ollama/ollama:0.24.0
    command: [pull, llama3.2]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama: {condition: service_healthy}

volumes:
  data:
  socket:
  ollama:
