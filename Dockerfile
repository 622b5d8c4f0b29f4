FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY manifests manifests
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X kedge/internal/buildinfo.version=$VERSION" -o kedge ./cmd/agent

# Root certificates, time zones and a user; no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/kedge /usr/local/bin/kedge
COPY LICENSE /usr/share/doc/kedge/LICENSE
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kedge"]
