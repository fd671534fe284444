# From the repository's root: docker build -f deploy/Dockerfile -t trishield .
FROM python:3.11-slim AS build
# "postgres,local" adds other embedders and the classifiers, with torch's CPU build.
ARG EXTRAS=postgres
ENV HF_HOME=/opt/trishield/models
WORKDIR /build
RUN python -m venv /build/tools && /build/tools/bin/pip install --quiet uv
COPY pyproject.toml README.md ./
COPY sidecar sidecar
# Compiled now, because a read-only root would have it compiled again at every start.
RUN python -m venv --without-pip /opt/trishield \
    && /build/tools/bin/uv pip install --python /opt/trishield --compile-bytecode --torch-backend cpu ".[$EXTRAS]"
# Once they are converted, only torch would read the checkpoints.
RUN /opt/trishield/bin/trishield models fetch \
    && case "$EXTRAS" in *local*) ;; *) rm $(find "$HF_HOME" -name '*.safetensors' -exec realpath {} \; -print) ;; esac \
    && chmod -R a+rX /opt/trishield/models
RUN mkdir /build/empty

FROM python:3.11-slim
COPY --from=build /opt/trishield /opt/trishield
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /build/empty /var/lib/trishield
COPY --from=build --chown=65532:65532 /build/empty /run/trishield
ENV PATH=/opt/trishield/bin:$PATH \
    HF_HOME=/opt/trishield/models \
    HF_HUB_OFFLINE=1 \
    TRISHIELD_HEALTH_LISTEN=0.0.0.0:9464
USER 65532:65532
# The default data folder is made here.
WORKDIR /var/lib/trishield
VOLUME /var/lib/trishield
EXPOSE 9464
HEALTHCHECK --start-period=60s --interval=10s \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:9464/readyz', timeout=5)"]
ENTRYPOINT ["trishield"]
CMD ["serve"]
