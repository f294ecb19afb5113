# Beside this file, .env has the two secrets below. Further settings go in server.env and runner.env.
name: harness

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:size=256m"]
  cap_drop: [ALL]

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: harness
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a long random value for it in .env}
    volumes: [database:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      # Over TCP, because the server that initialises a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=harness]
      interval: 5s
      retries: 20

  server:
    <<: *confined
    image: harness-server
    pull_policy: build
    build: {context: .., dockerfile: deploy/Dockerfile, target: server}
    env_file: [{path: server.env, required: false}]
    environment:
      HARNESS_DATABASE_URL: postgres://harness@database/harness?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD}
      HARNESS_RUNNER_TOKEN: ${HARNESS_RUNNER_TOKEN:?put a long random value for it in .env}
    ports: ["127.0.0.1:8080:8080"]
    volumes: [server:/var/lib/harness]
    networks: [default, storage]
    security_opt: [no-new-privileges=true]
    mem_limit: ${SERVER_MEMORY:-2g}
    pids_limit: 4096
    stop_grace_period: 45s
    depends_on:
      database: {condition: service_healthy}

  # Each replica gets a volume of its own from the image. None can reach the database.
  runner:
    <<: *confined
    image: harness-runner
    pull_policy: build
    build: {context: .., dockerfile: deploy/Dockerfile, target: runner}
    env_file: [{path: runner.env, required: false}]
    environment:
      HARNESS_SERVER_URL: http://server:8080
      HARNESS_RUNNER_TOKEN: ${HARNESS_RUNNER_TOKEN}
    # bubblewrap must make namespaces, and mount a /proc of its own.
    security_opt: [no-new-privileges=true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    # The runner divides these among its jobs.
    mem_limit: ${RUNNER_MEMORY:-8g}
    pids_limit: 16384
    stop_grace_period: 65m
    depends_on:
      server: {condition: service_started} # a runner waits for it, also through a set-up

networks:
  storage: {internal: true}

volumes:
  database:
  server:
