FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git among them, "drover version" names the commit.
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /drover ./cmd/drover

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /drover /usr/local/bin/drover
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /home/nonroot
ENTRYPOINT ["/usr/local/bin/drover"]
