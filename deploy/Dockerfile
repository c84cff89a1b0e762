# From the top of the repository: docker build -f deploy/Dockerfile -t setpoint:0.1.0 .
FROM python:3.11-slim
COPY pyproject.toml README.md LICENSE /build/
COPY src /build/src
RUN pip install --no-cache-dir '/build[operator]'
USER 65532
ENTRYPOINT ["setpoint"]
