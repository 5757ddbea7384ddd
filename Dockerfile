FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/embedloom UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# Dependencies first, so that their layer outlasts changes to the code.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra dask --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra dask --no-editable

FROM python:3.12-slim
RUN useradd --create-home --uid 10001 embedloom && install -d -o embedloom -m 700 /data
COPY --from=build /opt/embedloom /opt/embedloom
# Kernels are compiled for the CPU that runs them, so they are cached on the volume and not built into the image.
ENV PATH=/opt/embedloom/bin:$PATH EMBEDLOOM_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels
USER embedloom
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["embedloom"]
CMD ["serve", "--host", "0.0.0.0"]
