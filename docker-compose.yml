# The API, a worker, PostgreSQL and S3. docs/deployment.md says how to make the three secrets.
name: embedloom

x-embedloom: &embedloom
  build: .
  init: true
  restart: unless-stopped

x-settings: &settings
  EMBEDLOOM_DATABASE_URL: postgresql://embedloom@postgres/embedloom
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  EMBEDLOOM_STORAGE_URL: s3://embedloom
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: embedloom
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}
  EMBEDLOOM_DASK_ADDRESS: ${EMBEDLOOM_DASK_ADDRESS:-}

x-stores: &stores
  postgres: { condition: service_healthy }
  bucket: { condition: service_completed_successfully }

services:
  api:
    <<: *embedloom
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *settings
      EMBEDLOOM_ADMIN_KEY: ${EMBEDLOOM_ADMIN_KEY:?set it in .env}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [api-cache:/data]
    depends_on: *stores

  worker:
    <<: *embedloom
    command: [worker]
    environment: *settings
    healthcheck: { disable: true }
    volumes: [worker-cache:/data]
    depends_on: *stores

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: embedloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=embedloom]
      interval: 2s
      retries: 30
    volumes: [postgres:/var/lib/postgresql/data]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -master.telemetry=false, -volume.max=0, -master.volumeSizeLimitMB=1024]
    environment:
      AWS_ACCESS_KEY_ID: embedloom
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30
    volumes: [s3:/data]

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c, "echo 's3.bucket.create -name embedloom' | weed shell -master=s3:9333"]
    depends_on:
      s3: { condition: service_healthy }

  dask-scheduler:
    <<: *embedloom
    profiles: [dask]
    entrypoint: [dask, scheduler, --no-dashboard]
    healthcheck: { disable: true }

  dask-worker:
    <<: *embedloom
    profiles: [dask]
    # Without a limit of its own, a worker with one thread would get only the memory divided by the cores.
    entrypoint: [dask, worker, "tcp://dask-scheduler:8786", --nthreads=1, --memory-limit=0.4, --no-dashboard]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }
    depends_on: [dask-scheduler]

volumes:
  api-cache:
  worker-cache:
  postgres:
  s3:
