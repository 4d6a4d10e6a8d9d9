FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release && strip target/release/ocp-usage

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/ocp-usage /usr/local/bin/ocp-usage
# Otherwise glibc keeps the large blocks that were freed, and the process outgrows --memory.
ENV MALLOC_MMAP_THRESHOLD_=131072
USER 65532:0
EXPOSE 8080 9000
ENTRYPOINT ["/usr/local/bin/ocp-usage"]
CMD ["consume", "--listen", "0.0.0.0:9000"]
