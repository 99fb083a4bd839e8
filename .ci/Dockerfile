# A JDK 17 whose java, javac and other tools are Peaberry. From the top of a checkout:
#
#   docker build --file .ci/Dockerfile --tag peaberry .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN .ci/release

FROM debian:bookworm-slim
# The JDK's package fails without the folder for manual pages, which the slim image lacks.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/source/target,target=/built \
    mkdir -p /usr/share/man/man1 \
    && apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jdk-headless /built/peaberry_*.deb \
    && rm -rf /var/lib/apt/lists/*
ENV JAVA_HOME=/usr/lib/jvm/peaberry-17 LANG=C.UTF-8
ENV PATH=$JAVA_HOME/bin:$PATH
CMD ["jshell"]
