# A production deployment on one machine. Settings and secrets come from .env beside this file: see docs/deployment.md.
name: roomwave

x-roomwave: &roomwave
  build: { context: .., dockerfile: docker/Dockerfile, target: server }
  env_file: .env
  environment:
    DATABASE_URL: postgres://roomwave:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/roomwave
    REDIS_URL: redis://:${VALKEY_PASSWORD:?run docker/make-env}@valkey:6379/0
    ROOMWAVE_SECRET_KEY: ${ROOMWAVE_SECRET_KEY:?run docker/make-env}
    ROOMWAVE_URL: https://${ROOMWAVE_DOMAIN:?run docker/make-env}
    ROOMWAVE_LOG_FORMAT: json
    # Only the proxy can reach the web processes, and it replaces these headers.
    FORWARDED_ALLOW_IPS: "*"
  volumes: [data:/data]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  init: true
  logging: { driver: local }
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }

x-doctor: &doctor
  interval: 120s
  timeout: 60s
  start_period: 60s

services:
  proxy:
    image: caddy:2-alpine
    environment:
      ROOMWAVE_DOMAIN: ${ROOMWAVE_DOMAIN:?run docker/make-env}
    ports: ["80:80", "443:443"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    logging: { driver: local }
    restart: unless-stopped

  migrate:
    <<: *roomwave
    command: [migrate]
    healthcheck: { disable: true }
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_healthy }

  web:
    <<: *roomwave
    command: [web, --host, 0.0.0.0, --port, "8000", --processes, "${WEB_PROCESSES:-2}"]

  tasks:
    <<: *roomwave
    command: [worker, default]
    healthcheck: { <<: *doctor, test: [CMD, roomwave, doctor, schedule] }

  beat:
    <<: *roomwave
    command: [beat]
    healthcheck: { <<: *doctor, test: [CMD, roomwave, doctor, schedule] }

  training:
    <<: *roomwave
    command: [worker, cpu]
    healthcheck: { <<: *doctor, test: [CMD, roomwave, doctor, cache, training] }

  gpu:
    <<: *roomwave
    profiles: [gpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: gpu-worker }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: roomwave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    command: [postgres, -c, max_connections=300]
    volumes: [database:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, roomwave], interval: 5s, retries: 12 }
    logging: { driver: local }
    restart: unless-stopped

  # Holds no data that must survive a restart.
  valkey:
    image: valkey/valkey:8-alpine
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?run docker/make-env}
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?run docker/make-env}"]
    healthcheck: { test: [CMD, valkey-cli, ping], interval: 5s }
    logging: { driver: local }
    restart: unless-stopped

volumes:
  certificates:
  data:
  database:
