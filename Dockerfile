# The image of a study's workers on Kubernetes: see docs/batch.md.
# Build it from a clean checkout, with its .git, at the commit of the rackcast that starts the studies.
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/rackcast ./cmd/rackcast

FROM scratch
COPY --from=build /out/rackcast /usr/local/bin/rackcast
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["rackcast"]
