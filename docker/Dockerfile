# Three images, built from the repository's root:
#   docker build --file docker/Dockerfile --target server|gpu-worker|agent .

FROM python:3.15-slim-trixie AS base
ENV PATH=/opt/roomwave/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home roomwave \
    && install --directory --owner roomwave --group roomwave --mode 700 /data \
    && python -m venv /opt/roomwave
WORKDIR /data

FROM base AS agent-build
COPY capture_agent /source
RUN pip install /source/

FROM base AS agent
COPY --from=agent-build /opt/roomwave /opt/roomwave
ENV ROOMWAVE_AGENT_STATE=/data
USER 10001
VOLUME /data
# While the server answers, the agent saves its clock offset every minute.
HEALTHCHECK --interval=60s --start-period=60s \
    CMD ["sh", "-c", "find $ROOMWAVE_AGENT_STATE/spool -name clock.json -mmin -3 | grep -q ."]
ENTRYPOINT ["roomwave-agent"]
CMD ["run"]

FROM node:26-trixie-slim AS node

FROM base AS build
# npm builds the dashboard, and Node.js needs libatomic.
RUN apt-get update && apt-get install --yes --no-install-recommends libatomic1
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin
COPY constraints.txt /source/

FROM build AS gpu-build
# On Linux, PyPI's torch brings CUDA along.
RUN pip install --constraint /source/constraints.txt torch
COPY . /source
RUN pip install /source/

FROM base AS gpu-worker
COPY --from=gpu-build /opt/roomwave /opt/roomwave
ENV ROOMWAVE_DATA_DIR=/data NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
VOLUME /data
HEALTHCHECK --interval=120s --timeout=60s --start-period=60s CMD ["roomwave", "doctor", "cache", "training", "gpu"]
ENTRYPOINT ["roomwave"]
CMD ["worker", "gpu"]

FROM build AS server-build
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu --constraint /source/constraints.txt torch
COPY . /source
RUN pip install /source/

FROM base AS server
COPY --from=server-build /opt/roomwave /opt/roomwave
ENV ROOMWAVE_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["roomwave"]
CMD ["web", "--host", "0.0.0.0", "--port", "8000"]
