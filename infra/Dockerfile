# One image for MLflow, the Ray head and its workers. From the repository's root:
#   docker build -f infra/Dockerfile -t mitoflow:0.5.0 .
FROM python:3.11.13-slim-bookworm

# Git names the commit of each run. Debian keeps only its newest build, so it cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends git wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/mitoflow
COPY pyproject.toml constraints.txt README.md dvc.yaml params.yaml ./
COPY mitoflow mitoflow
COPY infra/serve_mlflow.py infra/
# KubeRay's probes and autoscaler need ray[default]. constraints.txt pins Ray itself.
# onnxruntime-gpu runs on CPUs too, and shares the CUDA libraries of torch.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt ".[train,lab]" "ray[default]" \
    && pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir --constraint constraints.txt "onnxruntime-gpu[cuda,cudnn]" \
    && useradd --create-home --uid 1000 lab

ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=nowhere \
    MLFLOW_DISABLE_TELEMETRY=true \
    DVC_NO_ANALYTICS=1 \
    AWS_EC2_METADATA_DISABLED=true
USER 1000
WORKDIR /home/lab
