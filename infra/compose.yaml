# A lab's servers on one machine. docs/clusters.md shows how to fill .env and start them.
name: mitoflow

x-image: &image
  image: mitoflow:0.5.0
  pull_policy: never  # `mlflow` builds it; several builds of one tag at once can fail
  restart: unless-stopped

x-s3: &s3
  AWS_ACCESS_KEY_ID: lab
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in infra/.env}
  AWS_DEFAULT_REGION: us-east-1
  AWS_ENDPOINT_URL: http://s3:8333

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}

x-worker: &worker
  <<: *image
  command: ray start --block --address ray-head:6379
  environment: *ray
  shm_size: 4gb
  depends_on: [ray-head]

services:
  postgres:
    image: postgres:15.18-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username mlflow
      interval: 3s
      retries: 20

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for a password, so only it can be reached from outside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -master.telemetry=false -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3
    volumes: [s3:/data]
    networks: [default, storage]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 3s
      retries: 20

  mlflow:
    <<: *image
    build: {context: .., dockerfile: infra/Dockerfile}
    pull_policy: build
    command: >-
      python /opt/mitoflow/infra/serve_mlflow.py --host 0.0.0.0 --port 5000
      --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
    environment:
      <<: *s3
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow:${POSTGRES_PASSWORD}@postgres/mlflow
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?set it in infra/.env}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET:?set it in infra/.env}
    networks: [default, storage]
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  # Commands run here, as in `docker compose exec ray-head dvc repro`. Ray publishes no port.
  ray-head:
    <<: *image
    command: python -m mitoflow.mlops.ray_node start --block --head --port 6379 --num-cpus 0
    user: "${LAB_USER:-1000}"
    environment:
      <<: [*s3, *ray]
      HOME: /tmp
      USER: lab
      RAY_ADDRESS: ray-head:6379
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD}
    working_dir: /workspace
    volumes: ["${WORKSPACE:?set it in infra/.env}:/workspace"]
    shm_size: 4gb

  ray-worker: *worker

  ray-gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

networks:
  storage: {internal: true}

volumes:
  postgres:
  s3:
