# From the repository's root: docker build -f companions/multinic/Dockerfile -t multinic:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p multinic

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/multinic /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["multinic"]
