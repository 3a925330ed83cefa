FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/oddsmith && /opt/oddsmith/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/oddsmith /opt/oddsmith
RUN useradd --create-home --uid 10001 oddsmith && install -d -o oddsmith /data /data/models_store
USER 10001
WORKDIR /data
VOLUME /data/models_store
ENV PATH=/opt/oddsmith/bin:$PATH ODDSMITH_HOST=0.0.0.0
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/ready', timeout=4)"]
ENTRYPOINT ["oddsmith"]
CMD ["serve"]
