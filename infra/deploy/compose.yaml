# The whole stack on one GPU host. docs/cluster.md says how to set the variables; none has a default.
name: facialgan

x-image: &image
  image: facialgan:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: facialgan
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose one}

x-node: &node
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_EC2_METADATA_DISABLED: "true"
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?choose one}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for a key, so the other ports stay on the container's loopback.
    command: >-
      server -dir=/data -volume.max=0 -ip=127.0.0.1 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3-keys
    volumes: [s3:/data]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 1m

  mlflow:
    <<: *image
    command: >-
      mlflow server --host 0.0.0.0 --workers 1 --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
      --backend-store-uri postgresql+psycopg2://mlflow@postgres/mlflow --artifacts-destination /state/artifacts
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: [mlflow:/state]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 10s
      start_period: 3m

  prefect:
    <<: *image
    command: uvicorn infra.services.prefect_server:app --host 0.0.0.0 --port 4200
    environment:
      PREFECT_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_API_AUTH_STRING: facialgan:${PREFECT_PASSWORD:?choose one}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_UI_STATIC_DIRECTORY: /state/ui
    ports: ["127.0.0.1:4200:4200"]
    volumes: [prefect:/state]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 3m

  # The flow must run on a node of the cluster. This one has nothing to train with.
  head:
    <<: *image
    hostname: head
    command:
      - sh
      - -c
      - >-
        python -c "import fsspec; fsspec.filesystem('s3').makedirs('facialgan', exist_ok=True)"
        && ray start --head --num-cpus=0 --num-gpus=0 --include-dashboard=false --object-store-memory=200000000
        && exec facialgan up --data /data
    environment:
      <<: *node
      FACIALGAN_STORAGE: s3://facialgan/storage
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: facialgan:${PREFECT_PASSWORD:?choose one}
      RAY_ADDRESS: head:6379
    shm_size: 1gb
    volumes:
      - head:/state
      - ${FACIALGAN_DATA:?the folder of faces}:/data:ro
    depends_on:
      s3: {condition: service_started}
      mlflow: {condition: service_healthy}
      prefect: {condition: service_healthy}

  worker:
    <<: *image
    command: ray start --address=head:6379 --object-store-memory=200000000 --block
    environment: *node
    shm_size: 4gb
    volumes: [worker:/state]
    depends_on: [head]
    deploy: # without a GPU, remove this
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes: {s3: {}, postgres: {}, mlflow: {}, prefect: {}, head: {}, worker: {}}
