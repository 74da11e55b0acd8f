FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE.md ./
COPY app app
COPY core core
COPY models models
RUN python -m venv /opt/timbrel
RUN /opt/timbrel/bin/pip install --no-cache-dir -c constraints.txt ".[redis]"

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 timbrel
COPY --from=build /opt/timbrel /opt/timbrel
USER 10001
WORKDIR /home/timbrel
# Numba reads a cache only where it could also write one, so it lives in the user's home.
ENV PATH=/opt/timbrel/bin:$PATH \
    NUMBA_CACHE_DIR=/home/timbrel/kernels \
    TIMBREL_HOST=0.0.0.0 \
    TIMBREL_PORT=8000
RUN ["python", "-c", "from timbrel.models import available, load; [load(name).warm_up() for name in available()]"]
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client, os; server = http.client.HTTPConnection('127.0.0.1', int(os.environ['TIMBREL_PORT'])); server.request('GET', '/readyz'); raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["timbrel"]
CMD ["serve"]
