# One image for Ray's nodes, the flow, Prefect and MLflow. From the root of the repository:
#   docker build -f infra/deploy/Dockerfile -t facialgan:0.2.0 .
# Torch's wheels bring CUDA with them, so a GPU host needs only its driver and NVIDIA's container toolkit.
FROM python:3.14-slim-bookworm

# torch.compile needs a C and a C++ compiler.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY requirements.txt ./
COPY infra/deploy/requirements.txt deploy-requirements.txt
RUN pip install --no-cache-dir -r requirements.txt -r deploy-requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --create-home --uid 1000 facialgan \
    && install -d -o facialgan /state \
    && echo '{}' > /home/facialgan/ray_bootstrap_config.yaml

# Ray asks the clouds' metadata addresses where it runs unless that file is in HOME: mount nothing over it.
# GKE mounts the GPU's driver at /usr/local/nvidia, and tells neither the loader nor the linker.
ENV HOME=/home/facialgan \
    FACIALGAN_HOME=/state \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/usr/local/nvidia/lib64 \
    HF_HOME=/state/huggingface \
    PREFECT_HOME=/state/prefect \
    PYTHONUNBUFFERED=1 \
    RAY_AUTH_MODE=token \
    DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    ORT_DISABLE_TELEMETRY=1 \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=""

USER 1000:1000
WORKDIR /home/facialgan
CMD ["facialgan", "--help"]
