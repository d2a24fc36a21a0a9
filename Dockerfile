# Alpine's Rust links musl statically, so the image needs only the binary, and the CAs with which
# the preflight webhook verifies Prism Central and registries.
FROM docker.io/library/rust:1.95-alpine AS build
RUN apk add --no-cache build-base ca-certificates
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo install --locked --no-track --profile dist --path . --root /out

FROM scratch
LABEL org.opencontainers.image.title="topopatch" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY LICENSE /LICENSE
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/topopatch /topopatch
# A number, since the kubelet cannot tell that a name is not root's.
USER 65532:65532
ENTRYPOINT ["/topopatch"]
