# One image for the scheduler, the workers and the driver. From the repository's root:
#   docker build -f deploy/Dockerfile -t relcon-dask .
FROM python:3.11-slim

COPY pyproject.toml README.md /src/
COPY relcon_dask /src/relcon_dask
RUN pip install --no-cache-dir "/src[cluster,s3]"

RUN useradd --create-home --uid 1000 relcon
USER 1000
WORKDIR /home/relcon
ENV NUMBA_CACHE_DIR=/home/relcon/.numba

# One run compiles the kernels, so that containers on a like processor start without compiling.
COPY deploy/example.py ./
RUN python example.py trial \
    && relcon run trial/digits.csv --triplets trial/triplets.csv --labels trial/labels.csv \
    && rm -r trial

CMD ["relcon", "--help"]
