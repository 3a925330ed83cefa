# Postgres, the API and job workers. Secrets and settings come from .env: see docs/deployment.md.
name: oddsmith

x-oddsmith: &oddsmith
  build: .
  env_file: .env
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy

# These beat .env, whose values may be meant for a server on the host.
x-fixed: &fixed
  ODDSMITH_HOST: 0.0.0.0
  ODDSMITH_PORT: "8000"
  ODDSMITH_DATABASE_URL: postgresql://oddsmith@postgres/oddsmith
  # Apart from the URL, so that the password needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: oddsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image is still setting the database up.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=oddsmith"]
      interval: 2s
      retries: 30

  api:
    <<: *oddsmith
    command: ["serve"]
    environment:
      <<: *fixed
      ODDSMITH_API_KEY: ${ODDSMITH_API_KEY:?Set ODDSMITH_API_KEY in .env}
      ODDSMITH_RUN_JOBS: "false"
    ports:
      # To run several, give a range, such as API_PORTS=8000-8003, and each takes a port from it.
      - "127.0.0.1:${API_PORTS:-8000}:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/ready', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 20s

  worker:
    <<: *oddsmith
    command: ["worker"]
    environment: *fixed
    healthcheck:
      # A worker has no port. If it dies it is restarted, and another finishes its job.
      disable: true

volumes:
  postgres:
