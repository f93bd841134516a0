# A scheduler, two workers and an S3 store. Only the dashboard and S3 are published, on loopback.
name: relcon

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: relcon
  AWS_SECRET_ACCESS_KEY: ${RELCON_S3_SECRET:?set it to a secret of your choice}

x-relcon: &relcon
  image: relcon-dask
  pull_policy: never
  init: true
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_DEFAULT_REGION: us-east-1

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Its other services take no password, so they stay on the container's own loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -volume.max=0
      - -master.volumeSizeLimitMB=1024
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *credentials
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  scheduler:
    <<: *relcon
    command: [dask, scheduler]
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *relcon
    command: [dask, worker, "tcp://scheduler:8786", --nthreads=2, --memory-limit=2GiB]
    depends_on: [scheduler]
    restart: unless-stopped
    deploy:
      replicas: 2

  driver:
    <<: *relcon
    profiles: [driver]
    depends_on:
      s3:
        condition: service_healthy
      worker:
        condition: service_started
    volumes: ["./job.toml:/home/relcon/job.toml:ro"]
    command: [relcon, run, job.toml]

volumes:
  s3:
