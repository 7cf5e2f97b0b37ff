FROM python:3.14-slim

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /source

# Dependencies come first, so that an edit to the source does not install them again.
ARG PACKAGES=""
COPY pyproject.toml constraints.txt ./
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' > needed.txt \
    && pip install --quiet --constraint constraints.txt --requirement needed.txt $PACKAGES

COPY . .
RUN pip install --quiet --no-deps .

ENV PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1
WORKDIR /tmp
USER 10001:10001
CMD ["unspoken", "--help"]
