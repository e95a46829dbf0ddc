FROM python:3.11-slim AS build
RUN python -m venv /opt/lastcall
COPY . /src
RUN /opt/lastcall/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home lastcall && install -d -o lastcall -m 700 /data
COPY --from=build /opt/lastcall /opt/lastcall
ENV PATH=/opt/lastcall/bin:$PATH LASTCALL_HOME=/data LASTCALL_LOG_FORMAT=json PYTHONUNBUFFERED=1
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["lastcall"]
CMD ["serve", "--host", "0.0.0.0"]
