# Build from the top of the checkout: docker build -f deploy/Dockerfile -t setpoint:0.2.0 .
# One image serves as `serve`, `worker` and `operator`.
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN UV_PROJECT_ENVIRONMENT=/opt/setpoint uv sync --locked --no-dev --no-editable --all-extras

FROM python:3.12-slim
RUN useradd --system --uid 65532 --create-home --home-dir /var/lib/setpoint setpoint
COPY --from=build /opt/setpoint /opt/setpoint
# Inside a container, loopback could not be reached. Publish the port only to the proxy.
ENV PATH=/opt/setpoint/bin:$PATH SETPOINT_LISTEN=0.0.0.0:8004 SETPOINT_STATE=/var/lib/setpoint/state.db
USER 65532
VOLUME /var/lib/setpoint
EXPOSE 8004
ENTRYPOINT ["setpoint"]
CMD ["serve"]
