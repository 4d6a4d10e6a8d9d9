# From the repository's root: docker build -f companions/eip-monitor/Dockerfile -t eip-monitor:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p eip-monitor

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/eip-monitor /usr/local/bin/
USER 65532:0
ENTRYPOINT ["/usr/local/bin/eip-monitor"]
