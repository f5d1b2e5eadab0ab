# From the repository's root:  docker build -f cluster/Dockerfile -t cotrain .
FROM python:3.11-slim

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY cotrain /src/cotrain
COPY cotrain_core /src/cotrain_core
COPY corpus /src/corpus
COPY sweep /src/sweep
COPY labelling /src/labelling
COPY cluster/cotrain_cluster /src/cluster/cotrain_cluster
COPY analysis/cotrain_analysis /src/analysis/cotrain_analysis
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src && rm -rf /src

RUN useradd --create-home --uid 1000 cotrain
USER 1000
WORKDIR /home/cotrain
ENV RAY_USAGE_STATS_ENABLED=0
