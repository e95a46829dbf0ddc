# Production mode on one host. docs/operating.md says how to make the .env file that this needs.
name: lastcall

x-lastcall: &lastcall
  build: .
  init: true
  restart: unless-stopped
  # Longer than any tool's time-out should be, so that calls in flight finish and a deploy makes no unknowns.
  stop_grace_period: 5m
  env_file: .env
  environment:
    DATABASE_URL: postgresql://lastcall:${POSTGRES_PASSWORD:?Set it in .env}@postgres/lastcall
    REDIS_URL: redis://redis:6379/0
    LASTCALL_KEY: ${LASTCALL_KEY:?Set it in .env}
    LASTCALL_URL: ${LASTCALL_URL:-http://127.0.0.1:8000}
  volumes: [home:/data]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  server:
    <<: *lastcall
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *lastcall
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lastcall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the image's first start opens only once the database is ready for good.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lastcall]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  database:
  home:
